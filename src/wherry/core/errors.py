"""The errors that a user can fix. The command prints them without a traceback and exits with 2."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from traceback import walk_tb

from wherry.core.wording import for_reader

_SIGNS_OF_A_BUG = (AssertionError, AttributeError, IndexError, NameError, TypeError, ZeroDivisionError)


class WherryError(Exception):
    """Something that the user can fix; the message says how."""

    def __str__(self) -> str:
        return for_reader(super().__str__())


class InputError(WherryError, ValueError):
    """A file, an array or a setting that cannot be used as it is."""


class MissingExtraError(WherryError, ImportError):
    """An optional dependency is not installed."""


class DivergenceError(WherryError, FloatingPointError):
    """Training reached a loss that is not a finite number."""


class DriftError(WherryError):
    """New samples are unlike a model's target, and the caller asked to fail then. The command exits with 3."""


class InputWarning(UserWarning):
    """Something about the input was decided or left out, which its owner should know."""

    def __str__(self) -> str:
        return for_reader(super().__str__())


class CheckWarning(InputWarning):
    """Something about the input may make the labels or their accuracy wrong."""


class DriftWarning(InputWarning):
    """New samples are unlike the target that a model was adapted to."""


class RowsWarning(InputWarning):
    """A model that is being written holds training rows."""


class NoTargetWarning(UserWarning):
    """`fit` was given no target rows, so nothing was adapted."""


def listed(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message."""
    items = list(items)
    shown = ", ".join(repr(str(item)) for item in islice(items, most))
    if len(items) <= most:
        return shown
    return f"{shown} and {len(items) - most:,} more"


@contextmanager
def reading(name: object, kind: str, hint: str = "Check that the file is whole and of that kind.") -> Iterator[None]:
    """Name the file in whatever a library raises while reading it: parsers fail in many ways.

    A slip in wherry's own code is no fault of the file, and is raised as it is.
    """
    try:
        yield
    except WherryError, MemoryError:
        raise
    except Exception as error:
        innermost = [frame for frame, _ in walk_tb(error.__traceback__)][-1]
        if isinstance(error, _SIGNS_OF_A_BUG) and innermost.f_globals.get("__name__", "").startswith("wherry."):
            raise
        cause = str(error).strip().rstrip(".") or type(error).__name__
        raise InputError(f"{name} cannot be read as {kind}: {cause}. {hint}") from error
