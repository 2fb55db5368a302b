"""The options that every analysis command shares."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dyadecode.cli.application import ANALYSE, app
from dyadecode.runtime.errors import InputError

if TYPE_CHECKING:
    from rich.table import Table

    from dyadecode.evaluate.result import Result

StudyPath = Annotated[
    Path,
    typer.Argument(
        metavar="STUDY", help="A manifest, a folder with data_manifest.yaml, or a feature table."
    ),
]
Jobs = Annotated[
    int | None, typer.Option(help="Workers on this machine.", show_default="all cores")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler instead.")
]
Split = Annotated[
    str,
    typer.Option(
        help="Hold out each dyad, or each question (which says nothing about new people)."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result alone, as JSON.")]


def _shared_options(
    permutations: Annotated[
        int | None,
        typer.Option(help="Refits for each null; 0 skips p and ci.", show_default="200"),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Seeds every draw.", show_default="0")] = None,
    model: Annotated[
        str | None,
        typer.Option(
            help="logistic, linear-svm, random-forest, xgboost, tpls or mamba-moe.",
            show_default="logistic; tpls for fMRI",
        ),
    ] = None,
    brain: Annotated[
        str | None,
        typer.Option(help="deceiver, observer, both or interbrain.", show_default="deceiver"),
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=VALUE",
            help="Use only these trials. Repeat it, or list values with commas. "
            "COLUMN=* lifts the manifest's condition on that column.",
        ),
    ] = None,
    adjust: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Control for this trial column too. Repeat it, or list columns with commas.",
        ),
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> dict[str, Any]:
    """Return the options that were given, as keywords for the library."""
    options = {
        "permutations": permutations,
        "seed": seed,
        "model": model,
        "brain": brain,
        "where": where and _parse_conditions(where),
        "adjust": adjust and split_commas(adjust),
        "jobs": jobs,
        "scheduler": scheduler,
    }
    return {name: value for name, value in options.items() if value is not None}


def split_commas(words: list[str]) -> list[str]:
    """Flatten an option that may be repeated, or listed with commas."""
    return [part.strip() for word in words for part in word.split(",") if part.strip()]


def _parse_conditions(words: list[str]) -> dict[str, list[str]]:
    conditions: dict[str, list[str]] = {}
    for word in words:
        column = None
        for part in split_commas([word]):
            if "=" in part:
                column, _, part = part.partition("=")
            if not column or column[-1] in "!<>":
                raise InputError(
                    f"--where {word!r} is not COLUMN=VALUE, as in --where condition=spontaneous."
                )
            conditions.setdefault(column.strip(), []).append(part.strip("= "))
    return conditions


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared options. Those that the user set arrive in its ``**options``."""
    shared = inspect.signature(_shared_options).parameters

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        options = _shared_options(**{name: arguments.pop(name) for name in shared})
        command(**arguments, **options)

    return _with_parameters(wrapper, *shared.values())


def analysis_command(
    analyse: Callable[..., "Result"], table: Callable[["Result"], "Table"] | None = None
) -> Callable[..., "Result"]:
    """Register ``analyse(study, ..., **options)`` as a command that prints and saves its result.

    `table` makes what is printed in place of the dyads and parts.
    """

    @wraps(analyse)
    def command(*, as_json: bool, **arguments: Any) -> None:
        from dyadecode.cli.printing import publish

        result = analyse(**arguments)
        publish(result, arguments.get("study"), as_json=as_json, table=table and table(result))

    flag = inspect.Parameter(
        "as_json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Json
    )
    app.command(rich_help_panel=ANALYSE)(with_shared_options(_with_parameters(command, flag)))
    return analyse


def _with_parameters(
    function: Callable[..., None], *added: inspect.Parameter
) -> Callable[..., None]:
    """Extend the signature that Typer reads, in place of its ``**options``."""
    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for parameter in (*inspect.signature(function).parameters.values(), *added)
        if parameter.kind is not parameter.VAR_KEYWORD
    ]
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    function.__dict__["__signature__"] = inspect.Signature(parameters)
    return function
