"""Small files that unpack to more than memory, in a process with a cap on memory and time."""

import json
import struct
import subprocess
import sys
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from openpyxl import Workbook
from samples import blobs, write_table

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")


def capped(script, *arguments):
    cap = "import resource, sys; resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)\n"
    command = [sys.executable, "-c", cap + script, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=60, check=False, env={"OMP_NUM_THREADS": "1"}
    )


def test_oversized_tables_are_refused(tmp_path):
    book = Workbook()
    book.active.append(["a", "label"])
    book.active["XFD1000000"] = "stray"
    book.save(tmp_path / "far.xlsx")
    zeros = pa.table({"a": np.zeros(10**6, np.int8), "label": np.zeros(10**6, np.int8)})
    with pyarrow.parquet.ParquetWriter(tmp_path / "long.parquet", zeros.schema) as writer:
        for _ in range(90):
            writer.write_table(zeros)
    with open(tmp_path / "huge.csv", "wb") as file:
        file.truncate(10**9)
    names, target = ["far.xlsx", "long.parquet", "huge.csv"], write_table(tmp_path / "target.csv", blobs()[0])
    script = (
        "from wherry.cli.app import main\n"
        "print([main(['label', s, '--target', sys.argv[1], '--out', s + '.out']) for s in sys.argv[2:]])"
    )
    done = capped(script, target, *(tmp_path / name for name in names))
    assert json.loads(done.stdout) == [2, 2, 2]
    assert all(f"{name} needs about" in done.stderr for name in names)


def test_an_oversized_image_is_refused_before_it_is_decoded(tmp_path):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(10**6))))
    done = capped("from wherry.data.pixels import fault_of; print(fault_of(sys.argv[1]))", tmp_path / "huge.png")
    assert "exceeds limit" in done.stdout
