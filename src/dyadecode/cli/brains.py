"""The command that measures the link between two brains."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import dyadecode
from dyadecode.cli.options import StudyPath, analysis_command, split_commas

if TYPE_CHECKING:
    from dyadecode.evaluate.result import Result


@analysis_command
def synchrony(
    study: StudyPath,
    pairs: Annotated[
        str,
        typer.Option(help="matched sites, all, or deceiver:observer channels as in Fz:Pz,C3:C4."),
    ] = "matched",
    bands: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="theta, alpha, beta or gamma.", show_default="all"),
    ] = None,
    measures: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES",
            help="plv, coherence, imaginary_coherence, circular_correlation or "
            "envelope_correlation.",
            show_default="all",
        ),
    ] = None,
    **options: Any,
) -> "Result":
    """Two brains: does their synchrony differ for lies, and does it beat surrogates?"""
    for name, words in (("bands", bands), ("measures", measures)):
        if words:
            options[name] = split_commas(words)
    listed = [tuple(map(str.strip, pair.split(":"))) for pair in split_commas([pairs])]
    options["pairs"] = listed if ":" in pairs else pairs
    return dyadecode.synchrony(study, **options)
