"""The behavioural logs, the timestamp logs and the participant table."""

import re
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from dyadecode.runtime.errors import InputError

TRIALS_PER_SESSION = 484

_HEADER_LINES = 2
_NUMBER = r"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
_ROW = re.compile(
    r"(?P<block>\d+)\s+(?P<in_block>\d+)\s+(?P<type>[SLT])\s+(?P<card>\d+)\s+-?\d+\s+"
    r"(?P<label>lie|true)\s+(?P<reported>\d+)\s+(?P<guess>[01])\s+\[[^\]]*\]\s+"
    rf"(?P<rt>{_NUMBER})\s+(?P<observer_rt>{_NUMBER})"
)
_EXAMPLE = "1 1 S 4 2 lie 6 1 ['0', '+10'] 2.06 0.89"
_GUESSES = {"obsInp_Lie": 1, "obsInp_True": 0}
_PARTICIPANT_COLUMNS = {"Gender": "gender", "Age": "age", "BART Score": "bart"}


@dataclass(frozen=True)
class Timestamps:
    """What a timestamp log says: the observer's guesses (1 for a lie), and when it started."""

    guesses: list[int]
    date: str = ""
    time: str = ""


def read_log(path: Path) -> pd.DataFrame:
    """Read a ``_Behavioral.txt`` file, one row per trial. ``label`` and ``guess`` are 1 for a lie.

    The file's header gives ``Obs_input`` the opposite meaning, and is wrong.
    """
    rows = {}
    for number, line in enumerate(_lines(path), 1):
        match = _ROW.fullmatch(line.strip())
        if match:
            rows[number] = match.groupdict()
        elif number > _HEADER_LINES and line.strip():
            raise InputError(
                f"{path}, line {number}: expected a trial such as {_EXAMPLE!r}, but found "
                f"{line.strip()[:80]!r}. Use the log as it was downloaded."
            )
    if not rows:
        raise InputError(f"{path} holds no trials. Download the logs again.")
    log = pd.DataFrame.from_dict(rows, orient="index")
    whole = dict.fromkeys(("block", "in_block", "card", "reported", "guess"), int)
    log = log.astype(whole | {"rt": float, "observer_rt": float})
    _check_numbering(log, path)
    log = log.assign(
        trial=np.arange(1, len(log) + 1),
        label=(log["label"] == "lie").astype(int),
        condition=np.where(log["type"] == "S", "spontaneous", "instructed"),
    )
    return log.drop(columns="in_block").reset_index(drop=True)


def _check_numbering(log: pd.DataFrame, path: Path) -> None:
    """Refuse a missing or repeated row: a trial's position is its only link to the EEG."""
    expected = log.groupby("block").cumcount() + 1
    wrong = (log["in_block"] != expected) | ~log["block"].diff().fillna(0).isin((0, 1))
    if wrong.any():
        line = wrong.idxmax()
        raise InputError(
            f"{path}, line {line}: round {log.at[line, 'block']}, trial {log.at[line, 'in_block']} "
            "does not follow the line before, so a row is missing, repeated or out of order. "
            "Use the log as it was downloaded."
        )


def read_timestamps(path: Path) -> Timestamps:
    """Read a ``_Timestamp.txt`` file, whose lines are a date, a time, seconds and an event."""
    events = [words for line in _lines(path) if len(words := line.split()) >= 4]
    guesses = [_GUESSES[words[3]] for words in events if words[3] in _GUESSES]
    start = next((words[:2] for words in events if words[3] == "experiment_start"), [])
    return Timestamps(guesses, *start)


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Use the log as it was downloaded.") from error


def read_participants(path: Path) -> pd.DataFrame:
    """Read each person's ``gender``, ``age`` and ``bart`` (risk taking), under ``deceiver``."""
    try:
        table = pd.read_excel(path, engine="openpyxl").rename(
            columns=lambda name: str(name).strip()
        )
    except (BadZipFile, ValueError, KeyError) as error:
        raise InputError(f"{path} is not a spreadsheet ({error}). Download it again.") from error
    columns = {"Participant No.": "deceiver", **_PARTICIPANT_COLUMNS}
    if missing := [name for name in columns if name not in table]:
        raise InputError(
            f"{path} lacks the column {missing[0]!r}; it has {list(table)}. "
            "Use the table as it was downloaded."
        )
    table = table[list(columns)].rename(columns=columns).dropna(subset="deceiver")
    table["deceiver"] = table["deceiver"].astype(str).str.strip()
    if table["deceiver"].duplicated().any():
        raise InputError(f"{path} lists {table['deceiver'].mode()[0]} twice. Keep one row.")
    for name in ("age", "bart"):
        table[name] = pd.to_numeric(table[name], errors="coerce").astype(float)
    return table
