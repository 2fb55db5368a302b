"""Pick rows by the values of their columns, as `where` and `exclude` do."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from dyadecode.runtime.errors import InputError, suggest
from dyadecode.study.cells import cell_text
from dyadecode.study.columns import standard_name
from dyadecode.study.order import natural_key
from dyadecode.study.problems import Problems, quoted


def select_trials(trials: pd.DataFrame, where: Mapping[str, Any]) -> NDArray[np.bool_]:
    """Mark the trials that meet every condition. A value that no trial has is an error."""
    problems = Problems()
    kept = np.ones(len(trials), dtype=bool)
    for name, wanted in where.items():
        with problems.collect():
            kept &= _select(trials, standard_name(name), wanted)
    problems.raise_any()
    if not kept.any():
        raise InputError(f"where: no trial meets all of {dict(where)}.")
    return kept


def matches(column: pd.Series, values: list[str]) -> NDArray[np.bool_]:
    """Mark the cells that equal one of `values`: text in any case, and numbers as numbers."""
    wanted: Any = values
    if column.name == "label":
        wanted = [{"lie": 1, "truth": 0, "1": 1, "0": 0}.get(text.casefold()) for text in values]
    elif is_bool_dtype(column):
        wanted = [{"true": True, "false": False}.get(text.casefold()) for text in values]
    elif is_numeric_dtype(column):
        wanted = pd.to_numeric(pd.Series(values), errors="coerce").dropna()
    else:
        codes, texts = pd.factorize(column)
        folded = {text.casefold() for text in values}
        return np.isin(codes, np.flatnonzero([str(text).casefold() in folded for text in texts]))
    return np.asarray(column.isin(wanted), dtype=bool)


def _select(trials: pd.DataFrame, name: str, wanted: Any) -> NDArray[np.bool_]:
    if name not in trials:
        raise InputError(f"where: the trials have no column {name!r}. {suggest(name, trials)}")
    column = trials[name]
    values = list(map(cell_text, wanted if pd.api.types.is_list_like(wanted) else [wanted]))
    distinct = column.dropna().drop_duplicates()
    if absent := [value for value in values if not matches(distinct, [value]).any()]:
        present = sorted(map(cell_text, distinct), key=natural_key)
        raise InputError(
            f"where: no trial has {name} {quoted(absent)}. The values are {quoted(present, 12)}."
        )
    return matches(column, values)
