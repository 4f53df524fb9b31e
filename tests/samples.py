"""Small seeded data for the tests."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw


def blobs(rows=90, width=12, classes=3, *, shift=0.0, spread=1.0, seed=0):
    """Well-separated classes. Calls share their centres; `seed` draws the rows and the direction of the shift."""
    centres = 4 * np.random.default_rng(99).standard_normal((classes, width))
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % classes)
    return centres[y] + spread * rng.standard_normal((rows, width)) + shift * rng.standard_normal(width), y


def write_table(path, X, y=None, *, names=None, **dialect):
    names = names or [f"f{column}" for column in range(X.shape[1])]
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, **dialect)
        writer.writerow([*names, *(["label"] if y is not None else [])])
        writer.writerows([*np.round(row, 4), *([y[i]] if y is not None else [])] for i, row in enumerate(X))
    return path


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


COLOURS = {"blue": (20, 40, 220), "green": (30, 200, 40), "red": (220, 30, 30)}


def picture(colour, seed, background=255):
    left, top = np.random.default_rng(seed).integers(0, 14, 2)
    image = Image.new("RGB", (56, 48), (background,) * 3)
    ImageDraw.Draw(image).ellipse((left, top, left + 36 + seed % 5, top + 32), COLOURS[colour])
    return image


def image_folder(folder, per_class=6, *, background=255, colours=tuple(COLOURS)):
    for colour in colours:
        Path(folder, colour).mkdir(parents=True)
        for number in range(per_class):
            picture(colour, number + background, background).save(Path(folder, colour, f"{number}.png"))
    return folder
