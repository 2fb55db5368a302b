"""Progress bars on standard error. They appear only where the command line asks for them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

from rich import progress
from rich.console import Console

Item = TypeVar("Item")

_console = Console(stderr=True, markup=False, highlight=False, emoji=False)
_display: ContextVar[progress.Progress | None] = ContextVar("display", default=None)


def print_line(text: str, style: str) -> None:
    """Print to standard error, above any bars."""
    _console.print(text, style=style, soft_wrap=True)


@contextmanager
def show_progress() -> Iterator[None]:
    """Draw a bar for every tracked loop inside the block, if standard error is a terminal."""
    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=_console,
        transient=True,
        redirect_stdout=False,
    )
    token = _display.set(display if _console.is_terminal else None)
    try:
        yield
    finally:
        _display.reset(token)


def track(items: Iterable[Item], *, total: int, description: str) -> Iterator[Item]:
    """Yield `items`, advancing a progress bar if bars are being shown."""
    display = _display.get()
    if display is None:
        yield from items
        return
    with nullcontext() if display.live.is_started else display:
        bar = display.add_task(description, total=total)
        try:
            for item in items:
                display.advance(bar)
                yield item
        finally:
            display.remove_task(bar)
