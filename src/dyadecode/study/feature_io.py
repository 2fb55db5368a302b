"""Feature tables: from files and DataFrames to `Data`, and back."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dyadecode.evaluate.data import ABSENT, Data, Matrix
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import atomic_path, file_hash
from dyadecode.study import tables
from dyadecode.study.columns import column_order, describe_columns
from dyadecode.study.exclusions import label_exclusions, trial_exclusions
from dyadecode.study.feature_cells import read_cells
from dyadecode.study.feature_checks import copied_rows, find_gaps
from dyadecode.study.feature_csv import write_csv
from dyadecode.study.feature_table import FeatureTable
from dyadecode.study.manifest import Manifest
from dyadecode.study.matrix import rearrange
from dyadecode.study.order import order_notes
from dyadecode.study.problems import Problems
from dyadecode.study.renaming import with_standard_columns
from dyadecode.study.trials import prepare_trials

# Counted in rows, not cells: every group adds an entry for each column to the file's footer.
_ROWS_PER_GROUP = 8192


def make_data(
    trials: pd.DataFrame, X: Any, names: Sequence[str], *, overwrite: bool = False
) -> Data:
    """Put trials and their features in canonical order and types.

    X is copied at most once. With `overwrite`, a float32 matrix is sorted where it lies.
    """
    trials = prepare_trials(trials.reset_index(drop=True))
    rows, order = trials.index.to_numpy(), column_order(list(names))
    in_order = np.array_equal(rows, range(len(X))) and order == list(range(len(order)))
    convert = np.asarray if overwrite or in_order else np.array
    X = convert(X, dtype=np.float32, order="C")
    return _arranged(trials, X, rows, describe_columns(names), order)


def read_feature_table(
    source: Path | pd.DataFrame, manifest: Manifest | None = None
) -> FeatureTable:
    """Read and validate a feature table. Columns and trials without values are left out."""
    manifest, problems = manifest or Manifest(), Problems()
    name = source.name if isinstance(source, Path) else "The table"
    cells = read_cells(source, name, manifest, problems)
    with problems.collect():
        listed = with_standard_columns(cells.trials, manifest, name)
        trials = prepare_trials(listed, name, labels=manifest.labels)
    problems.raise_any()
    rows = cells.trials.index.get_indexer(trials.index)
    columns = describe_columns(cells.names)
    gaps = find_gaps(cells.X, columns, cells.trials.index, name)
    labelled = trials["label"].to_numpy() != ABSENT
    kept = labelled & ~gaps.rows[rows]
    if not kept.any():
        raise InputError(f"{name} has no trial with both a label and features.")
    order = [column for column in column_order(cells.names) if not gaps.columns[column]]
    data = _arranged(trials[kept], cells.X, rows[kept], columns, order)
    Problems(copied_rows(data.X, trials.index[kept], name)).raise_any()
    lost = trial_exclusions(trials[labelled & ~kept], "some of its features are missing")
    return FeatureTable(
        data,
        excluded=[*gaps.excluded, *label_exclusions(trials), *lost],
        notes=[*gaps.notes, *order_notes(trials)],
        input_hashes={name: file_hash(source)} if isinstance(source, Path) else {},
        recounted=("trial" not in listed or "trial_as_listed" in trials) and _uneven(trials),
    )


def _uneven(trials: pd.DataFrame) -> bool:
    """Tell whether dyads differ in the length of their sessions."""
    sizes = trials.groupby(["dyad", "session"], sort=False).size()
    return bool(sizes.groupby(level=0).agg(tuple).nunique() > 1)


def to_frame(table: FeatureTable, *, copy: bool = True) -> pd.DataFrame:
    """Return the table as users see it, with labels as words. Without `copy`, they share X."""
    data = table.data
    trials = data.trials.assign(label=np.where(data.labels == 1, "lie", "truth"))
    features = pd.DataFrame(data.X, columns=list(data.columns["name"]), copy=copy)
    return pd.concat([trials, features], axis=1)


def write_feature_table(table: FeatureTable, path: Path) -> None:
    """Write CSV or Parquet, by suffix."""
    frame, data = to_frame(table, copy=False), table.data
    with atomic_path(path) as scratch:
        if tables.is_parquet(path):
            _write_parquet(frame, len(data.trials.columns), scratch)
        else:
            write_csv(frame[data.trials.columns], data.X, data.columns["name"], scratch)


def _write_parquet(frame: pd.DataFrame, n_trial_columns: int, path: Path) -> None:
    """Write a group of rows at a time, since Arrow copies what it is given into columns."""
    import pyarrow.parquet as pq

    schema = pa.Schema.from_pandas(frame, preserve_index=False)
    trials = pa.Table.from_pandas(frame.iloc[:, :n_trial_columns], preserve_index=False)
    X = frame.iloc[:, n_trial_columns:].to_numpy()
    # Features hardly repeat, so a dictionary of their values only adds time and bytes.
    with pq.ParquetWriter(path, schema, use_dictionary=trials.column_names) as writer:
        for start in range(0, len(frame), _ROWS_PER_GROUP):
            rows = slice(start, start + _ROWS_PER_GROUP)
            features = (pa.array(column, from_pandas=True) for column in X[rows].T)
            writer.write_table(pa.table([*trials[rows].columns, *features], schema=schema))


def _arranged(
    trials: pd.DataFrame, X: Matrix, rows: Any, columns: pd.DataFrame, order: list[int]
) -> Data:
    return Data(
        trials.reset_index(drop=True),
        rearrange(X, rows, order),
        columns.iloc[order].reset_index(drop=True),
    )
