"""Read tables as people save them: CSV or TSV from any locale, workbooks and Parquet."""

import csv
import os
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from dyadecode.runtime.errors import InputError, suggest
from dyadecode.study.cells import as_text, cell_text
from dyadecode.study.columns import RECORDING_COLUMNS, TRIAL_COLUMNS, standard_name
from dyadecode.study.problems import at, quoted

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".parquet")
MAX_BYTES = 200_000_000
MAX_ROWS = 1_000_000
MAX_CELLS = 20_000_000

_KNOWN = frozenset({*TRIAL_COLUMNS, *RECORDING_COLUMNS})
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30
_LONGEST_LINE = 50_000_000


@dataclass(frozen=True)
class Header:
    """Where a table starts, and its column names ('' for a column without one)."""

    names: list[str]
    row: int
    delimiter: str = ","
    sheet: str | None = None

    @property
    def decimal(self) -> str | None:
        """Spreadsheets separate by semicolons where the comma is the decimal mark."""
        return "," if self.delimiter == ";" else None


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
    check_table(path, MAX_BYTES)
    if path.suffix.lower() == ".parquet":
        with open_parquet(path) as file:
            check_shape(path.name, file.metadata.num_rows, file.metadata.num_columns, MAX_CELLS)
            frame = from_frame(file.read().to_pandas(), path.name)
        return pd.DataFrame({name: as_text(frame[name]) for name in frame}, index=frame.index)
    header = find_header(path, expect)
    rows = dict(read_rows(path, header, MAX_CELLS))
    frame = pd.DataFrame(list(rows.values()), index=list(rows), columns=header.names, dtype=str)
    frame = frame[[name for name in header.names if name]]
    frame.attrs["decimal"] = header.decimal
    return frame


def resolve_path(named: str | Path, folder: Path) -> Path:
    """Resolve a path that a file in `folder` names. Windows separators work everywhere."""
    path = folder / os.path.expanduser(str(named).replace("\\", "/"))  # noqa: PTH111 (never raises)
    # The last part stays: annexed files are links, and their companions lie beside the link.
    return path.resolve() if path.name == ".." else path.parent.resolve() / path.name


def require_columns(names: Iterable[str], required: Iterable[str], source: str) -> None:
    """Refuse a table that lacks some columns."""
    names = list(names)
    others = [name for name in names if name not in _KNOWN][:200]
    if missing := [name for name in required if name not in names]:
        advice = suggest(missing[0], others)
        hint = advice.replace("Did you mean", " Is it") if advice.endswith("?") else ""
        raise InputError(
            f"{source} lacks the column{'s' * (len(missing) > 1)} {quoted(missing)}.{hint} "
            f"It has: {quoted(names, 12)}."
        )


