import numpy as np
import pytest

from wherry import InputError
from wherry.data.classes import MISSING, UNKNOWN, encode, find_classes
from wherry.data.domain import Domain


def classes_of(*sources, notes=None):
    domains = [Domain("d", np.zeros((len(y), 1)), np.array(y, object)) for y in sources]
    return find_classes(domains, [] if notes is None else notes).tolist()


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        ([["1", "1.0", "001"], [1, "+1"]], ["001", "1"]),
        ([[2.0, 10.0, np.nan], [2, None]], [2, 10]),
        ([["1.1", "1.10"]], ["1.1", "1.10"]),
        ([[" cat", "cat ", "NA", ""]], ["NA", "cat"]),
        ([["caf\u00e9"], ["cafe\u0301"]], ["caf\u00e9"]),
        ([[True, False]], [False, True]),
    ],
)
def test_spellings_of_one_class_are_joined(sources, expected):
    assert classes_of(*sources) == expected


def test_letter_case_parts_classes_only_within_one_source_and_never_silently():
    notes = []
    assert classes_of(["Cat", "a", "A"], ["cat", "a"], notes=notes) == ["A", "Cat", "a"]
    assert len(notes) == 2


def test_placeholders_are_missing_unless_they_are_classes():
    y = np.array(["?", "-1", "DOG", "bird", None], object)
    assert encode(y, np.array(["cat", "dog"])).tolist() == [MISSING, MISSING, 1, UNKNOWN, MISSING]
    assert encode(y, np.array([-1, 1]))[1] == 0


def test_measurements_are_refused_as_labels():
    with pytest.raises(InputError, match="not measurements"):
        classes_of(list(np.random.default_rng(0).random(50)))


@pytest.mark.parametrize("slip", ["tea.", "ｔｅａ"])
def test_classes_that_look_like_a_slip_of_the_keys_are_named(slip):
    notes = []
    assert classes_of(["tea", slip], notes=notes) == ["tea", slip]
    assert notes == [f"'tea', '{slip}' are separate classes. If not meant, respell them."]
