"""The commands that fetch a public dataset, repeat its published analysis and compare brains."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import dyadecode
from dyadecode.cli.application import ANALYSE, SET_UP, app
from dyadecode.cli.options import (
    Json,
    StudyPath,
    analysis_command,
    split_commas,
    with_shared_options,
)
from dyadecode.runtime.errors import InputError

if TYPE_CHECKING:
    from dyadecode.evaluate.result import Result

logger = logging.getLogger(__name__)


@app.command(rich_help_panel=SET_UP)
def fetch(
    study: StudyPath,
    file: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Fetch this file too, such as Raw.zip. Repeatable."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the sizes.")] = False,
) -> None:
    """Download, verify and unpack the public data that a manifest lists."""
    from dyadecode.datasets.download import in_units

    for each in dyadecode.fetch(study, files=file or (), dry_run=dry_run):
        size = "" if each.size is None else f" ({in_units(each.size)})"
        typer.echo(f"{each.status:<10} {each.name}{size}")


@app.command(rich_help_panel=ANALYSE)
@with_shared_options
def reproduce(
    study: Annotated[
        Path | None,
        typer.Argument(metavar="[STUDY]", help="A study of the card game or the signalling game."),
    ] = None,
    experiment: Annotated[
        list[str] | None,
        typer.Option(
            metavar="N",
            help="Run only this card-game experiment, 1 to 7. Repeat it, or list with commas.",
        ),
    ] = None,
    published_only: Annotated[
        bool,
        typer.Option(
            "--published-only",
            help="Need no data: recompute the card-game study's tests from its published values.",
        ),
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Where --published-only writes its HTML explorer.",
            show_default="derivatives/dyadecode/published.html",
        ),
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Repeat a published analysis, and set our numbers beside the published ones."""
    from dyadecode.cli.printing import publish
    from dyadecode.cli.reproduction_table import reproduction_table

    if out and not published_only:
        raise InputError("--out belongs to --published-only. A refit is saved in its study.")
    chosen = split_commas(experiment) if experiment else None
    result = dyadecode.reproduce(study, experiment=chosen, published_only=published_only, **options)
    # The published values must not replace a saved refit.
    saved_in = None if published_only else study
    publish(result, saved_in, as_json=as_json, table=reproduction_table(result))
    if published_only:
        _write_explorer(result, study, out)


def _write_explorer(result: "Result", study: Path | None, out: Path | None) -> None:
    from dyadecode.report.page import write_published_page
    from dyadecode.study.study import open_study

    folder = (study and open_study(study).derivatives) or Path("derivatives", "dyadecode")
    path = out or folder
    if path.suffix.lower() not in (".html", ".htm"):
        path /= "published.html"
    logger.info("Saved %s", write_published_page(result, path))


@analysis_command
def compare(
    study: StudyPath,
    behaviour: Annotated[
        list[str] | None,
        typer.Option(
            "--behaviour",
            "--behavior",
            metavar="COLUMN",
            help="A trial column for the behaviour-only model. Repeat it, or list with commas.",
            show_default="rt, reaction_time and duration, where they exist",
        ),
    ] = None,
    **options: Any,
) -> "Result":
    """Compare the deceiver's brain, the observer's and both with behaviour, eyes and muscles."""
    columns = split_commas(behaviour) if behaviour else None
    return dyadecode.compare(study, behaviour=columns, **options)
