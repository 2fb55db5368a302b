"""Feature tables: from files and DataFrames to `Data`, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from dyadecode.evaluate.data import ABSENT, Data, Matrix
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import atomic_path, file_hash
from dyadecode.study import tables
from dyadecode.study.cells import as_float32, as_numbers
from dyadecode.study.columns import column_order, describe_columns, is_feature
from dyadecode.study.exclusions import label_exclusions, trial_exclusions
from dyadecode.study.feature_checks import copied_rows, find_gaps
from dyadecode.study.feature_table import FeatureTable
from dyadecode.study.manifest import Manifest
from dyadecode.study.order import order_notes
from dyadecode.study.problems import Problems, quoted
from dyadecode.study.renaming import expected_names, with_standard_columns
from dyadecode.study.rows import Header, find_header
from dyadecode.study.trials import prepare_trials


@dataclass(frozen=True, eq=False)
class _Cells:
    """A table's trial columns as they came, and its features as numbers."""

    trials: pd.DataFrame
    X: Matrix
    names: list[str]


def make_data(trials: pd.DataFrame, X: Any, names: Sequence[str]) -> Data:
    """Put trials and their features in canonical order and types. X is copied at most once."""
    trials = prepare_trials(trials.reset_index(drop=True))
    columns = column_order(list(names))
    return _arranged(trials, X, trials.index.to_numpy(), describe_columns(names), columns)


def read_feature_table(
    source: Path | pd.DataFrame, manifest: Manifest | None = None
) -> FeatureTable:
    """Read and validate a feature table. Columns and trials without values are left out."""
    manifest, problems = manifest or Manifest(), Problems()
    name = source.name if isinstance(source, Path) else "The table"
    cells = _read(source, name, manifest, problems)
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


def to_frame(table: FeatureTable) -> pd.DataFrame:
    """Return the table as users see it, with labels as words."""
    data = table.data
    trials = data.trials.assign(label=np.where(data.labels == 1, "lie", "truth"))
    return pd.concat([trials, pd.DataFrame(data.X, columns=list(data.columns["name"]))], axis=1)


def write_feature_table(table: FeatureTable, path: Path) -> None:
    """Write CSV or Parquet, by suffix."""
    with atomic_path(path) as scratch:
        if tables.is_parquet(path):
            to_frame(table).to_parquet(scratch, index=False)
        else:
            to_frame(table).to_csv(scratch, index=False)


def _arranged(
    trials: pd.DataFrame, X: Any, rows: Any, columns: pd.DataFrame, order: list[int]
) -> Data:
    X = np.asarray(X)
    if not (np.array_equal(rows, range(len(X))) and order == list(range(X.shape[1]))):
        X = X[np.ix_(rows, order)]
    return Data(
        trials.reset_index(drop=True),
        np.ascontiguousarray(X, dtype=np.float32),
        columns.iloc[order].reset_index(drop=True),
    )


def _read(source: Path | pd.DataFrame, name: str, manifest: Manifest, problems: Problems) -> _Cells:
    if not isinstance(source, Path):
        return _split_frame(tables.from_frame(source, name), name, problems)
    tables.FEATURE_LIMITS.check_file(source)
    if tables.is_parquet(source):
        return _split_frame(tables.read_parquet(source, tables.FEATURE_LIMITS), name, problems)
    return _read_text(source, find_header(source, expected_names(manifest)), problems)


def _feature_names(names: Sequence[str], source: str) -> list[str]:
    if features := [name for name in names if is_feature(name)]:
        return features
    raise InputError(
        f"{source} has no feature: no column's name starts with x_. It has {quoted(names, 12)}. "
        "If it lists trials or recordings, name the study's manifest instead, or write one with "
        "dyadecode init."
    )


def _split_frame(frame: pd.DataFrame, source: str, problems: Problems) -> _Cells:
    names = _feature_names(list(frame), source)
    return _Cells(frame.drop(columns=names), _matrix(frame[names], source, problems), names)


def _matrix(features: pd.DataFrame, source: str, problems: Problems) -> Matrix:
    """Convert columns of any type. Only the first cell that is no number is reported."""
    decimal = features.attrs.get("decimal")
    numeric = np.array([is_numeric_dtype(dtype) for dtype in features.dtypes])
    X = np.zeros(features.shape, np.float32)
    with np.errstate(over="ignore"), problems.collect():
        if numeric.all():
            return np.array(features.to_numpy(np.float32, na_value=np.nan), order="C")
        X[:, numeric] = features.loc[:, numeric].to_numpy(np.float32, na_value=np.nan)
        for column in np.flatnonzero(~numeric):
            X[:, column] = as_numbers(features.iloc[:, column], source, decimal=decimal)
    return X


def _read_text(path: Path, header: Header, problems: Problems) -> _Cells:
    names = _feature_names(header.names, path.name)
    features = [position for position, name in enumerate(header.names) if is_feature(name)]
    others = [
        position for position, name in enumerate(header.names) if name and not is_feature(name)
    ]
    blocks: list[tables.Block] = []
    parts = [np.empty((0, len(names)), np.float32)]
    for block in tables.read_blocks(path, header, tables.FEATURE_LIMITS):
        if not blocks and header.delimiter:
            tables.require_table_memory(path, block.cells_per_byte * path.stat().st_size)
        blocks.append(block.narrowed(others))
        if not problems:
            parts.append(_convert(block.narrowed(features), names, header, path.name, problems))
    trials = tables.text_frame(blocks, [header.names[position] for position in others], header)
    return _Cells(trials, np.concatenate(parts), names)


def _convert(
    block: tables.Block, names: list[str], header: Header, source: str, problems: Problems
) -> Matrix:
    values = as_float32(block.cells, header.delimiter)
    if values is None:
        return _matrix(tables.text_frame([block], names, header), source, problems)
    return values.reshape(-1, len(names))
