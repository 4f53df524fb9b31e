"""Networks trained on images, leaving each domain out in turn. The last checkpoint is scored.

    python benchmarks/end_to_end.py SUITE [--method NAME]... [--target NAME]... [--set NAME=VALUE]...

`wherry bench` gives the same figures, but trains the source-only network twice to score it with both statistics.
"""

import argparse

import numpy as np
from measure import store, timed

from wherry import label
from wherry.bench.suites import SUITES

parser = argparse.ArgumentParser()
parser.add_argument("suite")
for option in ("--method", "--target", "--set"):
    parser.add_argument(option, action="append", default=[])
arguments = parser.parse_args()
suite, settings = SUITES[arguments.suite], dict(assignment.split("=") for assignment in arguments.set)
domains, tests = suite.domains(store()), suite.domains(store(), test=True)

for sources, name in suite.tasks:
    if name not in domains or name not in (arguments.target or domains):
        continue
    target, scored = domains[name], tests.get(name, domains[name])
    sources = [source for source in sources if source in domains]
    for method in arguments.method or ["adabn", "m3sda", "m3sda-beta"]:
        result, seconds = timed(
            lambda: label([domains[source] for source in sources], target, method=method, settings=settings)  # noqa: B023
        )
        labels = result.model.predict(scored) if tests else result.labels
        print(f"{name}, {method}: {np.mean(labels == scored.y):.1%} in {seconds:.0f} s", flush=True)
        if method == "adabn":
            labels = result.model.estimator.predict(scored.X, sample_domain=0)
            print(f"{name}, source-only-network: {np.mean(labels == scored.y):.1%}", flush=True)