def from_frame(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    """Give a DataFrame standard column names, and number its rows from 1."""
    levels = [name for name in frame.index.names if name in _KNOWN and name not in frame]
    frame = frame.reset_index(level=levels) if levels else frame
    frame = frame.set_axis(column_names(frame.columns, source), axis=1)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def column_names(cells: Iterable[Any], source: str) -> list[str]:
    """Tidy a header, and refuse a name that it holds twice."""
    names = pd.Index([standard_name(cell_text(cell)) for cell in cells], dtype=object)
    if len(twice := names[names.duplicated() & (names != "")]):
        raise InputError(f"{source} has the column {quoted(twice)} twice. Rename or remove one.")
    return list(names)


def check_table(path: Path, max_bytes: int | None = None) -> None:
    """Refuse a file that is absent, too large or of another kind."""
    if not path.is_file():
        raise InputError(f"The table {path} does not exist.")
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(f"{path.name}: save the table as one of {', '.join(TABLE_SUFFIXES)}.")
    if max_bytes and path.stat().st_size > max_bytes:
        raise InputError(f"{path.name} is larger than a table's limit of {max_bytes:,} bytes.")


def check_shape(source: str, rows: int, columns: int, max_cells: int) -> None:
    """Refuse a table past the limits."""
    if rows > MAX_ROWS:
        raise InputError(f"{source} has more than the limit of {MAX_ROWS:,} rows.")
    if rows * columns > max_cells:
        raise InputError(f"{source} has more than the limit of {max_cells:,} cells.")


def find_header(path: Path, expect: Collection[str] = _KNOWN) -> Header:
    """Find the row, delimiter and sheet that show the most expected names, else the most cells."""
    best: tuple[tuple[int, int], list[str], int, str, str | None] | None = None
    for delimiter, sheet, row, cells in _opening_rows(path):
        known = len({cell.casefold() for cell in cells}.intersection(expect))
        score = (known, 0) if known > 1 else (0, sum(map(bool, cells)))
        if any(cells) and (best is None or score > best[0]):
            best = score, cells, row, delimiter, sheet
        if known > 2 and sheet is None:
            break
    if best is None:
        raise InputError(f"{path.name} is empty.")
    return Header(column_names(best[1], path.name), *best[2:])


def read_rows(path: Path, header: Header, max_cells: int) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and cells of each row under the header. Blank rows are skipped."""
    width = len(header.names)
    with closing(_rows(path, header.delimiter, header.sheet)) as rows:
        for number, cells in islice(enumerate(rows, 1), header.row, None):
            check_shape(path.name, number - header.row, width, max_cells)
            if not any(cells) or _is_aside(cells, header):
                continue
            if any(cells[width:]) and header.sheet is None:
                raise InputError(
                    f"{at(path.name, [number])} has {len(cells)} cells, and the header {width}. "
                    f"Put quotes around cells that hold {header.delimiter!r}."
                )
            yield number, cells[:width] + [""] * (width - len(cells))


@contextmanager
def open_parquet(path: Path) -> Iterator[Any]:
    """Open a Parquet file, which may be as wide as a brain has voxels."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path, thrift_string_size_limit=2**30) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path.name} cannot be read as Parquet: {error}") from None


def _is_aside(cells: list[str], header: Header) -> bool:
    """A comment, or the header again where files were joined."""
    if cells[0].startswith("#") and not any(cells[1:]):
        return True
    return all(
        standard_name(cell.lstrip("\ufeff")) == name
        for cell, name in zip(cells, header.names, strict=False)
    ) and len(cells) >= len(header.names)


def _opening_rows(path: Path) -> Iterator[tuple[str, str | None, int, list[str]]]:
    if path.suffix.lower() == ".xlsx":
        with _workbook(path) as book:
            for sheet in book.worksheets:
                for row, cells in enumerate(islice(_sheet_rows(sheet), _HEADER_WITHIN), 1):
                    yield ",", sheet.title, row, cells
        return
    for row, line in enumerate(islice(_lines(path), _HEADER_WITHIN), 1):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True)[:2]:
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error:
                continue
            yield delimiter, None, row, [cell.strip() for cell in cells]


def _rows(path: Path, delimiter: str, sheet: str | None) -> Any:
    if sheet is not None:
        with _workbook(path) as book:
            yield from _sheet_rows(book[sheet])
        return
    reader = csv.reader(_lines(path), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(
            f"{at(path.name, [reader.line_num])} cannot be read ({error}). Is a quote left open?"
        ) from None


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            yield from iter(lambda: stream.readline(_LONGEST_LINE), "")
    except UnicodeDecodeError:
        raise InputError(
            f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx."
        ) from None


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(
                    f"{path.name} unpacks to more than a workbook's limit of {MAX_BYTES:,} bytes. "
                    "Save the table as CSV or Parquet."
                )
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = load_workbook(path, read_only=True, data_only=True)
        with closing(book):
            yield book
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, TypeError) as error:
        raise InputError(f"{path.name} cannot be read as a workbook: {error}.") from None


def _sheet_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table short
    for cells in sheet.iter_rows(values_only=True):
        yield [cell_text(cell) for cell in cells]
