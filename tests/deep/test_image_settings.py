import numpy as np
import pytest
from PIL import Image
from samples import image_folder

import wherry
from wherry import ImageSettings


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize(("given", "size"), [({}, 64), ({"image_size": 48}, 48), ({"image_size": 224}, 224)])
def test_image_settings_change_only_what_they_were_given(tmp_path, tiny_resnet, frozen, given, size):
    method = wherry.AdaBN(image_size=64, precision="fp32", pixel_range="full", n_steps=1, batch_size=2, frozen=frozen)
    source = image_folder(tmp_path / "a")
    target = image_folder(tmp_path / "b", background=200)
    model = wherry.label(source, target, method=method, images=ImageSettings(backbone=tiny_resnet, **given)).model
    used = model.inputs.images if frozen else model.estimator
    assert (used.backbone, used.image_size, used.precision, used.pixel_range) == (tiny_resnet, size, "fp32", "full")


def test_each_pixel_range_has_its_own_cached_features(tmp_path, tiny_resnet):
    ramp = np.arange(1024).reshape(32, 32) // 4
    Image.fromarray(ramp.astype("u1")).save(tmp_path / "8.tif")
    Image.fromarray(ramp.astype("f4")).save(tmp_path / "float.tif")

    def features(**given):
        return wherry.embed(tmp_path, settings=ImageSettings(backbone=tiny_resnet, image_size=32, **given)).X

    assert not np.allclose(*features(pixel_range="full"), atol=1e-4)
    np.testing.assert_allclose(*features(), atol=1e-4)
