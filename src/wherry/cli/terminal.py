"""Progress, warnings and errors on stderr."""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from wherry.core.errors import CheckWarning
from wherry.runtime.processes import is_first_process
from wherry.runtime.progress import Advance, shown_on

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def reporting() -> Iterator[None]:
    """Bars on a terminal, and a line now and then in a log. Under torchrun only the first process speaks."""
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, quiet=not is_first_process())
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    times = TimeElapsedColumn(), TimeRemainingColumn()
    bars = Progress(*columns, *times, console=console, transient=True, redirect_stdout=False)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: console.print(f"Note: {message}", soft_wrap=True)  # type: ignore[assignment]
        warnings.simplefilter("ignore", CheckWarning)  # The verdict lists them.
        with shown_on(partial(_bar, bars) if console.is_terminal else partial(_lines, console)):
            yield


@contextmanager
def _bar(bars: Progress, description: str, total: int | None) -> Iterator[Advance]:
    bars.start()
    task = bars.add_task(description, total=total)
    try:
        yield partial(bars.advance, task)
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()


@contextmanager
def _lines(console: Console, description: str, total: int | None) -> Iterator[Advance]:
    start = last = time.monotonic()
    done = 0

    def advance(amount: int) -> None:
        nonlocal done, last
        done += amount
        now = time.monotonic()
        if total and done < total and now - last >= _SECONDS_BETWEEN_LINES:
            last = now
            left = (now - start) * (total - done) / max(done, 1)
            console.print(f"{description}: {done:,} of {total:,}, about {left:,.0f} s left", soft_wrap=True)

    yield advance
    took = time.monotonic() - start
    if took >= 1:
        console.print(f"{description}: done in {took:,.0f} s", soft_wrap=True)


def say(text: str) -> None:
    if is_first_process():
        print(text.encode(sys.stdout.encoding or "utf-8", "replace").decode(sys.stdout.encoding or "utf-8"), flush=True)
