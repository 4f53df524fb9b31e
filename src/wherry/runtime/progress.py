"""Long steps announce themselves here; whoever drives the library decides whether to show them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]


@contextmanager
def _silent(description: str, total: int | None) -> Iterator[Advance]:
    yield lambda amount: None


_display: ContextVar[Display] = ContextVar("display", default=_silent)


def track(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Open a step of `total` units. The context gives a function that takes the units just finished."""
    return _display.get()(description, total)


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    """Send the steps of the enclosed code to `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
