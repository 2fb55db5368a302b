"""Signals saved as text: one column per channel, one row per sample."""

from pathlib import Path

import mne
import numpy as np
import pandas as pd

from dyadecode.eeg.channels import infer_type, standard_name
from dyadecode.eeg.opened import Opened
from dyadecode.runtime.errors import InputError

_LARGEST_RATE_ERROR = 0.02


def read_columns(path: Path, n_rows: int | None = None) -> pd.DataFrame:
    """Read a file separated by commas, tabs or semicolons (then perhaps with decimal commas)."""
    with path.open(encoding="utf-8-sig") as stream:
        header, first = stream.readline(), stream.readline()
    separator = max(",;\t", key=header.count)
    table = pd.read_csv(
        path,
        sep=separator,
        decimal="," if separator != "," and "," in first else ".",
        encoding="utf-8-sig",
        index_col=False,
        skip_blank_lines=False,  # an empty row is a lost sample, and time must go on
        low_memory=False,
        nrows=n_rows,
    )
    names = [name.strip(' "\r\n') for name in header.split(separator)]
    numbers = pd.to_numeric(pd.Series(names).str.replace(",", "."), errors="coerce")
    if numbers.notna().all() and not (numbers.diff()[1:] == 1).all():
        raise InputError("its first row holds numbers. Add a row of channel names above them.")
    # pandas would tell equal names apart as Fp1 and Fp1.1, and MNE does so as Fp1-0 and Fp1-1.
    table.columns = [name or made for name, made in zip(names, table.columns, strict=True)]
    last = table.last_valid_index()
    return table.iloc[: 0 if last is None else last + 1]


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
            markers += [(row / sfreq, str(value)) for row, value in starts.items()]
        elif is_text.any() and kind == "eeg" and numbers.notna().any():
            row = is_text.idxmax()
            raise InputError(f"row {row + 2} of column {name} holds {column[row]!r}, not a number.")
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
