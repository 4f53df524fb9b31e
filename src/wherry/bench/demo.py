"""Digits typeset in matplotlib's fonts as the sources, and scikit-learn's handwritten digits as the target."""

from pathlib import Path

import numpy as np
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from sklearn.datasets import load_digits

from wherry.report.verdict import outcome
from wherry.workflow.labelling import label

_FONTS = {
    "sans": ["DejaVuSans", "DejaVuSans-Bold", "DejaVuSans-Oblique", "cmss10"],
    "serif": ["DejaVuSerif", "DejaVuSerif-Bold", "STIXGeneral", "STIXGeneralItalic", "cmr10"],
    "typewriter": ["DejaVuSansMono", "DejaVuSansMono-Bold", "DejaVuSansMono-Oblique", "cmtt10"],
}
_ROWS_PER_DOMAIN = 600


def run_demo(out: Path) -> str:
    rng = np.random.default_rng(0)
    sources = {style: _typeset(names, rng) for style, names in _FONTS.items()}
    handwritten = load_digits(return_X_y=True)
    adapted = label(sources, handwritten, out=out)
    unadapted = label(sources, handwritten, method="source-only")
    lines = [
        f"Sources: {len(sources) * _ROWS_PER_DOMAIN:,} typeset digits ({', '.join(sources)})",
        f"Target: {len(adapted):,} handwritten digits, whose labels only score the result",
        f"Accuracy without adaptation: {unadapted.accuracy:.1%}",
        f"Accuracy with {adapted.summary['method']}: {adapted.accuracy:.1%}",
        outcome(adapted.summary)[0],
        *adapted.summary["doubts"],
        f"Wrote predictions.csv, report.html, summary.json and model.safetensors to {out}",
        f"Open the report in a browser: {(out.expanduser() / 'report.html').absolute().as_uri()}",
    ]
    return "\n".join(lines)


def _typeset(names: list[str], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    fonts = [ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", f"{name}.ttf"), 44) for name in names]
    digits = np.arange(_ROWS_PER_DOMAIN) % 10
    return np.array([_glyph(str(digit), fonts[rng.integers(len(fonts))], rng) for digit in digits]), digits


def _glyph(digit: str, font: ImageFont.FreeTypeFont, rng: np.random.Generator) -> np.ndarray:
    """Tilted and inked at random, then in the target's format: 8 x 8 counts from 0 to 16, at full height."""
    page = Image.new("L", (64, 64))
    ImageDraw.Draw(page).text((32, 32), digit, 255, font, "mm", stroke_width=int(rng.integers(3)))
    page = page.rotate(rng.uniform(-12, 12), Image.Resampling.BILINEAR)
    width = int(rng.integers(18, 27))
    cell = Image.new("L", (32, 32))
    cell.paste(page.crop(page.getbbox()).resize((width, 32)), ((32 - width) // 2 + int(rng.integers(-1, 2)), 0))
    return np.asarray(cell.filter(ImageFilter.SMOOTH).reduce(4), float).ravel() * 16 / 255
