"""From a whole feature table to the trials and columns that one analysis uses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_bool_dtype, is_numeric_dtype
from scipy.special import ndtri

from dyadecode.evaluate.data import Data, Values
from dyadecode.evaluate.result import Exclusion
from dyadecode.evaluate.strata import STRATUM, has_pair, with_strata
from dyadecode.runtime.errors import DesignError, InputError, suggest
from dyadecode.study.people import with_distinct_people
from dyadecode.study.selection import select_trials

_MOST_LEVELS_OF_A_CODE = 12


@dataclass(frozen=True)
class Selection:
    """Trials with their strata, the numeric columns to regress out, and what was left out."""

    data: Data
    covariates: tuple[str, ...]
    excluded: list[Exclusion]

    def covariates_apart_from(self, names: Sequence[str]) -> tuple[str, ...]:
        """Return the covariates that do not stand for these trial columns."""
        return tuple(each for each in self.covariates if each[1:].rpartition("#")[0] not in names)


def select(
    data: Data,
    roles: Sequence[str],
    where: Mapping[str, list[str]],
    adjust: Sequence[str],
    *,
    by: Sequence[str] = (),
    all_tasks: bool = False,
) -> Selection:
    """Keep the columns of `roles`, and the trials that meet `where` and can be compared."""
    trials = data.trials
    adjust = find_columns(trials, adjust, by)
    kept = select_trials(trials, where)
    if "task" in trials and not all_tasks:
        kept = kept & _is_deception(trials["task"])

    excluded: list[Exclusion] = []
    for reason, lacking in _gaps(data, roles, [*adjust, *by]).items():
        excluded += _by_dyad(trials, kept & lacking, reason)
        kept = kept & ~lacking
    if not kept.any():
        reasons = "; ".join(dict.fromkeys(entry["reason"] for entry in excluded))
        raise DesignError(f"No trial is left: {reasons or 'none is of the deception task'}.")

    numeric = [name for name in adjust if _is_number(trials[name])]
    groups = (*by, *(name for name in adjust if name not in numeric))
    data = Data(with_distinct_people(trials), data.features, data.columns)
    data = with_strata(data.select(rows=kept, columns=data.columns["role"].isin(roles)), groups)
    dyads = data.codes("dyad")
    paired = (np.bincount(dyads, has_pair(data.codes(STRATUM), data.labels)) > 0)[dyads]
    reason = f"no deceiver has both a lie and a truth{_with_same(groups)}"
    if not paired.any():
        raise DesignError(f"Nothing can be compared: {reason}.")
    for dyad in data.trials["dyad"][~paired].unique():
        excluded.append({"what": f"dyad {dyad}", "reason": reason})
    data = data.select(rows=paired)
    covariates = {
        f"_{name}#{number}": curve
        for name in numeric
        for number, curve in enumerate(_curves(data.trials[name]))
    }
    return Selection(data.assign(**covariates), tuple(covariates), excluded)


def find_columns(trials: pd.DataFrame, adjust: Sequence[str], by: Sequence[str]) -> list[str]:
    """Return `adjust` as the trials spell it. Refuse trials that lack one of these columns."""
    adjust = [_column(trials, name) for name in adjust]
    for name in by:
        if name not in trials:
            raise DesignError(f"This analysis needs a {name} column, and the trials have none.")
    return adjust


def _curves(column: pd.Series) -> list[Values]:
    """Return the terms that stand for a numeric column. A line alone would leave a remnant."""
    values = column.to_numpy(float)
    if len(levels := np.unique(values)) <= _MOST_LEVELS_OF_A_CODE:
        return [(values == level).astype(float) for level in levels[1:]]
    normal = ndtri(column.rank().to_numpy(float) / (len(values) + 1))
    return [values, normal, normal**2, normal**3]


def _column(trials: pd.DataFrame, name: str) -> str:
    if name == "label":
        raise InputError("adjust: the label is what is decoded, and cannot be controlled for.")
    found = [column for column in trials if column.casefold() == name.casefold()]
    if name not in trials and len(found) != 1:
        raise InputError(f"adjust: the trials have no column {name!r}. {suggest(name, trials)}")
    return name if name in trials else str(found[0])


def _is_deception(task: pd.Series) -> NDArray[np.bool_]:
    return np.asarray(task.str.casefold().isin(["deception"]), dtype=bool)


def _is_number(column: pd.Series) -> bool:
    return bool(is_numeric_dtype(column) and not is_bool_dtype(column))


def _gaps(data: Data, roles: Sequence[str], needed: Sequence[str]) -> dict[str, NDArray[np.bool_]]:
    """Mark, by reason, the trials that lack a role's features or a column's value."""
    gaps = {}
    for role in roles:
        own = np.flatnonzero(data.columns["role"] == role)
        if not len(own):
            present = " and ".join(data.columns["role"].unique())
            raise DesignError(
                f"The study has no {role} features, only {present} ones. Choose another --brain."
            )
        gaps[f"no {role} features"] = np.isnan(data.select(columns=own[:1]).X[:, 0])
    for name in needed:
        column = data.trials[name]
        if _is_number(column):
            gaps[f"{name} is missing"] = ~np.isfinite(column.to_numpy(float, na_value=np.nan))
        else:
            gaps[f"{name} is missing"] = np.asarray(column.isna() | column.isin([""]))
    return gaps


def _by_dyad(trials: pd.DataFrame, lost: NDArray[np.bool_], reason: str) -> list[Exclusion]:
    return [
        {
            "what": f"dyad {dyad}: {len(labels)} of its trials ({labels.sum()} lie, "
            f"{len(labels) - labels.sum()} truth)",
            "reason": reason,
        }
        for dyad, labels in trials[lost].groupby("dyad", sort=False)["label"]
    ]


def _with_same(columns: Sequence[str]) -> str:
    return f" with the same {' and '.join(columns)}" if columns else ""
