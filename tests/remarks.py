"""Small made-up reviews, whose class shows in a few of their words."""

import re

import numpy as np
import pandas as pd

OPINIONS = {
    "good": ["great", "lovely", "superb", "sturdy", "pleased"],
    "bad": ["awful", "broken", "flimsy", "useless", "refund"],
    "late": ["delayed", "waiting", "overdue", "tracking", "courier"],
}
FILLERS = re.findall(r"\w+", "the a this that it was is and but very quite box thing item order one my for with again")
TOPICS = [["kettle", "toaster", "pan"], ["novel", "author", "plot"], ["tent", "boots", "rope"]]


def sentence(rng, words, n_fillers=6):
    return " ".join(rng.permutation([*words, *rng.choice(FILLERS, n_fillers)]))


def reviews(seed, n_rows=150, classes=("good", "bad")):
    """Each seed has a topic of its own."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.resize(classes, n_rows))
    texts = [sentence(rng, [*rng.choice(OPINIONS[label], 2), rng.choice(TOPICS[seed % 3])]) for label in labels]
    return pd.DataFrame({"words": texts, "label": labels})


def text_folder(folder, frame):
    for row, (text, label) in enumerate(zip(frame.words, frame.label, strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        (folder / label / f"{row}.txt").write_text(text, "utf-8")
    return folder
