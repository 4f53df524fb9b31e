"""DomainNet's size, and the way up to it. Each figure comes from a process of its own, through the command."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import ROOT, run_parts, timed, unpack_release
from synthetic import synthetic

SIZES = np.array([48_837, 53_201, 75_759, 172_500, 70_386, 175_327])
FOLDER = Path(tempfile.mkdtemp())
PEERS = {"TransferComponentAnalysis": "TCA", "OTMapping": "OT mapping"}
PEER_LIMITS = {"bytes": 12e9, "seconds": 120}

COMMAND = "from wherry.cli.app import main; assert main(sys.argv[1:]) == 0"
READ = """
import numpy as np, warnings; warnings.simplefilter("ignore")
X, y = (np.concatenate([np.load(f"{k}_{name}.npy") for k in range(5)]) for name in "Xy")
Xt, yt = np.load("5_X.npy"), np.load("5_y.npy")
"""
LOGISTIC = READ + "from sklearn.linear_model import LogisticRegression as L; print(L().fit(X, y).score(Xt, yt))"
SKADA = (
    READ
    + """
import skada
domains = np.repeat([1, -2], [len(X), len(Xt)])
model = getattr(skada, sys.argv[1])().fit(np.vstack([X, Xt]), np.r_[y, -np.ones_like(yt)], sample_domain=domains)
print(np.mean(model.predict(Xt) == yt))
"""
)


def write_domains(n_rows):
    for k, (X, y) in enumerate(synthetic(SIZES * n_rows // SIZES.sum(), 384, 345, separation=0.55)):
        np.save(FOLDER / f"{k}_X.npy", X)
        np.save(FOLDER / f"{k}_y.npy", y)


def run(script, *arguments, limits=None):
    """Its output, seconds and peak gigabytes; None if it passes the limits."""
    script = f"import sys\n{script}\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    options = limits and {
        "timeout": limits["seconds"],
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (int(limits["bytes"]),) * 2),
    }
    command = [sys.executable, "-c", script, *arguments]
    try:
        output, seconds = timed(lambda: subprocess.check_output(command, cwd=FOLDER, text=True, **(options or {})))
    except subprocess.SubprocessError:
        if not limits:
            raise
        return None
    *lines, peak = output.splitlines()
    return lines, seconds, int(peak) * 1024 / 1e9


def label(method):
    sources = [f"{k}_X.npy" for k in range(5)]
    _, seconds, peak = run(COMMAND, "label", *sources, "--target", "5_X.npy", "--out", method, "--method", method)
    summary = json.loads((FOLDER / method / "summary.json").read_text())
    size = (FOLDER / method / "model.safetensors").stat().st_size
    n_rows = sum(domain["rows"] for domain in (*summary["sources"], summary["target"]))
    estimate = f" (estimated {summary['estimated_accuracy']:.1%})" if method == "auto" else ""
    figures = f"{seconds:.1f} s, {peak:.2f} GB, accuracy {summary['accuracy']:.1%}{estimate}"
    print(f"{method}, {n_rows:,} rows: {figures}, model {size / 1e6:.1f} MB", flush=True)
    return seconds, peak


def growth():
    """It ends at the full size, where `full` goes on."""
    found = {name: {} for name in ("meda", "auto", *PEERS)}
    failed = set()
    for n_rows in (1000, 6000, 20_000, 60_000, SIZES.sum()):
        write_domains(n_rows)
        for name, points in found.items():
            if name not in PEERS:
                points[n_rows] = label(name)
            elif name not in failed:
                result = run(SKADA, name, limits=PEER_LIMITS)
                print(f"SKADA's {name}, {n_rows:,} rows: {result or 'past the limits'}", flush=True)
                failed.add(name) if result is None else points.update({n_rows: result[1:]})
    plot(found)


def plot(found):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for column, (axes, unit) in enumerate(zip(figure.subplots(1, 2), ("Seconds", "Peak memory, GB"), strict=True)):
        for name, points in found.items():
            title, style = (f"SKADA's {PEERS[name]}", "x--") if name in PEERS else (name, "o-")
            axes.loglog(list(points), [point[column] for point in points.values()], style, label=title)
        axes.set(xlabel="Rows", ylabel=unit)
    figure.axes[0].legend(frameon=False)
    figure.savefig("scale.png", dpi=100)


def full():
    if not (FOLDER / "auto").exists():
        write_domains(SIZES.sum())
        label("meda"), label("auto")
    lines, seconds, peak = run(LOGISTIC)
    print(f"LogisticRegression: {seconds:.1f} s, {peak:.2f} GB, accuracy {float(lines[0]):.1%}", flush=True)


def beside_release(method, release):
    """At the full size. `release` is the folder of 0.1.0's code."""
    write_domains(SIZES.sum())
    found = []
    for name, path in (("0.1.0", release), ("now", ROOT / "src")):
        print(name, end=": ")
        os.environ["PYTHONPATH"] = str(path)
        found.append(label(method))
    time, memory = np.divide(found[1], found[0])
    print(f"{method} at DomainNet's size: ratio {time:.2f} in time and {memory:.2f} in memory", flush=True)


def meda():
    beside_release("meda", unpack_release(FOLDER))


def others():
    write_domains(SIZES.sum())
    label("source-only"), label("m3sda")


def predict():
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    (Xs, ys), (Xt, _) = synthetic([5000, 1_000_000], 64, 10)
    np.savez(FOLDER / "source.npz", X=Xs, y=ys)
    np.save(FOLDER / "target.npy", Xt[:5000])
    run(COMMAND, "label", "source.npz", "--target", "target.npy", "--out", "small", "--method", "meda")
    for n_rows in (250_000, 1_000_000):
        table = pa.table({f"f{column}": Xt[:n_rows, column] for column in range(64)})
        np.save(FOLDER / "new.npy", Xt[:n_rows])
        pyarrow.csv.write_csv(table, FOLDER / "new.csv")
        pyarrow.parquet.write_table(table, FOLDER / "new.parquet")
        for name in ("new.npy", "new.parquet", "new.csv"):
            _, seconds, peak = run(COMMAND, "predict", "small", name, "--out", "out.csv")
            print(f"predict, {n_rows:,} rows of {name}: {seconds:.1f} s, {peak:.2f} GB", flush=True)


if __name__ == "__main__":
    try:
        run_parts(growth, full, meda, others, predict)
    finally:
        shutil.rmtree(FOLDER)
