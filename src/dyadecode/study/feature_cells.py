"""A feature table's cells, from any source: its trial columns, and its features as one matrix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from dyadecode.evaluate.data import Matrix
from dyadecode.runtime.errors import InputError
from dyadecode.study import tables
from dyadecode.study.cells import as_float32, as_numbers
from dyadecode.study.columns import is_feature
from dyadecode.study.manifest import Manifest
from dyadecode.study.matrix import pieces
from dyadecode.study.problems import Problems, quoted
from dyadecode.study.renaming import expected_names
from dyadecode.study.rows import Header, find_header


@dataclass(frozen=True, eq=False)
class Cells:
    """A table's trial columns as they came, and its features as numbers in a new matrix."""

    trials: pd.DataFrame
    X: Matrix
    names: list[str]


def read_cells(
    source: Path | pd.DataFrame, name: str, manifest: Manifest, problems: Problems
) -> Cells:
    """Read a table in its own order. Only the first feature that is no number joins `problems`."""
    if not isinstance(source, Path):
        frame = tables.from_frame(source, name)
        return _by_column(list(frame), lambda names: frame[names], name, problems)
    tables.FEATURE_LIMITS.check_file(source)
    if not tables.is_parquet(source):
        return _by_row(source, find_header(source, expected_names(manifest)), problems)
    with tables.open_parquet(source, tables.FEATURE_LIMITS) as file:
        tables.require_table_memory(source, file.n_rows * len(file.names))
        return _by_column(file.names, file.read, name, problems)


def _feature_names(names: Sequence[str], source: str) -> list[str]:
    if features := [name for name in names if is_feature(name)]:
        return features
    raise InputError(
        f"{source} has no feature: no column's name starts with x_. It has {quoted(names, 12)}. "
        "If it lists trials or recordings, name the study's manifest instead, or write one with "
        "dyadecode init."
    )


def _by_column(
    header: list[str], read: Callable[[list[str]], pd.DataFrame], source: str, problems: Problems
) -> Cells:
    names = _feature_names(header, source)
    trials = read([name for name in header if not is_feature(name)])
    X = np.empty((len(trials), len(names)), np.float32)
    for piece in pieces(len(names), len(trials)):
        if not problems:
            X[:, piece] = _numbers(read(names[piece]), source, problems)
    return Cells(trials, X, names)


def _numbers(features: pd.DataFrame, source: str, problems: Problems) -> Matrix:
    """Convert columns of any type."""
    decimal = features.attrs.get("decimal")
    numeric = np.array([is_numeric_dtype(dtype) for dtype in features.dtypes])
    with np.errstate(over="ignore"):
        if numeric.all():
            return np.asarray(features.to_numpy(np.float32, na_value=np.nan))
        X = np.zeros(features.shape, np.float32)
        X[:, numeric] = features.loc[:, numeric].to_numpy(np.float32, na_value=np.nan)
        with problems.collect():
            for column in np.flatnonzero(~numeric):
                X[:, column] = as_numbers(features.iloc[:, column], source, decimal=decimal)
    return X


def _by_row(path: Path, header: Header, problems: Problems) -> Cells:
    names = _feature_names(header.names, path.name)
    features = [position for position, name in enumerate(header.names) if is_feature(name)]
    others = [
        position for position, name in enumerate(header.names) if name and not is_feature(name)
    ]
    blocks: list[tables.Block] = []
    values = bytearray()  # grows in place, where joining arrays would hold the table twice
    for block in tables.read_blocks(path, header, tables.FEATURE_LIMITS):
        if not blocks and header.delimiter:
            tables.require_table_memory(path, block.cells_per_byte * path.stat().st_size)
        blocks.append(block.narrowed(others))
        if not problems:
            numbers = _convert(block.narrowed(features), names, header, path.name, problems)
            values += numbers.tobytes()
    trials = tables.text_frame(blocks, [header.names[position] for position in others], header)
    return Cells(trials, np.frombuffer(values, np.float32).reshape(-1, len(names)), names)


def _convert(
    block: tables.Block, names: list[str], header: Header, source: str, problems: Problems
) -> Matrix:
    values = as_float32(block.cells, header.delimiter)
    if values is None:
        return _numbers(tables.text_frame([block], names, header), source, problems)
    return values
