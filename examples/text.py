"""Label reviews of kitchen goods from labelled reviews of books and films.

Some praise and blame is the same for all products, and some is the kitchen's own. Adaptation learns the kitchen's words
from the reviews in which they occur beside known ones.

With the extra `text` installed, the first run downloads a sentence encoder. To use n-grams alone, pass
`tables=wherry.TableSettings(text_encoder="none")`.
"""

import warnings
from pathlib import Path

import numpy as np

import wherry

FOLDER = Path("example-text")
SHARED_WORDS = {"good": ["excellent", "lovely", "superb"], "bad": ["awful", "poor", "disappointing"]}
OWN_WORDS = {
    "book": {"good": ["gripping", "wise", "moving"], "bad": ["wordy", "shallow", "predictable"]},
    "film": {"good": ["thrilling", "funny", "moving"], "bad": ["slow", "overacted", "predictable"]},
    "kettle": {"good": ["sturdy", "quiet", "handy"], "bad": ["leaky", "rusty", "flimsy"]},
}
OPENINGS = ["I found this", "My sister thinks the", "To be honest, we thought the", "After a week, I call this"]
ENDINGS = ["", "all in all", "for the price", "from start to finish", "as others have said", "in every way"]
rng = np.random.default_rng(0)


def reviews(product):
    """A list of dicts is a table. A CSV file with these two columns would do as well."""
    rows = []
    for opinion in rng.choice(["good", "bad"], 400):
        first, second = rng.choice(SHARED_WORDS[opinion] + OWN_WORDS[product][opinion], 2, replace=False)
        review = f"{rng.choice(OPENINGS)} {product} {first} and {second} {rng.choice(ENDINGS)}"
        rows.append({"review": review, "label": str(opinion)})
    return rows


sources = {"books": reviews("book"), "films": reviews("film")}
target = reviews("kettle")

# The target needs no labels. These are there only to score the result.
result = wherry.label(sources, target, out=FOLDER)
with warnings.catch_warnings(action="ignore"):  # The notes on the input have been shown once.
    unadapted = wherry.label(sources, target, method="source-only")
print(f"Accuracy without adaptation: {unadapted.accuracy:.0%}")
print(f"Accuracy with adaptation: {result.accuracy:.0%}")
print(f"Report: {FOLDER / 'report.html'}")

new = [{"review": "The lid is flimsy and the base is rusty"}, {"review": "A superb and sturdy little kettle"}]
for row, opinion in zip(new, wherry.load(FOLDER).predict(new), strict=True):
    print(f"{opinion}: {row['review']}")
