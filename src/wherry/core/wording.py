"""Messages are written with the command's flags. A Python caller reads the arguments in their place."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_FIELDS = {
    "TableSettings": (
        "label_column id_column domain_column target_domain ignore_column category_column number_column date_column "
        "text_column text_encoder image_column date_order shared_columns no_header encoding separator decimal sheet"
    ),
    "ImageSettings": "backbone pooling image_size pixel_range crop_mode precision no_class_names",
}
_SWITCHES = ("shared_columns", "no_header", "no_class_names")
_ARGUMENTS = {
    "target": "target",
    "out": "out",
    "method": "method",
    "set": "settings",
    "seed": "seed",
    "device": "device",
    "metric": "metric",
    "class_share": "class_shares",
    "labels": "target_labels",
    "new_class": "new_classes",
    "ask": "ask",
    "float64": "float64=True",
}
# A flag stands alone, unlike the same letters in a path or a quoted cell. Only --encoding and --ask have a value.
_FLAG = re.compile(r"(?<![^\s(])--([a-z][a-z\d-]*)(?![\w/'\"])(?:(?:(?<=encoding)|(?<=-ask)) ([\w-]*\d[\w-]*))?")
_on_command_line = ContextVar("on_command_line", default=False)


@contextmanager
def command_line() -> Iterator[None]:
    """Within this, messages keep their flags."""
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def for_reader(message: str) -> str:
    if _on_command_line.get():
        return message
    return _FLAG.sub(_argument, message)


def _argument(flag: re.Match[str]) -> str:
    name = flag[1].replace("-", "_")
    if name in _SWITCHES:
        value = "True"
    else:
        value = "..."
    if name == "ask" and flag[2]:
        return f"`result.ask({flag[2]})`"
    if flag[2]:
        value = repr(flag[2])
    for settings, fields in _FIELDS.items():
        if name in fields.split():
            return f"{settings}({name}={value})"
    if name in _ARGUMENTS:
        return f"`{_ARGUMENTS[name]}`"
    return flag[0]
