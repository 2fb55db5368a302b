"""Guess what a lab's trial columns and labels mean. What could mean either is left to the user."""

import re
from collections.abc import Iterable

import pandas as pd

from dyadecode.study.columns import RECORDING_COLUMNS, TRIAL_COLUMNS
from dyadecode.study.people import DECEIVING_ROLES, OBSERVING_ROLES
from dyadecode.study.trials import label_spellings

UNDECIDED = "?"

_LIES = (
    *("lie", "lies", "lied", "lying", "bluff", "bluffed"),
    *("deceive", "deceptive", "deception", "deceit", "dishonest"),
)
_TRUTHS = ("truth", "truths", "truthful", "honest", "sincere")
_MEANINGS = dict.fromkeys(_LIES, "lie") | dict.fromkeys(_TRUTHS, "truth")
_YES, _NO = ("1", "true", "yes", "y"), ("0", "false", "no", "n")
_MOST_SPELLINGS = 8

# Earlier names win.
_NAMES = {
    "dyad": ("dyad", "pair", "couple", "team", "group"),
    "session": ("session", "sess", "ses", "visit", "day"),
    "deceiver": (*DECEIVING_ROLES, "player", "participant", "subject", "subj", "person"),
    "observer": OBSERVING_ROLES,
    "label": ("label", "veracity", "honesty", *_LIES, *_TRUTHS, "lie truth", "truth lie"),
    "onset": (
        *("onset", "trial onset", "stimulus onset", "stim onset", "question onset"),
        *("start", "trial start", "time", "timestamp", "latency", "t"),
    ),
}
_FILLERS = {"id", "no", "nr", "num", "number", "code", "name", "is", "was", "in", "or", "time"}
_MILLISECONDS = {"ms", "msec", "milliseconds"}
_SECONDS = {"s", "sec", "secs", "seconds"}

HEADER_WORDS = {*TRIAL_COLUMNS, *RECORDING_COLUMNS, *(n for ns in _NAMES.values() for n in ns)}


def guess_columns(names: Iterable[str]) -> dict[str, str]:
    """Return the table's column for each standard one that a name suggests."""
    by_gist = {_gist(name): name for name in reversed(list(names))}
    return {
        ours: found[0]
        for ours, gists in _NAMES.items()
        if (found := [by_gist[gist] for gist in gists if gist in by_gist])
    }


def column_of_labels(table: pd.DataFrame) -> str | None:
    """Return the first column that holds both a word for a lie and one for a truth."""
    for name, column in table.items():
        spellings = set(label_spellings(column))
        if spellings & {*_LIES} and spellings & {*_TRUTHS} and len(spellings) <= _MOST_SPELLINGS:
            return str(name)
    return None


def guess_labels(column: pd.Series) -> dict[str, str]:
    """Return the manifest's ``labels`` for a column, with `UNDECIDED` where it does not tell."""
    spellings = sorted(set(label_spellings(column)))[:_MOST_SPELLINGS]
    meanings = _MEANINGS | {"": "exclude"}
    if yes := _MEANINGS.get(_gist(str(column.name))):
        no = "truth" if yes == "lie" else "lie"
        meanings |= dict.fromkeys(_YES, yes) | dict.fromkeys(_NO, no)
    elif column.name == "label" and set(spellings) <= {"0", "1"}:
        return {}
    return {
        text: meanings.get(text, UNDECIDED) for text in spellings if text not in ("lie", "truth")
    }


def is_in_milliseconds(name: str) -> bool:
    """Whether a column's name gives its unit as milliseconds."""
    return not _MILLISECONDS.isdisjoint(_words(name))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _gist(name: str) -> str:
    """Reduce ``Pair ID`` to ``pair``, and ``onsetTime (s)`` to ``onset``."""
    words = [word for word in _words(name) if word not in _MILLISECONDS | _SECONDS]
    return " ".join([word for word in words if word not in _FILLERS] or words)
