import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from samples import blobs
from weather import weather

from wherry import label
from wherry.report.page import render

MARKUP = '<script>alert("x")</script><img src=x onerror=y>'

pytestmark = pytest.mark.filterwarnings("ignore::wherry.InputWarning")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data + " "


def test_markup_in_names_labels_and_ids_stays_text():
    def table(seed):
        X, y = blobs(shift=seed, seed=seed)
        return pd.DataFrame(X).assign(label=np.array([MARKUP, "b", "c"])[y], id=[f"{MARKUP}{n}" for n in range(90)])

    page = Page(label({MARKUP: table(0)}, table(1)).report())
    assert (page.tags & {"script", "img"}, page.addresses) == (set(), [])
    assert page.text.count(MARKUP) > 12


@pytest.mark.parametrize(("method", "part"), [("auto", "Estimated accuracy"), ("meda", "μ"), ("tca", "no estimate")])
def test_each_method_gets_the_parts_that_apply(method, part):
    text = Page(label([blobs(), blobs(seed=2)], blobs(shift=1, seed=1)[0], method=method).report()).text
    assert all(title in text for title in (part, "A-distance", "least certain", "most novel", "By class"))
    assert ("Estimated recall" in text) == ("Without adaptation" in text) == (method == "auto")
    assert "Found (recall)" not in text


def test_the_confusion_matrix_counts_true_classes_in_rows():
    X, y = blobs(seed=1)
    text = Page(label(blobs(), (X, np.where(y == 2, 0, y)), method="source-only").report()).text
    assert re.search(r"0 +60 +50% +100% +2 ", text)


def test_many_classes_and_arrays_of_images_become_embedded_pictures():
    X, y = blobs(200, 36, 20)
    images = (X * 8 + 128).clip(0, 255).astype(np.uint8).reshape(-1, 6, 6)
    page = Page(label((images, y), (images[:60] ^ 1, y[:60]), method="source-only").report())
    assert sorted({address.partition(";")[0] for address in page.addresses}) == ["data:image/jpeg", "data:image/png"]
    assert "The other 8 classes" in page.text


@pytest.mark.parametrize(("rows", "width"), [(1, 1), (2, 3), (40, 1)])
def test_tiny_tasks_get_a_report_too(rows, width):
    X, y = blobs(6, width, 2, spread=0.1)
    assert "Estimated accuracy" in label((X, y), np.zeros((rows, width))).report()


def section(page, title):
    return re.search(rf"(?s)<h2>{title}</h2>(.*?)(<h2>|</html>)", page)[1]


def first_cells(html):
    return re.findall(r"<tr><td>(.*?)</td>", html)


@pytest.fixture(scope="module")
def material():
    target = weather(300, 1).assign(id=[f"day-{n}" for n in range(300)])
    target = target.assign(humidity=target.humidity + 20, noise=100 * target.noise, wind="w-" + target.wind)
    return label(weather(400, 0, labelled=True), target)._material()


def test_shifted_columns_are_described_and_the_most_relied_on_comes_first(material):
    part = section(render(material), "Columns that have shifted")
    names = re.findall(r"<figcaption><b>(\w+)</b>", part)
    assert (names[0], sorted(names)) == ("humidity", ["humidity", "noise", "wind"])
    text = Page(part).text
    assert re.search(r"humidity +is offset by about (1[789]|2[0-3])\.\s+The model leans on it +heavily", text)
    assert re.search(r"wind +seems recoded", text)
    assert part.count("<svg") == 2


def test_a_target_without_shift_has_no_shifted_column():
    page = label(weather(400, 0, labelled=True), weather(300, 1), method="boosted-trees").report()
    assert "No single column" in section(page, "Columns that have shifted")


def test_the_maps_do_not_depend_on_any_label(material):
    other = replace(material, probabilities=material.probabilities[::-1], codes=material.codes[::-1])
    title = "The domains before and after"
    assert section(render(other), title) == section(render(material), title)


@pytest.mark.parametrize("method", ["auto", "coral", "meda"])
def test_the_maps_do_not_depend_on_the_sources_labels(method):
    X, y = blobs()
    pages = [label((X, labels), blobs(shift=1, seed=1)[0], method=method).report() for labels in (y, y[::-1])]
    first, second = (re.findall(r'cx="(\d+)" cy="(\d+)"', page) for page in pages)
    # Rows are ordered by their content alone, so the same features give the same points.
    assert (len(first), first) == (360, second)
    assert ("made without labels" in pages[0]) == (method == "coral")


def test_the_least_certain_samples_come_with_their_values(material):
    page = render(material)
    part = section(page, "The least certain samples")
    row = material.confidence.argmin()
    assert first_cells(part)[0] == f"day-{row}"
    assert f"{material.cells.numbers[row, 1]:g}" in Page(part).text.split()
    assert "holds the ids and values" in page


def test_the_most_novel_samples_go_by_the_novelty_score_or_else_by_distance(material):
    scored = replace(material, novelty=np.linspace(0, 1, 300))
    assert first_cells(section(render(scored), "The most novel samples"))[:2] == ["day-299", "day-298"]
    target = weather(300, 1)
    target.loc[7, "celsius"] = 90
    page = label(weather(400, 0, labelled=True), target, method="boosted-trees").report()
    part = section(page, "The most novel samples")
    assert (first_cells(part)[0], "<mark>90</mark>" in part) == ("7", True)


def test_a_new_class_is_told_once_and_at_the_top(material):
    check = {"kind": "new-class", "columns": [], "message": "A fifth may be of a new class."}
    page = render(replace(material, summary=material.summary | {"checks": [check], "doubts": [check["message"]]}))
    assert page.count(check["message"]) == 1
    assert page.index(check["message"]) < page.index("What to check")


def test_no_rare_or_extreme_value_of_the_sources_is_shown():
    source = weather(400, 0, labelled=True)
    source.loc[:8, "wind"] = "whirlwind"
    source.loc[0, "celsius"] = 7654
    target = weather(300, 1).assign(wind="south", celsius=lambda table: table.celsius + 30)
    text = Page(label(source, target, method="boosted-trees").report()).text
    assert "is stuck at 'south'" in text
    assert not re.search("whirlwind|7,?654", text)
