"""The options that every analysis takes, and their defaults."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, TypedDict, Unpack, cast

from pandas.api.types import is_list_like

from dyadecode.models.registry import model_name
from dyadecode.pipeline.table import ROLES_OF_BRAINS
from dyadecode.runtime.errors import InputError, suggest
from dyadecode.study.cells import cell_text
from dyadecode.study.columns import standard_name
from dyadecode.study.plan import planned_options
from dyadecode.study.study import Study

MOST_PERMUTATIONS = 100_000


class Options(TypedDict, total=False):
    """What every analysis takes by keyword.

    Attributes
    ----------
    permutations : int
        Refits for each null, 200 by default. 0 skips every refit for `p` and `ci`.
    seed : int
    model : str | classifier
        A name that ``--model`` takes, or any scikit-learn classifier.
    brain : "deceiver" | "observer" | "both" | "interbrain"
    where : mapping of column to value or values
        Added to the manifest's conditions; ``"*"`` lifts the one on that column.
    adjust : str | sequence of str
        Trial columns to control for, added to the manifest's.
    jobs, n_jobs : int
        Workers on this machine; every core by default.
    scheduler : str | distributed.Client
        A Dask cluster to use instead.
    """

    permutations: int
    seed: int
    model: Any
    brain: str
    where: Mapping[str, Any] | None
    adjust: str | Sequence[str] | None
    jobs: int | None
    n_jobs: int | None
    scheduler: Any


def resolve_options(study: Study, **options: Unpack[Options]) -> dict[str, Any]:
    """Check the options, and return those that decide the answer, with defaults filled in."""
    for name in options:
        if name not in Options.__annotations__:
            raise TypeError(
                f"There is no option {name!r}. {suggest(name, Options.__annotations__)}"
            )
    options = _with_plan(study, options)
    brain = str(options.get("brain", "deceiver")).strip().lower()
    if brain not in ROLES_OF_BRAINS:
        raise InputError(f"There is no brain {brain!r}. {suggest(brain, ROLES_OF_BRAINS)}")
    adjust = [standard_name(name) for name in _listed(options.get("adjust") or [])]
    return {
        "permutations": _count("permutations", options.get("permutations", 200), MOST_PERMUTATIONS),
        "seed": _count("seed", options.get("seed", 0), 2**32 - 1),
        "model": model_name(chosen_model(study, options)),
        "brain": brain,
        "where": _conditions(study, options.get("where") or {}),
        "adjust": sorted({*study.manifest.adjust, *adjust}),
    }


def chosen_model(study: Study, options: Options) -> Any:
    """Return the model that was asked for, or the modality's default."""
    if (model := _with_plan(study, options).get("model")) is not None:
        return model
    return "tpls" if study.manifest.modality == "fmri" else "logistic"


def _with_plan(study: Study, options: Options) -> Options:
    """Fall back on the options that the study's plan was frozen with."""
    return cast(Options, planned_options(study) | options)


def _count(name: str, value: Any, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 0 <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from 0 to {most:,}, not {value!r}.")
    return int(value)


def _conditions(study: Study, where: Any) -> dict[str, list[str]]:
    if not isinstance(where, Mapping):
        raise InputError(
            f"where maps columns to values, as in {{'condition': 'spontaneous'}}, not {where!r}."
        )
    given = {
        standard_name(name): [cell_text(value) for value in _listed(values)]
        for name, values in where.items()
    }
    merged = study.manifest.where | given
    return {name: sorted(merged[name]) for name in sorted(merged) if merged[name] != ["*"]}


def _listed(value: Any) -> list[Any]:
    return list(value) if is_list_like(value) else [value]
