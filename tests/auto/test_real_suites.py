"""`auto` on a quick part of the real suites. Rounding alone moves a task by about a point."""

import pytest

from wherry import label
from wherry.bench.store import Store
from wherry.bench.suites import SUITES

pytestmark = pytest.mark.filterwarnings("ignore::wherry.InputWarning")


def trial_of(name, target, folder):
    suite, domains = SUITES[name].opened(Store(folder))
    return suite.trial(domains, next(task for task in suite.tasks if task[1] == target))


@pytest.mark.parametrize(
    ("suite", "target", "accuracy", "gain"),
    [
        ("heart-hospitals", "va", 76.5, 0),
        ("wine-colour", "red", 67.6, 0),
        ("rain-stations", "Sydney", 81.3, -2),
        ("electricity-periods", "period5", 80.2, 0),
        ("diamonds-sizes", "0.5_1ct", 70.9, 4),
        ("emg-subjects", "male0", 86.3, 20),
        ("cwru-bearings", "fe_1hp", 100, 50),
        ("coil20", "2", 93.1, 10),
    ],
)
def test_accuracy_and_the_gain_on_source_only(suite, target, accuracy, gain, real_data):
    trial = trial_of(suite, target, real_data)
    result = label(trial.sources, trial.target)
    assert 100 * result.accuracy == pytest.approx(accuracy, abs=2)
    assert 100 * (result.accuracy - label(trial.sources, trial.target, method="source-only").accuracy) > gain


def test_a_source_with_a_rare_class_is_not_taken_for_random(real_data):
    trial = trial_of("bank-years", "y2010", real_data)
    assert not any("left_out" in source for source in label(trial.sources, trial.target).summary["sources"])


def test_sources_that_differ_among_themselves_are_a_doubt(real_data):
    trial = trial_of("defects-promise", "poi-3.0", real_data)
    assert "sources-differ" in [check["kind"] for check in label(trial.sources, trial.target).summary["checks"]]
