"""Any image file as the 8-bit RGB picture that a viewer would show."""

from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, TiffImagePlugin, UnidentifiedImageError

from wherry.frozen.encoder import UnreadableItemError

SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"})
# Only these decoders see users' files: some of Pillow's others start outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF")

# Cameras and scanners store 8 to 16 bits in a wider type, and the file seldom says how many.
_INTEGER_WHITES = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16))
_FLOAT_WHITES = (1, *_INTEGER_WHITES)
_FLOAT_OVERSHOOT = 0.05  # Of white. Resampling and filters leave floats a little outside their range.
_LEAST_PEAK = 1 / 16  # Of white. A darker image would keep fewer than 16 grey levels.
_UNSIGNED = (1,)  # TIFF's SampleFormat.


class UnreadableImageError(UnreadableItemError):
    """A file that holds no picture that can be decoded; the message is the reason."""


def open_rgb(file: Path | bytes, side: int, pixel_range: str = "auto") -> Image.Image:
    """Decode an image that is about to be shrunk to `side` pixels, upright and with transparency on white."""
    try:
        with Image.open(BytesIO(file) if isinstance(file, bytes) else file, formats=_FORMATS) as image:
            # JPEG decodes faster at 1/2, 1/4 or 1/8 scale. Twice the final size keeps the features as they are.
            image.draft(None, (2 * side, 2 * side))
            upright = ImageOps.exif_transpose(image)
            if image.mode.startswith("I") or image.mode == "F":
                upright = _to_8_bits(np.asarray(upright), pixel_range, _is_uint32(image))
            return _to_rgb(upright)
    except UnidentifiedImageError as error:
        raise UnreadableImageError("not a JPEG, PNG, WebP, TIFF, BMP or GIF image") from error
    except Exception as error:  # Damaged files fail in many ways, inside several C libraries.
        raise UnreadableImageError(str(error) or type(error).__name__) from error


def as_picture(sample: str | np.ndarray, side: int, pixel_range: str = "auto") -> Image.Image:
    """From a path or from uint8 pixels."""
    if isinstance(sample, str):
        return open_rgb(Path(sample), side, pixel_range)
    try:
        if sample.shape[2:] == (1,):
            sample = sample[..., 0]
        return Image.fromarray(sample).convert("RGB")
    except TypeError as error:
        raise UnreadableImageError(f"its shape is {sample.shape}") from error


def fault_of(path: str) -> str | None:
    """Why the image cannot be decoded, or None if it can."""
    try:
        open_rgb(Path(path), 1)
    except UnreadableImageError as error:
        return str(error)
    return None


def _is_uint32(image: Image.Image) -> bool:
    """Pillow has no such mode, and hands these pixels over as signed."""
    if not isinstance(image, TiffImagePlugin.TiffImageFile) or image.mode != "I":
        return False
    return bool(image.tag_v2.get(TiffImagePlugin.SAMPLEFORMAT, _UNSIGNED) == _UNSIGNED)


def _to_8_bits(values: np.ndarray, pixel_range: str, is_uint32: bool) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns a 16-bit picture white."""
    scaled: np.ndarray
    if pixel_range == "full":
        scaled = values.astype(np.float32) / (1 if values.dtype.kind == "f" else 65535)
    else:
        if is_uint32:
            values = values.view(np.uint32)
        black, white = _display_range(values)
        scaled = (values.astype(np.float64) - black) / (white - black)
    return Image.fromarray(np.rint(np.nan_to_num(scaled).clip(0, 1) * 255).astype(np.uint8))


def _display_range(values: np.ndarray) -> tuple[float, float]:
    """The values of black and white: the narrowest usual range that fits the image, or else its own extremes."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return 0, 1
    low = float(finite.min())
    high = float(finite.max())
    is_float = values.dtype.kind == "f"
    overshoot = 0.0
    if is_float:
        overshoot = _FLOAT_OVERSHOOT
    for white in _FLOAT_WHITES if is_float else _INTEGER_WHITES:
        if high <= (1 + overshoot) * white:
            break
    fits = low >= -overshoot * white and _LEAST_PEAK * white <= high <= (1 + overshoot) * white
    if fits or low == high:
        return 0, white
    return low, high


def _to_rgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode == "CMYK" and profile:
        srgb = ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, BytesIO(profile), srgb, outputMode="RGB") or image
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
