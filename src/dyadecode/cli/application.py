"""The application object, and what surrounds every command: log lines, progress and errors."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from dyadecode import __version__
from dyadecode.runtime.errors import InputError

SET_UP = "Set up a study"
ANALYSE = "Analyse"
PLAN_AND_REPORT = "Plan and report"


class _Group(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError, MemoryError) as error:
            typer.secho(f"Error: {error or type(error).__name__}", fg="red", err=True)
            raise typer.Exit(1) from error


app = typer.Typer(
    cls=_Group,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    help="Is there a trace of lying, and is it universal, personal or specific to the pair? "
    "A research tool, not a lie detector for individuals.",
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"dyadecode {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    context: typer.Context,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Log warnings only.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    context.with_resource(_logging_to_terminal(logging.WARNING if quiet else logging.INFO))


class _TerminalHandler(logging.Handler):
    """Prints each line once: every analysis of a run opens the same study."""

    def __init__(self) -> None:
        super().__init__()
        self._printed: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        from dyadecode.runtime.progress import print_line

        if (line := record.getMessage()) not in self._printed:
            self._printed.add(line)
            print_line(line, "yellow" if record.levelno > logging.INFO else "dim")


@contextmanager
def _logging_to_terminal(level: int) -> Iterator[None]:
    from dyadecode.runtime.progress import show_progress

    logger = logging.getLogger("dyadecode")
    handler, previous = _TerminalHandler(), logger.level
    logger.addHandler(handler)
    logger.setLevel(level)
    try:
        with show_progress():
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous)
