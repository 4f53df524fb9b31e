"""The errors that a user can mend. The command prints them without a traceback and exits with 2."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice


class WherryError(Exception):
    """Something that the user can mend; the message says how."""


class InputError(WherryError, ValueError):
    """A file, an array or a setting that cannot be used as it is."""


class MissingExtraError(WherryError, ImportError):
    """An optional dependency is not installed."""


class DivergenceError(WherryError, FloatingPointError):
    """Training reached a loss that is not a finite number."""


class InputWarning(UserWarning):
    """Something about the input was decided or left out, which its owner should know."""


class DriftWarning(InputWarning):
    """New samples are unlike the target that a model was adapted to."""


def listed(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message."""
    items = list(items)
    shown = ", ".join(repr(str(item)) for item in islice(items, most))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


@contextmanager
def reading(name: object, kind: str, mend: str = "Check that the file is whole and of that kind.") -> Iterator[None]:
    """Name the file in whatever a library raises while reading it: parsers fail in many ways."""
    try:
        yield
    except (WherryError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).strip().rstrip(".") or type(error).__name__
        raise InputError(f"{name} cannot be read as {kind}: {cause}. {mend}") from error
