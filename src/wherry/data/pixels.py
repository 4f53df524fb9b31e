"""Any image file as the 8-bit RGB picture that a viewer would show."""

from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"})
# Only these decoders see users' files: some of Pillow's others start outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF")


class UnreadableImageError(Exception):
    """A file that holds no picture that can be decoded; the message is the reason."""


def open_rgb(file: Path | bytes, side: int) -> Image.Image:
    """Decode an image that is about to be shrunk to `side` pixels, upright and with transparency on white."""
    try:
        with Image.open(BytesIO(file) if isinstance(file, bytes) else file, formats=_FORMATS) as image:
            # JPEG decodes faster at 1/2, 1/4 or 1/8 scale. Twice the final size keeps the features as they are.
            image.draft(None, (2 * side, 2 * side))
            return _to_rgb(ImageOps.exif_transpose(image))
    except UnidentifiedImageError as error:
        raise UnreadableImageError("not a JPEG, PNG, WebP, TIFF, BMP or GIF image") from error
    except Exception as error:  # Damaged files fail in many ways, inside several C libraries.
        raise UnreadableImageError(str(error) or type(error).__name__) from error


def as_picture(sample: str | np.ndarray, side: int) -> Image.Image:
    """From a path or from uint8 pixels."""
    if isinstance(sample, str):
        return open_rgb(Path(sample), side)
    try:
        return Image.fromarray(sample[..., 0] if sample.shape[2:] == (1,) else sample).convert("RGB")
    except TypeError as error:
        raise UnreadableImageError(f"its shape is {sample.shape}") from error


def fault_of(path: str) -> str | None:
    """Why the image cannot be decoded, or None if it can."""
    try:
        open_rgb(Path(path), 1)
    except UnreadableImageError as error:
        return str(error)
    return None


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips at 255, which turns a 16-bit picture white.
        values = np.asarray(image, dtype=np.float32)
        white = 65535 if image.mode != "F" else 1
        image = Image.fromarray(np.rint(np.nan_to_num(values / white).clip(0, 1) * 255).astype(np.uint8))
    elif image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        srgb = ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, BytesIO(profile), srgb, outputMode="RGB") or image
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
