"""Cells to values: ids stay text, and numbers are read as people write them."""

import re
from contextlib import suppress
from datetime import datetime, time
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from dyadecode.runtime.errors import InputError
from dyadecode.study.problems import at, quoted

NO_NUMBER = frozenset(
    {"", "-", "–", "—", ".", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
    | {"inf", "-inf", "#div/0!", "#num!", "#value!"}
)

_FIRST_CELLS = 2000
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:{group}\d{{3}})+(?:{point}\d*)?"
_PLAIN = r"[-+]?(?:\d+{point}?\d*|{point}\d+)(?:[eE][-+]?\d+)?"
_STYLES = {
    point: re.compile(
        f"{_PLAIN}|{_GROUPED}".format(point=re.escape(point), group=f"[{group}'\\s]"), re.ASCII
    )
    for point, group in ((".", ","), (",", "."))
}
_TYPOGRAPHY = str.maketrans({"−": "-", "\xa0": " ", "\u202f": " ", "\u2019": "'"})


def cell_text(value: Any) -> str:
    """Spell a cell as it would be typed: 3.0 as ``3``, a date in ISO form, a missing one as ''."""
    if isinstance(value, str):
        return value.strip()
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 1e15:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)


def as_text(column: pd.Series) -> pd.Series:
    """Return a column as text, with '' for what is missing."""
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # lists or mappings in the cells
        codes, values = pd.factorize(column.map(str))
    texts = np.array([*map(cell_text, values), ""], dtype=object)
    return pd.Series(texts[codes], index=column.index, name=column.name, dtype=str)


def as_numbers(column: pd.Series, source: str, *, decimal: str | None = None) -> pd.Series:
    """Return a column as floats, with NaN for what is missing.

    A column has one decimal mark. Where cells such as 1,234 leave it open, `decimal` decides.
    """
    if is_numeric_dtype(column):
        values = column.to_numpy(np.float64, na_value=np.nan)
        return pd.Series(values, index=column.index, name=column.name)
    texts = as_text(column)
    cells = {
        text: text.translate(_TYPOGRAPHY)
        for text in texts.unique().tolist()
        if text.casefold() not in NO_NUMBER
    }
    misfits = {
        point: [text for text, cell in cells.items() if not style.fullmatch(cell)]
        for point, style in _STYLES.items()
    }
    point = min(misfits, key=lambda mark: len(misfits[mark]))
    if wrong := misfits[point]:
        raise InputError(
            f"{at(source, texts.index[texts.isin(wrong)])}: {column.name} should be a plain "
            f"number, such as 1{point}5, not {quoted(wrong, 3)}."
        )
    if not misfits[","] and not misfits["."]:
        # Where commas are the decimal mark, spreadsheets also show an imported 1.234 as thousands.
        doubted = {None: ",", ",": "."}.get(decimal)
        if unsure := [text for text in cells if doubted and doubted in text]:
            raise InputError(
                f"{at(source, texts.index[texts == unsure[0]][:1])}: in {column.name}, the "
                f"{doubted!r} of {unsure[0]!r} could mark decimals or thousands. Write every "
                "number with the same decimal mark, and none for thousands."
            )
        point = decimal or "."
    plain = str.maketrans({".": None, ",": None, "'": None, " ": None, "\t": None} | {point: "."})
    numbers = {text: float(cell.translate(plain)) for text, cell in cells.items()}
    return texts.map(numbers).astype(np.float64)


def decimal_mark(cells: Any, delimiter: str | None) -> str | None:
    """Tell a table's decimal mark from an Arrow array of its cells. None if they leave it open."""
    if not _holds(cells, ","):
        return "."
    shown = {mark for mark in ".," if _shows_decimal(cells, mark)}
    if len(shown) == 2:
        return None
    if shown == {"."}:
        return "." if delimiter == "," else None
    # Spreadsheets separate by semicolons where the comma is the decimal mark.
    return "," if shown or delimiter == ";" else None


def as_float32(cells: Any, delimiter: str | None) -> NDArray[np.float32] | None:
    """Convert an Arrow array of plain numbers at once. None if some cell needs `as_numbers`."""
    with suppress(pa.ArrowInvalid):
        cells[:_FIRST_CELLS].cast(pa.float32())  # a cast is slow to fail on many cells
        return np.asarray(cells.cast(pa.float32()))
    cells = pc.ascii_trim_whitespace(cells)
    missing = pc.is_in(pc.ascii_lower(cells), pa.array(NO_NUMBER, cells.type))
    cells = pc.if_else(missing, "nan", cells)
    if decimal_mark(cells[:_FIRST_CELLS], delimiter) == "," and not _holds(cells, "."):
        cells = pc.replace_substring(cells, ",", ".")
    with suppress(pa.ArrowInvalid):
        return np.asarray(cells.cast(pa.float32()))
    return None


def as_carried(column: pd.Series, *, decimal: str | None = None) -> pd.Series:
    """Type a column by its content alone, so that it is the same from any file format.

    Numbers become integers if all are whole and floats otherwise. Codes such as 007 stay text.
    """
    if is_bool_dtype(column) and not column.hasnans:
        return column.astype(bool)
    if is_numeric_dtype(column) and not is_bool_dtype(column):
        return _narrow(as_numbers(column, ""))
    texts = as_text(column)
    cells = texts.unique().tolist()
    if set(cells) <= {"True", "False"} or set(cells) <= {"TRUE", "FALSE"}:
        return texts.str.casefold() == "true"
    if not any(re.fullmatch(r"0\d+|\d{16,}", cell) for cell in cells):
        try:
            return _narrow(as_numbers(texts, "", decimal=decimal))
        except InputError:
            pass
    return texts.where(texts != "")


def _holds(cells: Any, text: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, text)).as_py())


def _shows_decimal(cells: Any, mark: str) -> bool:
    """Whether some cell is a number in which `mark` cannot be separating thousands."""
    point = re.escape(mark)
    whole = r"\d*(,\d{3})*" if mark == "." else r"\d*(\.\d{3})*"
    ending = rf"{point}(\d{{1,2}}|\d{{4,}})([eE][-+]?\d+)?"
    pattern = rf"^[-+]?({whole}{ending}|(0|\d{{4,}}){point}\d+)$"
    cells = cells.filter(pc.match_substring(cells, mark))
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _narrow(numbers: pd.Series) -> pd.Series:
    numbers = numbers.where(np.isfinite(numbers))
    whole = ((numbers == numbers.round()) & (numbers.abs() < 1e15)).all()
    return numbers.astype(np.int64) if whole else numbers
