"""How frozen features of images were made. Models and `embed` files hold it as a sentence."""

import re
from dataclasses import dataclass, replace

from wherry.core.image_settings import QUICK_BACKBONE, Default, ImageSettings

_SENTENCE = re.compile(
    r"(?:the backbone (?P<backbone>.+), )?the weights (?P<weights>\w+), (?:the pixel range (?P<pixel_range>\w+), )?"
    r"(?:the crop mode (?P<crop_mode>\w+), )?the pooling (?P<pooling>\w+) and (?P<image_size>\d+) px"
)


@dataclass(frozen=True)
class ImageRecipe:
    weights: str  # The start of their checksum.
    backbone: str | None  # None in a file of wherry 0.1.0.
    pooling: str
    image_size: int
    pixel_range: str
    crop_mode: str

    def __str__(self) -> str:
        parts = [f"the weights {self.weights}"]
        if self.backbone:
            parts.insert(0, f"the backbone {self.backbone}")
        if self.pixel_range != "auto":
            parts.append(f"the pixel range {self.pixel_range}")
        if self.crop_mode != "center":
            parts.append(f"the crop mode {self.crop_mode}")
        return f"{', '.join(parts)}, the pooling {self.pooling} and {self.image_size} px"

    @classmethod
    def parse(cls, sentence: str | None) -> ImageRecipe | None:
        found = _SENTENCE.fullmatch(sentence or "")
        if found is None:
            return None
        return cls(
            found["weights"],
            found["backbone"],
            found["pooling"],
            int(found["image_size"]),
            found["pixel_range"] or ("auto" if found["backbone"] else "full"),
            found["crop_mode"] or "center",
        )

    def complete(self, settings: ImageSettings) -> ImageSettings:
        """The settings, with this recipe's value wherever nobody chose one."""
        names = ("pooling", "image_size", "pixel_range", "crop_mode")
        taken = {name: getattr(self, name) for name in names if isinstance(getattr(settings, name), Default)}
        return replace(settings, backbone=settings.backbone or self.backbone or QUICK_BACKBONE, **taken)


def recipes_agree(first: str, second: str) -> bool:
    """The same weights may go by two names. wherry 0.1.0 had no choice of pixel range, so it agrees with either."""
    one = ImageRecipe.parse(first)
    other = ImageRecipe.parse(second)
    if one is None or other is None:
        return first == second
    if not (one.backbone and other.backbone):
        other = replace(other, pixel_range=one.pixel_range)
    return one == replace(other, backbone=one.backbone)
