"""Label outline drawings of shapes from two folders of filled ones. It needs the extra `deep`.

    python examples/images.py [BACKBONE]

The first run downloads the backbone, 88 MB unless you name another. The same from the command line, once this script
has drawn the images:

    wherry label example-images/paper example-images/screen --target example-images/sketch --out run \\
        --backbone vit_small_patch14_dinov2.lvd142m
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import wherry

FOLDER = Path("example-images")
BACKBONE = sys.argv[1] if len(sys.argv) > 1 else "vit_small_patch14_dinov2.lvd142m"
CORNERS = {"triangle": 3, "square": 4, "circle": 60}
IMAGES_PER_CLASS = 15
rng = np.random.default_rng(0)


def draw_domain(name, background, fill):
    """A domain is a folder with a subfolder for each class."""
    for shape, corners in CORNERS.items():
        (FOLDER / name / shape).mkdir(parents=True, exist_ok=True)
        for number in range(IMAGES_PER_CLASS):
            image = Image.new("RGB", (128, 128), background)
            circle = (*rng.uniform(54, 74, 2), rng.uniform(30, 50))  # Its centre and radius.
            ImageDraw.Draw(image).regular_polygon(circle, corners, rng.uniform(0, 360), fill, "grey", width=3)
            image.save(FOLDER / name / shape / f"{number}.png")
    return FOLDER / name


sources = [draw_domain("paper", "ivory", fill="navy"), draw_domain("screen", "black", fill="orange")]
target = draw_domain("sketch", "white", fill=None)

# The target may be one flat folder. Its subfolders are there only to score the result.
images = wherry.ImageSettings(backbone=BACKBONE, image_size=112)
result = wherry.label(sources, target, images=images, out=FOLDER / "run")
print(f"Accuracy: {result.accuracy:.0%}")
print(f"Report: {FOLDER / 'run' / 'report.html'}")

for row in np.argsort(result.confidence)[:3]:
    print(
        f"Least certain: {result.ids[row]} as {result.labels[row]}, with a confidence of {result.confidence[row]:.2f}"
    )
