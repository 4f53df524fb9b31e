"""What the benchmarks share."""

import io
import os
import subprocess
import sys
import tarfile
import time
from pathlib import Path

from wherry.bench.store import Store

ROOT = Path(__file__).parents[1]
RELEASE = "a03b75b"  # 0.1.0


def timed(work, repeats=1):
    """The last result, and the least time in seconds."""
    times = []
    for _ in range(repeats):
        start = now()
        result = work()
        times.append(now() - start)
    return result, min(times)


def now():
    """In seconds. With OMP_NUM_THREADS=1 it counts CPU time, children's included."""
    if os.environ.get("OMP_NUM_THREADS") == "1":
        return cpu_seconds()
    return time.perf_counter()


def cpu_seconds():
    children = os.times()
    return time.process_time() + children.children_user + children.children_system


def peak_gigabytes():
    """Of this process. getrusage would also count what its parent held when it was started."""
    return (
        next(int(line.split()[1]) for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
        * 1024
        / 1e9
    )


def store():
    return Store(Path(os.environ["WHERRY_DATA"]))


def unpack_release(folder):
    """wherry 0.1.0 from this clone's history. Gives the folder to import it from."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return Path(folder, "src")


def run_parts(*parts):
    """Run the parts named on the command line, or all of them."""
    for part in parts:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
