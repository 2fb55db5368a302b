"""The rows of a text file or workbook, and the header among them."""

import csv
import math
import warnings
import zipfile
import zlib
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from dyadecode.runtime.errors import InputError
from dyadecode.study.cells import cell_text
from dyadecode.study.columns import standard_name
from dyadecode.study.problems import at, quoted

SEPARATOR = "\x1f"
"""Joins a row's cells. One string a row is several times faster to handle than one a cell."""

MAX_LINE = 50_000_000
MAX_WORKBOOK_BYTES = 200_000_000

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30
_WIDER_THAN_ANY_TITLE = 200
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@dataclass(frozen=True)
class Header:
    """Where a table starts, and its column names ('' for a column without one)."""

    names: list[str]
    row: int
    delimiter: str | None = None
    sheet: str | None = None


def find_header(path: Path, expect: Collection[str]) -> Header:
    """Find the row, delimiter and sheet that show the most expected names, else the most words."""
    found = []
    for row in _opening_rows(path):
        names = [name.strip() for name in row.names]
        known = len({name.casefold() for name in names}.intersection(expect))
        if any(names):
            found.append(((known, 0) if known > 1 else (0, _count_words(names)), row))
        if known > 2 and len(names) > _WIDER_THAN_ANY_TITLE:
            break
    if not found:
        raise InputError(f"{path.name} is empty.")
    score, best = max(found, key=lambda pair: pair[0])
    alike = {row.sheet: None for other, row in found if other[0] >= max(3, score[0])}
    if len(alike) > 1:
        raise InputError(
            f"{path.name} holds such a table on several sheets: {quoted(alike)}. Put all its rows "
            "on one sheet, and hide or delete the others."
        )
    return Header(column_names(best.names, path.name), best.row, best.delimiter, best.sheet)


def column_names(cells: Iterable[Any], source: str) -> list[str]:
    """Tidy a header, and refuse a name that it holds twice."""
    names = pd.Index([standard_name(cell_text(cell)) for cell in cells], dtype=object)
    if len(twice := names[names.duplicated() & (names != "")]):
        raise InputError(f"{source} has the column {quoted(twice)} twice. Rename or remove one.")
    return list(names)


def read_rows(path: Path, header: Header) -> Generator[tuple[int, str], None, None]:
    """Yield the number of each row under the header, and as many cells as the header has.

    Blank rows, comments and repeats of the header are skipped.
    """
    width = len(header.names)
    with closing(_rows(path, header)) as rows:
        for number, row in enumerate(rows, header.row + 1):
            if _is_aside(row, header):
                continue
            if (n_cells := row.count(SEPARATOR) + 1) > width:
                row, *beyond = row.rsplit(SEPARATOR, n_cells - width)
                if header.delimiter and "".join(beyond).strip():
                    raise InputError(
                        f"{at(path.name, [number])} has {n_cells} cells, and the header {width}. "
                        f"Put quotes around cells that hold {header.delimiter!r}."
                    )
            yield number, row + SEPARATOR * (width - n_cells)


def _count_words(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip("+-.,eE0123456789"))


def _is_aside(row: str, header: Header) -> bool:
    row = row.rstrip()  # the separator counts as white space
    if not row or (row.startswith("#") and (SEPARATOR not in row or row[1] in " #")):
        return True
    cells = row.split(SEPARATOR, 3)[:3]
    names = header.names[:3]
    return sum(map(bool, names)) > 1 and [standard_name(cell) for cell in cells] == names


def _opening_rows(path: Path) -> Iterator[Header]:
    if path.suffix.lower() == ".xlsx":
        with _workbook(path) as book:
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    for row, cells in enumerate(islice(_sheet_rows(sheet), _HEADER_WITHIN), 1):
                        yield Header(cells, row, sheet=sheet.title)
        return
    with closing(_lines(path)) as lines:
        for row, line in enumerate(islice(lines, _HEADER_WITHIN), 1):
            for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True)[:2]:
                try:
                    cells = _split([line.lstrip("#")], delimiter)
                except csv.Error:
                    continue
                yield Header(cells, row, delimiter)


def _rows(path: Path, header: Header) -> Generator[str, None, None]:
    if header.delimiter is None:
        with _workbook(path) as book:
            yield from map(
                SEPARATOR.join, islice(_sheet_rows(book[header.sheet]), header.row, None)
            )
        return
    with closing(_lines(path)) as lines:
        for number, line in enumerate(islice(lines, header.row, None), header.row + 1):
            if '"' not in line or line.startswith("# "):
                yield line.rstrip("\r\n").replace(header.delimiter, SEPARATOR)
                continue
            try:
                yield SEPARATOR.join(_quoted_row(line, lines, header.delimiter))
            except csv.Error:
                raise InputError(
                    f"{at(path.name, [number])} opens a quote that it does not close. "
                    "Close or remove it."
                ) from None


def _quoted_row(line: str, following: Iterator[str], delimiter: str) -> list[str]:
    taken = [line]

    def lines() -> Iterator[str]:
        yield line
        for further in following:
            taken.append(further)
            yield further

    cells = _split(lines(), delimiter)
    # A stray quote would otherwise swallow the rows after it, unnoticed.
    return cells if len(taken) == 1 else _split(taken, delimiter, strict=True)


def _split(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> list[str]:
    return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict))


def _lines(path: Path) -> Generator[str, None, None]:
    from charset_normalizer import from_bytes

    with path.open("rb") as stream:
        opening = stream.read(1_000_000) + stream.readline(MAX_LINE)
    # The library ranks by likeness to prose, which a table is not. Valid UTF-8 is no accident.
    matches = from_bytes(opening, cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda each: each.encoding != "utf_8", default=None)
    try:
        with path.open(encoding=match.encoding if match else "utf-8", newline="") as text:
            while line := text.readline(MAX_LINE):
                if len(line) == MAX_LINE:
                    raise InputError(
                        f"{path.name} has a line longer than the limit of {MAX_LINE:,} characters."
                    )
                yield line.lstrip("\ufeff").replace(SEPARATOR, " ")
    except UnicodeError:
        raise InputError(
            f"{path.name} cannot be read as text. Save it as 'CSV UTF-8' or as .xlsx."
        ) from None


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(
                    f"{path.name} unpacks to more than a workbook's limit of "
                    f"{MAX_WORKBOOK_BYTES:,} bytes. Save the table as CSV or Parquet."
                )
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = load_workbook(path, read_only=True, data_only=True)
        with closing(book):
            yield book
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError, TypeError) as error:
        raise InputError(f"{path.name} cannot be read as a workbook: {error}.") from None


def _sheet_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table short
    for cells in sheet.iter_rows(values_only=True):
        yield [cell_text(cell) for cell in cells]
