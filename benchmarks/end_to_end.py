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
domains = suite.domains(store())

for sources, name in suite.tasks:
    if arguments.target and name not in arguments.target:
        continue
    target = domains[name]
    for method in arguments.method or ["adabn", "m3sda", "m3sda-beta"]:
        result, seconds = timed(
            lambda: label([domains[source] for source in sources], target, method=method, settings=settings)  # noqa: B023
        )
        print(f"{name}, {method}: {result.accuracy:.1%} in {seconds:.0f} s", flush=True)
        if method == "adabn":
            labels = result.model.estimator.predict(target.X, sample_domain=0)
            print(f"{name}, source-only-network: {np.mean(labels == target.y):.1%}", flush=True)
