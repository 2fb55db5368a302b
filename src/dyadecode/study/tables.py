"""Read tables as people save them: CSV or TSV from any locale, workbooks and Parquet."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dyadecode.runtime.errors import InputError, suggest
from dyadecode.runtime.memory import require_memory
from dyadecode.study.cells import as_text, decimal_mark
from dyadecode.study.columns import RECORDING_COLUMNS, TRIAL_COLUMNS, standard_name
from dyadecode.study.problems import quoted
from dyadecode.study.rows import SEPARATOR, Header, column_names, find_header, read_rows

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000_000

_KNOWN = frozenset({*TRIAL_COLUMNS, *RECORDING_COLUMNS})
_BLOCK_CELLS = 2**19


@dataclass(frozen=True)
class Limits:
    """The largest file, and the most cells, that one kind of table may have."""

    n_bytes: int
    n_cells: int

    def check_file(self, path: Path) -> None:
        """Refuse a file that is absent, too large or of another kind."""
        if not path.is_file():
            raise InputError(f"The table {path} does not exist.")
        if path.suffix.lower() not in TABLE_SUFFIXES:
            raise InputError(f"{path.name}: save the table as one of {', '.join(TABLE_SUFFIXES)}.")
        if path.stat().st_size > self.n_bytes:
            raise InputError(f"{path.name} is larger than the limit of {self.n_bytes:,} bytes.")

    def check_shape(self, source: str, rows: int, columns: int) -> None:
        """Refuse a table past the limits."""
        for unit, count, most in (
            ("rows", rows, MAX_ROWS),
            ("columns", columns, MAX_COLUMNS),
            ("cells", rows * columns, self.n_cells),
        ):
            if count > most:
                raise InputError(f"{source} has more than the limit of {most:,} {unit}.")


TABLE_LIMITS = Limits(n_bytes=200_000_000, n_cells=20_000_000)
FEATURE_LIMITS = Limits(n_bytes=20_000_000_000, n_cells=1_000_000_000)


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows of a table: their numbers, and their cells as one Arrow array, row after row."""

    rows: list[int]
    cells: Any

    @property
    def cells_per_byte(self) -> float:
        """How densely the file holds cells here, each with its delimiter."""
        return len(self.cells) / (
            int(pc.sum(pc.binary_length(self.cells)).as_py()) + len(self.cells)
        )

    def narrowed(self, columns: Sequence[int]) -> "Block":
        """Keep some columns."""
        starts = np.arange(0, len(self.cells), len(self.cells) // len(self.rows))
        positions = np.add.outer(starts, np.asarray(columns, np.intp)).ravel()
        return Block(self.rows, self.cells.take(positions))


@dataclass(frozen=True, eq=False)
class ParquetTable:
    """An open Parquet file, with its columns' standard names and those that it stores."""

    file: Any
    names: list[str]
    stored: list[str]
    n_rows: int

    def read(self, names: Collection[str]) -> pd.DataFrame:
        """Return some columns, in the file's order, as `from_frame` gives them."""
        wanted, pairs = set(names), zip(self.stored, self.names, strict=True)
        table = self.file.read(list({stored: None for stored, name in pairs if name in wanted}))
        return from_frame(table.to_pandas(ignore_metadata=True), "The table")


def read_table(path: Path, *, expect: Collection[str] = _KNOWN) -> pd.DataFrame:
    """Read a table with every cell as text, and '' where it is empty.

    Parameters
    ----------
    path : Path
        A .csv, .tsv, .txt, .xlsx or .parquet file.
    expect : collection of str
        Column names in lower case, by which the header row and the sheet are recognised.

    Returns
    -------
    DataFrame
        Indexed by row number as a spreadsheet shows it. `cells.as_numbers` reads numeric columns,
        and takes ``attrs["decimal"]``.
    """
    TABLE_LIMITS.check_file(path)
    if is_parquet(path):
        with open_parquet(path, TABLE_LIMITS) as file:
            frame = file.read(file.names)
        return pd.DataFrame({name: as_text(frame[name]) for name in frame}, index=frame.index)
    header = find_header(path, expect)
    named = [position for position, name in enumerate(header.names) if name]
    blocks = [block.narrowed(named) for block in read_blocks(path, header, TABLE_LIMITS)]
    frame = text_frame(blocks, [header.names[position] for position in named], header)
    return frame[(frame != "").any(axis=1)]


def read_names(path: Path, *, expect: Collection[str] = _KNOWN) -> list[str]:
    """Return a table's column names, without reading its rows."""
    FEATURE_LIMITS.check_file(path)
    if is_parquet(path):
        with open_parquet(path, FEATURE_LIMITS) as file:
            return file.names
    return [name for name in find_header(path, expect).names if name]


def read_blocks(path: Path, header: Header, limits: Limits) -> Iterator[Block]:
    """Yield the rows of a text file or workbook, some at a time."""
    width = len(header.names)
    limits.check_shape(path.name, 0, width)
    waiting: dict[int, str] = {}
    for count, (number, row) in enumerate(read_rows(path, header), 1):
        waiting[number] = row
        if len(waiting) * width >= _BLOCK_CELLS or count > MAX_ROWS:
            limits.check_shape(path.name, count, width)
            yield _block(waiting)
            waiting = {}
    if waiting:
        limits.check_shape(path.name, count, width)
        yield _block(waiting)


def text_frame(blocks: Sequence[Block], names: Sequence[str], header: Header) -> pd.DataFrame:
    """Join blocks into a table of text, as `read_table` returns it."""
    rows = [row for block in blocks for row in block.rows]
    cells = pc.utf8_trim_whitespace(pa.chunked_array([b.cells for b in blocks], pa.large_string()))
    cells = cells.combine_chunks()
    starts = np.arange(len(rows)) * len(names)
    columns = {name: cells.take(starts + position) for position, name in enumerate(names)}
    frame = pa.table(columns).to_pandas().set_axis(rows) if names else pd.DataFrame(index=rows)
    frame.attrs["decimal"] = decimal_mark(cells, header.delimiter)
    return frame


def is_parquet(path: Path) -> bool:
    """Whether a table is stored by column, with types."""
    return path.suffix.lower() == ".parquet"


@contextmanager
def open_parquet(path: Path, limits: Limits) -> Iterator[ParquetTable]:
    """Open a Parquet file, which may be as wide as a brain has voxels."""
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, thrift_string_size_limit=2**30) as file:
            n_rows = file.metadata.num_rows
            limits.check_shape(path.name, n_rows, file.metadata.num_columns)
            stored = [n for n in file.schema_arrow.names if not n.startswith("__index_level_")]
            yield ParquetTable(file, column_names(stored, path.name), stored, n_rows)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path.name} cannot be read as Parquet: {error}") from None


