"""Commands that ask when and where the trace is."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

import dyadecode
from dyadecode.cli.options import Split, StudyPath, analysis_command, split_commas

if TYPE_CHECKING:
    from rich.table import Table

    from dyadecode.evaluate.result import Result


def _table(result: "Result") -> "Table":
    from dyadecode.cli.localise_tables import importance_table, timecourse_table

    return (timecourse_table if result.analysis == "timecourse" else importance_table)(result)


@partial(analysis_command, table=_table)
def timecourse(
    study: StudyPath,
    split: Split = "dyad",
    answer: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="START END",
            help="When answers are given, in seconds from the time that epochs are locked to.",
            show_default="from the response columns",
        ),
    ] = None,
    tmin: Annotated[
        float | None, typer.Option(help="For a feature table, when window 0 starts, in seconds.")
    ] = None,
    channels: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="Whose waveforms to draw.", show_default="Fz,Cz,Pz"),
    ] = None,
    **options: Any,
) -> "Result":
    """When is the trace there? A held-out AUROC for each window, and the best interval."""
    names = split_commas(channels or [])
    return dyadecode.timecourse(
        study, split=split, answer=answer, tmin=tmin, channels=names, **options
    )


@partial(analysis_command, table=_table)
def importance(study: StudyPath, split: Split = "dyad", **options: Any) -> "Result":
    """Where is the trace? Each feature, band, channel and region, alone and left out."""
    return dyadecode.importance(study, split=split, **options)
