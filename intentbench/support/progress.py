"""Progress, with time remaining, on standard error."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from intentbench.core.errors import escaped

Item = TypeVar("Item")
Advance = Callable[[int], None]

SECONDS_BETWEEN_LOG_LINES = 10.0


@contextmanager
def progress(label: str, total: int) -> Iterator[Advance]:
    """Yield a function to call with each amount of work done.

    A terminal gets a bar. A log gets a line every ten seconds, so quick work stays silent.
    """
    console, label = Console(stderr=True), escaped(label)
    if not console.is_terminal or total == 1:
        yield _line_logger(console, label, total)
        return
    with Progress(console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(label), total=total)
        yield lambda amount: bar.advance(task, amount)


def track(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Yield `items`, counting each as one unit of work."""
    with progress(label, total) as advance:
        for item in items:
            yield item
            advance(1)


def announce(line: str) -> None:
    """Print a status line, for a wait whose progress cannot be measured."""
    Console(stderr=True).out(escaped(line), highlight=False)


def _line_logger(console: Console, label: str, total: int) -> Advance:
    started = last_line = time.monotonic()
    done = 0

    def advance(amount: int) -> None:
        nonlocal done, last_line
        done += amount
        now = time.monotonic()
        if 0 < done < total and now - last_line >= SECONDS_BETWEEN_LOG_LINES:
            last_line = now
            left = timedelta(seconds=round((now - started) * (total - done) / done))
            console.out(f"{label}: {done / total:.0%}, {left} left", highlight=False)

    return advance
