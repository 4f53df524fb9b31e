import pytest

from wherry import MEDA, InputError, SourceOnly
from wherry.core.settings import parse_settings


def test_typed_text_becomes_the_type_of_the_setting():
    typed = {"N-Rounds": "3", "mu": ".5", "manifold": "False", "scaling": "None", "n_components": "none"}
    assert parse_settings(MEDA, typed) == {
        "n_rounds": 3,
        "mu": 0.5,
        "manifold": False,
        "scaling": "none",
        "n_components": None,
    }
    assert parse_settings(SourceOnly, {"C": "1e2"}) == {"C": 100}


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"lambda": "1"}, "alignment_weight"),
        ({"mu": "2"}, "at most 1"),
        ({"ridge": "inf"}, "a number"),
        ({"solver": "x"}, "'exact'"),
    ],
)
def test_a_wrong_setting_says_what_is_valid(typed, message):
    with pytest.raises(InputError, match=message):
        parse_settings(MEDA, typed)


def test_fit_checks_the_settings():
    with pytest.raises(InputError, match="n_neighbors"):
        MEDA(n_neighbors=0).fit([[0], [1]], [0, 1], X_target=[[1]])
