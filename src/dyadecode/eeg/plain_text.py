"""Signals saved as text: one column per channel, one row per sample."""

import csv
import warnings
from itertools import islice
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from dyadecode.eeg.channels import infer_type, standard_name
from dyadecode.eeg.opened import Opened
from dyadecode.runtime.errors import InputError

_LARGEST_RATE_ERROR = 0.02
_OPENING_LINES = 100
_SEPARATORS = "\t;|, "  # a comma may be a decimal mark, and a space only padding


def read_columns(path: Path, n_rows: int | None = None) -> pd.DataFrame:
    """Read the table under any title lines, with each row's line number as its index."""
    try:
        with path.open(encoding="utf-8-sig") as stream:
            lines = [line.rstrip("\n") for line in islice(stream, _OPENING_LINES)]
        row, separator, names = _find_header(lines)
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            table = pd.read_csv(
                path,
                sep=r"\s+" if separator == " " else separator,
                decimal="," if separator != "," and "," in "".join(lines[row + 1 :]) else ".",
                encoding="utf-8-sig",
                skiprows=row,
                skipinitialspace=True,
                index_col=False,
                # A row of empty cells is a lost sample. With one column, that is an empty line.
                skip_blank_lines=len(names) > 1,
                nrows=n_rows,
            )
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    # pandas would tell equal names apart as Fp1 and Fp1.1, and MNE does so as Fp1-0 and Fp1-1.
    table.columns = [name or made for name, made in zip(names, table.columns, strict=True)]
    last = table.last_valid_index()
    table.index += row + 2
    return table.iloc[: 0 if last is None else last + 1]


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """Return the position, separator and cells of the first line that is as full as the data."""
    filled = [line for line in lines if line.strip(_SEPARATORS)]
    if not filled:
        raise InputError("it is empty.")
    ending = filled[len(filled) // 2 :]
    separator = next((mark for mark in _SEPARATORS if all(mark in line for line in ending)), ",")
    rows = [
        line.split() if separator == " " else [cell.strip() for cell in cells]
        for line in lines
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
    ]
    counts = [sum(map(bool, cells)) for cells in rows]
    width = np.median([count for count in counts if count])
    row = next(
        (
            row
            for row, count in enumerate(counts)
            if count > width / 2 and not lines[row].startswith(("#", "%", "sep="))
        ),
        0,
    )
    numbers = pd.to_numeric(pd.Series(rows[row]).str.replace(",", "."), errors="coerce").dropna()
    is_counting = (numbers.diff()[1:] == 1).all() and (numbers % 1 == 0).all()
    if len(numbers) > counts[row] / 2 and not is_counting:
        raise InputError(
            "its first row holds numbers. It needs a column for each channel, and a first row "
            "that names them."
        )
    return row, separator, rows[row]


def read_plain_text(path: Path, sfreq: float | None) -> Opened:
    """Read the numbers as they are. A column of text named like a trigger gives markers."""
    if not sfreq:
        raise InputError(
            "a text file has no sampling rate. Give it in the recordings table's sfreq column."
        )
    table = read_columns(path)
    if table.empty:
        raise InputError("it holds no samples.")
    names, signals, markers = [], [], []
    for name, column in table.items():
        kind = infer_type(standard_name(name), "eeg")
        numbers = pd.to_numeric(column, errors="coerce").astype(float)
        is_text = numbers.isna() & column.notna()
        if is_text.any() and kind == "stim":
            starts = column[column.notna() & column.ne(column.shift())]
            markers += [
                ((row - table.index[0]) / sfreq, str(value)) for row, value in starts.items()
            ]
        elif is_text.any() and kind == "eeg" and numbers.notna().any():
            row = is_text.idxmax()
            raise InputError(f"row {row} of column {name} holds {column[row]!r}, not a number.")
        elif numbers.notna().any():
            names.append(name)
            signals.append(numbers.fillna(0) if kind == "stim" else numbers)
            if name.casefold() in ("time", "times", "timestamp", "time (s)", "time_s"):
                _check_rate(numbers, name, sfreq)
    if not names:
        raise InputError("none of its columns holds numbers. Its first row must name the channels.")
    raw = mne.io.RawArray(np.array(signals), mne.create_info(names, sfreq, "eeg"))
    return Opened(raw, markers=markers, bare_numbers=True)


def _check_rate(times: pd.Series, name: str, sfreq: float) -> None:
    span = times.max() - times.min()
    rate = (len(times) - 1) / span if span else sfreq
    # The column may count seconds, milliseconds, microseconds or samples.
    readings = np.array([rate, rate * 1e3, rate * 1e6, rate * sfreq])
    if np.abs(readings / sfreq - 1).min() > _LARGEST_RATE_ERROR:
        raise InputError(
            f"sfreq is {sfreq:g} Hz, but its column {name} gives {rate:.4g} rows per unit of time. "
            "Correct sfreq, or put back the missing rows as empty ones."
        )