def require_table_memory(path: Path, n_cells: float) -> None:
    """Refuse a table that cannot be held as float32."""
    require_memory(4 * n_cells, f"Reading {path.name}", "Keep fewer of its columns or rows.")


def from_frame(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    """Give a DataFrame standard column names, and number its rows from 1."""
    levels = [name for name in frame.index.names if standard_name(name) in _KNOWN]
    levels = [name for name in levels if name not in frame]
    frame = frame.reset_index(level=levels) if levels else frame
    frame = frame.set_axis(column_names(frame.columns, source), axis=1)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def join_tables(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Stack tables, with their rows named as in ``4 of log.csv``."""
    parts = [
        table.set_axis([f"{row} of {name}" for row in table.index])
        for name, table in tables.items()
    ]
    return pd.concat(parts)


def resolve_path(named: str | Path, folder: Path) -> Path:
    """Resolve a path that a file in `folder` names. Windows separators work everywhere."""
    path = folder / os.path.expanduser(str(named).replace("\\", "/"))  # noqa: PTH111 (never raises)
    if "\0" in str(path):
        raise InputError(f"{quoted([named])} is not a path.")
    # The last part stays: annexed files are links, and their companions lie beside the link.
    return path.resolve() if path.name == ".." else path.parent.resolve() / path.name


def require_columns(
    names: Iterable[str], required: Iterable[str], source: str, remedy: str = ""
) -> None:
    """Refuse a table that lacks some columns."""
    names = list(names)
    others = [name for name in names if name not in _KNOWN][:200]
    if missing := [name for name in required if name not in names]:
        advice = suggest(missing[0], others)
        hint = advice.replace("Did you mean", " Is it") if advice.endswith("?") else ""
        raise InputError(
            f"{source} lacks the column{'s' * (len(missing) > 1)} {quoted(missing)}.{hint} "
            f"It has: {quoted(names, 12)}. {remedy.format(missing[0])}".rstrip()
        )


def _block(rows: Mapping[int, str]) -> Block:
    joined = pa.array(rows.values(), pa.large_string())
    return Block(list(rows), pc.split_pattern(joined, SEPARATOR).flatten())
