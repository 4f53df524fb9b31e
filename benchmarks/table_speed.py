"""Reading a CSV file as a domain, beside pyarrow's own parsing of it: python benchmarks/table_speed.py"""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import csv

from wherry.data.reader import Reader

REPEATS = 5
# Rows, columns, separator and decimal mark.
FILES = {"wide": (300, 20_000, ",", "."), "semicolons": (200_000, 20, ";", ",")}


def write(path, n_rows, n_columns, separator, decimal):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, n_columns)).round(4)).add_prefix("f")
    frame = pd.concat([frame, pd.Series(rng.choice(["ash", "elm", "oak"], n_rows), name="label")], axis=1)
    frame.to_csv(path, index=False, sep=separator, decimal=decimal)


def read_with_wherry(path):
    return Reader().read(path, path.name)


def least_seconds(readers):
    """For each reader, the least time on the clock and the least CPU time. The readers take turns."""
    times = {name: [] for name in readers}
    for _ in range(REPEATS):
        for name, read in readers.items():
            clock = time.perf_counter()
            cpu = time.process_time()
            read()
            times[name].append((time.perf_counter() - clock, time.process_time() - cpu))
    return {name: np.min(own, axis=0) for name, own in times.items()}


def compare(path, separator, decimal):
    arrow = partial(
        csv.read_csv,
        path,
        parse_options=csv.ParseOptions(delimiter=separator),
        convert_options=csv.ConvertOptions(decimal_point=decimal),
    )
    readers = {
        "wherry": partial(read_with_wherry, path),
        "pyarrow": arrow,
        "pyarrow, one block": partial(arrow, read_options=csv.ReadOptions(block_size=2**27)),
    }
    seconds = least_seconds(readers)
    for name, (clock, cpu) in seconds.items():
        ratios = seconds["wherry"] / seconds[name]
        comparison = f"wherry takes {ratios[0]:.2f}x, CPU {ratios[1]:.2f}x"
        print(f"{path.stem:11}{name:19}{clock:6.2f} s, CPU {cpu:5.2f} s; {comparison}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, (n_rows, n_columns, separator, decimal) in FILES.items():
            path = Path(folder, f"{name}.csv")
            write(path, n_rows, n_columns, separator, decimal)
            compare(path, separator, decimal)
