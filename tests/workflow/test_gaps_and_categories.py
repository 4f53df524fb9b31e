import numpy as np
import pandas as pd
import pytest
from samples import blobs

from wherry import InputError, TableSettings, label, load

pytestmark = pytest.mark.filterwarnings("ignore::wherry.InputWarning")


def table(seed):
    X, y = blobs(90, 3, spread=9, seed=seed)
    return pd.DataFrame(X, columns=list("abc")).assign(colour=np.array(["red", "NA", "blue"])[y], label=y)


def saved(frame, path, **options):
    frame.to_csv(path, index=False, **options)
    return path


@pytest.mark.parametrize("mark", ["", "NA", "n/a", "NaN", "#N/A", "?"])
def test_gaps_get_the_sources_mean_and_the_model_keeps_it(tmp_path, mark):
    source, target = table(0), table(1)
    source.loc[::7, "a"] = target.loc[::5, "b"] = np.nan
    files = [saved(frame, tmp_path / f"{n}.csv", na_rep=mark) for n, frame in enumerate((source, target))]
    result = label(*files, out=tmp_path / "run", method="source-only")
    means = source[["a", "b"]].mean()
    expected = label(source.fillna(means), target.fillna(means), method="source-only")
    np.testing.assert_allclose(result.probabilities, expected.probabilities, atol=1e-3)
    np.testing.assert_allclose(load(tmp_path / "run").predict_proba(files[1]), result.probabilities)
    assert [note.split(": ")[-1] for note in result.summary["notes"] if "Empty" in note] == ["13 in 'a'.", "18 in 'b'."]


def test_categories_are_features_in_any_spelling(tmp_path):
    target = table(1)
    result = label(
        table(0), saved(target.assign(colour=" " + target.colour.str.upper()), tmp_path / "t.csv"), out=tmp_path / "run"
    )
    assert (result.accuracy, result.summary["features"]) == (1, 4)
    assert "'colour'" in result.summary["notes"][0]
    with pytest.warns(UserWarning, match="new or rare.*1 in 'colour'"):
        assert len(load(tmp_path / "run").predict(target[:1].assign(colour="green"))) == 1


def test_a_table_of_categories_alone():
    assert label(*(table(seed)[["colour", "label"]] for seed in (0, 1))).accuracy == 1


def test_numbers_are_categories_only_when_named():
    source, target = (table(seed).assign(colour=lambda frame: 10 * frame.label) for seed in (0, 1))
    assert label(source, target, method="source-only").summary["features"] == 4
    named = TableSettings(category_column="Colour")
    assert label(source, target, method="source-only", tables=named).summary["features"] == 6


@pytest.mark.parametrize("cells", [["1.5"] * 89 + ["high"], [f"{n % 4} kg" for n in range(90)], ["5%", "7%"] * 45])
def test_a_measurement_never_becomes_a_category(tmp_path, cells):
    with pytest.raises(InputError, match=r"row \d+, column 'a' holds .*category_column"):
        label(saved(table(0).assign(a=cells), tmp_path / "source.csv"), table(1))


def test_text_that_names_each_row_is_an_id_and_no_feature():
    source, target = (table(seed).assign(specimen=[f"leaf {seed} no {n}" for n in range(90)]) for seed in (0, 1))
    result = label(source, target)
    assert (result.summary["features"], result.ids[3]) == (4, "leaf 1 no 3")
    assert result.summary["columns"]["specimen"] == "id"


def test_gaps_need_sources_that_are_tables():
    target = table(1)[["a", "b", "c"]].mask(lambda frame: frame > 9)
    with pytest.raises(InputError, match="empty cells"):
        label(blobs(90, 3), target)
