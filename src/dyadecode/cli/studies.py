"""Commands that set up and check a study."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dyadecode.cli.application import SET_UP, app
from dyadecode.cli.options import Json, StudyPath

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import Console

_MOST_ROWS = 40


@app.command(rich_help_panel=SET_UP)
def init(
    data: Annotated[Path, typer.Argument(help="The folder of recordings. It is only read.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the study.")],
    force: Annotated[bool, typer.Option("--force", help="Replace an existing manifest.")] = False,
) -> None:
    """Recognise a folder's layout and write its manifest, or a template to complete."""
    from dyadecode.cli.printing import terminal
    from dyadecode.pipeline.init import write_draft
    from dyadecode.study.manifest import MANIFEST_NAME

    draft, console = write_draft(data, out, force=force), terminal()
    if len(recordings := draft.recordings):
        shown = recordings.filter(["dyad", "session", "run", "person", "channels", "stream"])
        shown["file"] = [Path(file).name for file in recordings["file"]]
        _print_table(console, shown.dropna(axis=1, how="all"))
    for name in (MANIFEST_NAME, *draft.tables):
        console.print(f"Wrote {out / name}", soft_wrap=True)
    for number, line in enumerate(draft.to_do, 1):
        console.print(f"{number}. {line}", style="yellow", soft_wrap=True)
    console.print(f"Next: dyadecode check {shlex.quote(str(out))}", style="bold", soft_wrap=True)


@app.command(rich_help_panel=SET_UP)
def check(study: StudyPath, as_json: Json = False) -> None:
    """List every problem in a study at once, and say which analyses its design allows."""
    from dyadecode.cli.printing import terminal
    from dyadecode.workflow.check import check

    found, console = check(study), terminal()
    if as_json:
        typer.echo(found.to_json())
        raise typer.Exit(0 if found.ok else 1)
    if len(found.dyads):
        _print_table(console, found.dyads)
    excluded = [f"Left out: {entry['what']}: {entry['reason']}" for entry in found.excluded]
    _print_lines(console, found.alignments, "dim")
    _print_lines(console, excluded, "dim")
    _print_lines(console, [f"Warning: {line}" for line in found.warnings], "yellow")
    _print_lines(console, [f"Error: {line}" for line in found.errors], "red")
    _print_lines(console, [f"{name}: {text}" for name, text in found.analyses.items()], "")
    errors, warnings = (
        f"{len(lines)} {kind}{'s' * (len(lines) != 1)}"
        for kind, lines in (("error", found.errors), ("warning", found.warnings))
    )
    verdict = "The study is ready" if found.ok else "The study is not ready"
    console.print(f"{verdict}: {errors}, {warnings}.", style="bold")
    raise typer.Exit(0 if found.ok else 1)


def _print_table(console: "Console", rows: "pd.DataFrame") -> None:
    from dyadecode.cli.printing import plain_table

    table = plain_table(*rows.columns)
    for row in rows[:_MOST_ROWS].fillna("").itertuples(index=False):
        table.add_row(*map(str, row))
    if len(rows) > _MOST_ROWS:
        table.caption = f"and {len(rows) - _MOST_ROWS} more"
    console.print(table, crop=False)


def _print_lines(console: "Console", lines: list[str], style: str) -> None:
    for line in lines[:_MOST_ROWS]:
        console.print(line, style=style, soft_wrap=True)
    if len(lines) > _MOST_ROWS:
        console.print(f"... and {len(lines) - _MOST_ROWS} more, which --json lists", style=style)
