"""Feature tables: from files and DataFrames to `Data`, and back."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dyadecode.evaluate.data import Data
from dyadecode.runtime.files import atomic_path, file_hash
from dyadecode.study.columns import column_order, describe_columns, is_feature
from dyadecode.study.feature_table import FeatureTable
from dyadecode.study.tables import from_frame, read_table
from dyadecode.study.trials import prepare_trials


def make_data(trials: pd.DataFrame, X: Any, names: Sequence[str]) -> Data:
    """Put trials and their features in canonical order and types. X is copied at most once."""
    trials = prepare_trials(trials.reset_index(drop=True))
    names = list(names)
    rows, columns = trials.index.to_numpy(), column_order(names)
    if (np.diff(rows) < 0).any() or (np.diff(columns) < 0).any():
        X = np.asarray(X)[np.ix_(rows, columns)]
    return Data(
        trials.reset_index(drop=True),
        np.ascontiguousarray(X, dtype=np.float32),
        describe_columns(names[column] for column in columns),
    )


def read_feature_table(
    source: Path | pd.DataFrame, *, labels: Mapping[str, str] | None = None
) -> FeatureTable:
    """Read a feature table."""
    in_memory = isinstance(source, pd.DataFrame)
    frame = from_frame(source, "The table") if in_memory else read_table(source)
    names = [name for name in frame if is_feature(name)]
    X = frame[names].replace("", "nan").astype(np.float32).to_numpy()
    hashes = {} if in_memory else {source.name: file_hash(source)}
    return FeatureTable(make_data(frame.drop(columns=names), X, names), input_hashes=hashes)


def to_frame(table: FeatureTable) -> pd.DataFrame:
    """Return the table as users see it, with labels as words."""
    data = table.data
    trials = data.trials.assign(label=np.where(data.labels == 1, "lie", "truth"))
    return pd.concat([trials, pd.DataFrame(data.X, columns=list(data.columns["name"]))], axis=1)


def write_feature_table(table: FeatureTable, path: Path) -> None:
    """Write CSV or Parquet, by suffix."""
    with atomic_path(path) as scratch:
        if path.suffix == ".parquet":
            to_frame(table).to_parquet(scratch)
        else:
            to_frame(table).to_csv(scratch, index=False)
