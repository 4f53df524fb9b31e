"""MEDA beside the textbook algorithm. Every time covers fitting and labelling the target."""

import subprocess
import sys
import warnings

import numpy as np
import textbook_meda
from measure import peak_gigabytes, run_parts, store, timed
from synthetic import synthetic

from wherry import MEDA
from wherry.bench.suites import SUITES


def ours(Xs, ys, Xt):
    return MEDA().fit(Xs, ys, X_target=Xt).predict(Xt)


def tasks_of(name):
    suite = SUITES[name]
    domains = suite.domains(store())
    return [(domains[s].X, domains[s].y.astype(int), domains[t].X, domains[t].y) for (s,), t in suite.tasks]


def compare(title, tasks, other):
    fast, fast_time = timed(lambda: [ours(*task[:3]) for task in tasks], repeats=3)
    memory = peak_gigabytes()
    slow, slow_time = timed(lambda: [other(*task[:3]) for task in tasks])
    accuracy = [
        np.mean([np.mean(labels == task[3]) for labels, task in zip(run, tasks, strict=True)]) for run in (fast, slow)
    ]
    print(
        f"{title}: {fast_time:.2f} s against {slow_time:.1f} s, {slow_time / fast_time:.1f}x; "
        f"same labels {np.mean(np.concatenate(fast) == np.concatenate(slow)):.1%}; "
        f"accuracy {accuracy[0]:.1%} against {accuracy[1]:.1%}; peak so far {memory:.2f} GB",
        flush=True,
    )


def large():
    (Xs, ys), (Xt, yt) = synthetic([7341, 3376], 4096, 5)
    compare("10,717 x 4,096, textbook", [(Xs, ys, Xt, yt)], textbook_meda.meda)


def surf():
    compare("SURF, textbook", tasks_of("office-caltech-surf"), textbook_meda.meda)


def start():
    seconds = timed(
        lambda: subprocess.run([sys.executable, "-m", "wherry", "--help"], capture_output=True, check=True), 5
    )[1]
    print(f"wherry --help: {seconds:.2f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(large, surf, start)
