import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from samples import blobs

from wherry import label

MARKUP = '<script>alert("x")</script><img src=x onerror=y>'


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


@pytest.mark.filterwarnings("ignore::wherry.InputWarning")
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
    assert all(title in text for title in (part, "A-distance", "least certain", "unlike any source", "shares"))
    assert "recall" not in text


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
