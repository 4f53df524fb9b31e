import numpy as np
import pandas as pd
import pytest
from PIL import Image

from wherry import ImageSettings, InputError, InputWarning, TableSettings, label, load
from wherry.data.reader import Reader

pytestmark = pytest.mark.filterwarnings("ignore::wherry.InputWarning")
NAMED = TableSettings(image_column="photo")


def catalogue(folder, seed, n_rows=80):
    """The class is the photo's colour together with the sign of a number."""
    rng = np.random.default_rng(seed)
    folder.mkdir()
    colours = rng.choice(["red", "blue"], n_rows)
    sizes = rng.choice([-1, 1], n_rows) + rng.normal(0, 0.1, n_rows)
    for row, colour in enumerate(colours):
        pixels = np.asarray(Image.new("RGB", (32, 32), colour)) * 0.7 + rng.uniform(0, 70, (32, 32, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{row}.png")
    labels = [f"{'large' if size > 0 else 'small'} {colour}" for size, colour in zip(sizes, colours, strict=True)]
    frame = pd.DataFrame({"photo": [f"{row}.png" for row in range(n_rows)], "size": sizes, "label": labels})
    frame.to_csv(folder / "items.csv", index=False)
    return folder / "items.csv"


def test_an_image_column_counts_beside_the_others(tmp_path, tiny_resnet):
    source, target = (catalogue(tmp_path / name, seed) for seed, name in enumerate("ab"))
    images = ImageSettings(backbone=tiny_resnet, image_size=32)
    result = label(source, target, tables=NAMED, images=images, out=tmp_path / "run")
    assert result.summary["columns"] == {"photo": "image", "size": "number"}
    assert result.accuracy > 0.95
    assert "<th>Image</th><th>size</th>" in result.report()
    np.testing.assert_allclose(load(tmp_path / "run").predict_proba(target), result.probabilities)

    (tmp_path / "b" / "0.png").write_bytes(b"no image")
    frame = pd.read_csv(target)
    frame.assign(photo=frame.photo.where(frame.index != 1)).to_csv(target, index=False)
    with pytest.warns(InputWarning, match=r"count as empty cells: .*0\.png"):
        labels = result.model.predict(target)
    assert labels[2:].tolist() == result.labels[2:].tolist()
    assert None not in labels


def test_an_image_column_alone_gives_plain_images(tmp_path):
    frame = pd.read_csv(catalogue(tmp_path / "a", 0, 4)).drop(columns="size").assign(id=list("wxyz"))
    frame.to_csv(tmp_path / "a" / "alone.csv", index=False)
    domain = Reader(NAMED).read(tmp_path / "a" / "alone.csv", "")
    assert domain.X.tolist() == [str(tmp_path / "a" / name) for name in frame.photo]
    with pytest.raises(InputError, match=r"names '0\.png', .* no such image is found"):
        Reader(NAMED).read(frame, "")
