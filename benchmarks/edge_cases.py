"""`auto` where adaptation has little to go on, and what MEDA's approximations cost."""

import warnings
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from auto_tasks import domains_of, two_gaussians
from measure import run_parts

from wherry import label
from wherry.bench.suites import SUITES, TEN

DRAWS = 50


def draw(domain, count, rng):
    return domain.take(rng.permutation(len(domain)) < count)


def lopsided():
    """Two classes at 20 to 1 in a shifted target, on draws that no constant was fitted to."""
    for title, source_share in (("even sources", 1), ("sources at 4 to 1", 0.25)):
        gains = []
        for number, trial in enumerate(
            [*two_gaussians(100, 2000), *two_gaussians(200, 2000), *two_gaussians(300, 2000)]
        ):
            rng, (source,) = np.random.default_rng(number), trial.sources
            source = source.take((source.y == 0) | (rng.random(len(source)) < source_share))
            target = trial.target.take((trial.target.y == number % 2) | (rng.random(len(trial.target)) < 0.05))
            gains.append(label(source, target).accuracy - label(source, target, method="source-only").accuracy)
        losses = sum(gain < -0.03 for gain in gains)
        print(f"20 to 1, {title}: {100 * np.mean(gains):+.1f} points on average, {100 * min(gains):+.1f} at worst;")
        print(f"{losses} of {len(gains)} draws lose more than 3.", flush=True)


def harm():
    """Five draws from each of the ten suites, with sources of at most 500 rows each and targets of at most 500."""
    gains, named = {"no shift": [], "20 rows": [], "one class": [], "a shuffled source": []}, 0
    for suite in TEN:
        domains, rng = domains_of(suite), np.random.default_rng(0)
        for number in range(DRAWS // len(TEN)):
            names, name = suite.tasks[rng.integers(len(suite.tasks))]
            sources, target = [draw(domains[source], 500, rng) for source in names], draw(domains[name], 500, rng)
            half = rng.random(len(whole := draw(domains[name], 1000, rng))) < 0.5
            other = draw(domains[names[number % len(names)]], 500, rng)
            cases = {
                "no shift": ([whole.take(half)], whole.take(~half)),
                "20 rows": (sources, draw(target, 20, rng)),
                "one class": (sources, target.take(target.y == rng.choice(target.y))),
            }
            for case, task in cases.items():
                gains[case].append(label(*task).accuracy - label(*task, method="source-only").accuracy)
            result = label([*sources, replace(other, name="shuffled", y=rng.permutation(other.y))], target)
            gains["a shuffled source"].append(result.accuracy - label(sources, target).accuracy)
            named += [source["name"] for source in result.summary["sources"] if "left_out" in source] == ["shuffled"]
    for case, found in gains.items():
        print(f"{case}: {100 * np.mean(found):+.1f} points on average, {100 * min(found):+.1f} at worst")
    print(f"The shuffled source, and no other, was named in {named} of {DRAWS} draws.", flush=True)


def approximation():
    """The exact solver with exact neighbours, against what the largest tasks get."""
    for suite in (SUITES["pacs-dinov2"], SUITES["digit-five"]):
        domains, scores = domains_of(suite), []
        if not suite.backbone:
            domains = {
                name: replace(d, X=d.X[:4000].reshape(-1, 3072).astype("f4"), y=d.y[:4000])
                for name, d in domains.items()
            }
        for name, target in domains.items():
            sources = [domain for domain in domains.values() if domain is not target]
            exact = label(sources, target, method="meda", settings={"solver": "exact"}).accuracy
            with patch("wherry.numerics.neighbours.EXACT_PAIRS", 10**6):
                scores.append(
                    [
                        exact,
                        *(
                            label(sources, target, method="meda", settings={"n_landmarks": n}).accuracy
                            for n in (2048, 1342)
                        ),
                    ]
                )
            print(f"{name}: exact, 2,048 and 1,342 landmarks:", np.round(100 * np.array(scores[-1]), 1), flush=True)
        print(f"{suite.name}, mean: {np.round(100 * np.mean(scores, 0), 2)}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(lopsided, harm, approximation)
