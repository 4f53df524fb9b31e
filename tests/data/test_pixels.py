import numpy as np
import pytest
from PIL import Image

from wherry.data.pixels import open_rgb

RAMP = np.arange(256).reshape(16, 16)
DIM = RAMP * 3 // 5 + 20


def shown(tmp_path, values, name="a.tif", pixel_range="auto"):
    Image.fromarray(values).save(tmp_path / name)
    return np.asarray(open_rgb(tmp_path / name, 16, pixel_range))[..., 0]


@pytest.mark.parametrize(
    ("dtype", "white"),
    [
        ("f4", 1),
        ("f4", 255),
        ("f4", 65535),
        ("i4", 255),
        ("i4", 65535),
        *(("u2", 2**n - 1) for n in (8, 10, 12, 14, 16)),
    ],
)
@pytest.mark.parametrize("picture", [RAMP, DIM], ids=["ramp", "dim"])
def test_a_usual_range_keeps_the_pictures_brightness(tmp_path, dtype, white, picture):
    np.testing.assert_allclose(shown(tmp_path, (picture * white / 255).astype(dtype)), picture, atol=1)


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("i4", 0, 2**31 - 1),
        ("i4", -1024, 3071),
        ("i4", 10**6, 10**6 + 255),
        ("f4", -1, 1),
        ("f4", 0, 1e-3),
        ("f4", 0, 5),
    ],
)
def test_any_other_range_is_stretched(tmp_path, dtype, low, high):
    np.testing.assert_allclose(shown(tmp_path, (low + RAMP / 255 * (high - low)).astype(dtype)), RAMP, atol=1)


def test_unsigned_32_bits_do_not_wrap(tmp_path):
    Image.fromarray((RAMP * 0x01010101).astype("u4").view("i4")).save(tmp_path / "a.tif")
    sample_format = bytes.fromhex("5301 0300 01000000")
    signed = (tmp_path / "a.tif").read_bytes()
    unsigned = signed.replace(sample_format + b"\x02", sample_format + b"\x01")
    np.testing.assert_array_equal(np.asarray(open_rgb(unsigned, 16))[..., 0], RAMP)


def test_12_bits_in_a_png(tmp_path):
    np.testing.assert_allclose(shown(tmp_path, (DIM * 16).astype("u2"), "a.png"), DIM, atol=1)


def test_missing_and_slightly_too_bright_floats_change_no_other_pixel(tmp_path):
    values = (DIM / 255).astype("f4")
    values[0, :4] = np.nan, np.inf, 1.02, -0.01
    found = shown(tmp_path, values)
    assert list(found[0, :4]) == [0, 255, 255, 0]
    np.testing.assert_array_equal(found[1:], DIM[1:])


@pytest.mark.parametrize(("value", "expected"), [(0, 0), (np.nan, 0), (0.2, 51), (-3, 0), (1e9, 255)])
def test_a_flat_image(tmp_path, value, expected):
    assert (shown(tmp_path, np.full((4, 4), value, "f4")) == expected).all()


def test_the_full_range_keeps_a_dark_image_dark(tmp_path):
    assert shown(tmp_path, (RAMP * 16).astype("u2"), pixel_range="full").max() == 16
