"""The order of ids, and the order of sessions in time. Both depend on the names alone."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dyadecode.runtime.errors import InputError

_DIGITS = re.compile(r"([0-9]{1,100})")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"""(?<!\d)(?:
        (?:\d{{4}}|\d{{1,2}})(?P<mark>[-/._])\ ?\d{{1,2}}(?P=mark)\ ?(?:\d{{4}}|\d{{1,2}})
        | \d{{4}}[-/\ ]?{_MONTH}[-/\ ]?\d{{1,2}}
        | {_DAY}[-/.\ ]*{_MONTH}(?:[-/,\ ]*(?:\d{{4}}|\d{{2}}))?
        | (?<![a-z]){_MONTH}[-/\ ]*(?:\d{{4}}|{_DAY}(?:[-/,\ ]+(?:\d{{4}}|\d{{2}}))?)
        | \d{{1,2}}[-/.](?:19|20)\d\d
        | \d{{1,2}}/\d{{1,2}}
    )(?![\d:])(?:[T,\ ]+\d{{1,2}}:\d\d(?::\d\d)?(?:\ ?[ap]m)?)?
    | \d{{1,2}}:\d\d(?::\d\d)?(?:\ ?[ap]m)?""",
    re.VERBOSE | re.IGNORECASE,
)
_SEQUENCES = [
    words.split()
    for words in (
        "first second third fourth fifth sixth seventh eighth ninth tenth",
        "one two three four five six seven eight nine ten",
        "i ii iii iv v vi vii viii ix x xi xii",
        "baseline pre pretest before mid during post posttest after followup",
        "practice training test retest",
        "morning noon afternoon evening night",
        "early late",
        "january february march april may june july august september october november december",
        "jan feb mar apr may jun jul aug sep oct nov dec",
    )
]
_A_LEAP_YEAR = datetime(2000, 1, 1)


def natural_key(text: str) -> tuple[Any, ...]:
    """Sort 2 before 10, whatever the case. Distinct texts never tie."""
    parts: list[Any] = _DIGITS.split(text.casefold())
    parts[1::2] = map(int, parts[1::2])
    return tuple(parts), text


def natural_ranks(values: pd.Series) -> NDArray[np.intp]:
    """Rank a column of ids in natural order."""
    codes, names = pd.factorize(values.fillna(""))
    rank = {name: position for position, name in enumerate(sorted(names, key=natural_key))}
    return np.asarray(np.take([rank[name] for name in names], codes), dtype=np.intp)


def session_ranks(table: pd.DataFrame) -> NDArray[np.intp]:
    """Rank each row by its dyad, and within the dyad by its session's place in time."""
    codes, pairs = pd.factorize(pd.MultiIndex.from_frame(table[["dyad", "session"]]))
    order = session_order(pairs)
    rank = {pair: n for n, pair in enumerate((d, s) for d in order for s in order[d])}
    return np.asarray(np.take([rank[pair] for pair in pairs], codes), dtype=np.intp)


def session_order(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Given (dyad, session) pairs, return each dyad's sessions in time order."""
    sessions: dict[str, list[str]] = {}
    for dyad, session in sorted(set(pairs), key=lambda pair: tuple(map(natural_key, pair))):
        sessions.setdefault(dyad, []).append(session)
    readings = _read_dates({name for names in sessions.values() for name in names})
    return {dyad: _in_time_order(dyad, names, readings) for dyad, names in sessions.items()}


def order_notes(table: pd.DataFrame) -> list[str]:
    """Say so if sessions were put in alphabetical order for want of a number or a date."""
    pairs = table[["dyad", "session"]].drop_duplicates().itertuples(index=False, name=None)
    for dyad, names in session_order(pairs).items():
        words = _differing_words(names)
        evident = all(len(word) <= 1 or word.isdigit() for word in words)
        if not (evident or _sequence(words) or all(map(_DATE.search, names))):
            return [
                f"The names of dyad {dyad}'s sessions do not give their order in time, so they are "
                f"taken as {', '.join(names[:6])}. If that is wrong, start each with its number."
            ]
    return []


def _in_time_order(dyad: str, names: list[str], readings: list[dict[str, datetime]]) -> list[str]:
    orders = [
        sorted(names, key=dates.__getitem__)
        for dates in readings
        if all(name in dates for name in names)
    ]
    if any(order != orders[0] for order in orders):
        raise InputError(
            f"Dyad {dyad}: the order of sessions {', '.join(names[:4])} depends on whether the day "
            "or the month comes first. Write dates as 2024-01-31, or number the sessions."
        )
    if orders:
        return orders[0]
    words = dict(zip(names, _differing_words(names), strict=True))
    if sequence := _sequence(list(words.values())):
        return sorted(names, key=lambda name: sequence.index(words[name]))
    return names


def _differing_words(names: list[str]) -> list[str]:
    """Return each name's first word that the others do not all share."""
    split = [re.findall(r"[^\W\d_]+|\d+", name.casefold()) for name in names]
    for position in range(max(map(len, split))):
        words = ["".join(parts[position : position + 1]) for parts in split]
        if len(set(words)) > 1:
            return words
    return [""] * len(names)


def _sequence(words: list[str]) -> list[str] | None:
    return next((sequence for sequence in _SEQUENCES if set(words) <= set(sequence)), None)


def _read_dates(names: set[str]) -> list[dict[str, datetime]]:
    """Read the dates in session names, in each convention that fits all of the study's."""
    found = {name: match[0] for name in names if (match := _DATE.search(name))}
    if not found:
        return []
    readings = [
        {name: date for name, text in found.items() if (date := _read_date(text, order))}
        for order in ("dmy", "mdy", "ymd")
    ]
    most = max(map(len, readings))
    return [reading for reading in readings if len(reading) == most]


def _read_date(text: str, order: str) -> datetime | None:
    from dateutil.parser import parse

    text = re.sub(r"(?<=\d)[._] ?(?=\d)", "/", text)
    if numeric := re.match(r"(\d+)[-/](\d\d?)(?!\d)(?:[-/](\d+))?", text):
        numbers = [number for number in numeric.groups() if number]
        if len(numbers[0]) == 4:
            order = "ymd"
        elif order == "ymd" and (len(numbers) == 2 or "/" in text or len(numbers[2]) == 4):
            return None
        part = dict(zip(order, numbers, strict=False))
        if not 1 <= int(part["m"]) <= 12:
            return None
        year = part.get("y", "2000").rjust(3, "0").rjust(4, "2")
        text = f"{year}-{part['m']}-{part.get('d', 1)}{text[numeric.end() :]}"
    try:
        date: datetime = parse(text, default=_A_LEAP_YEAR, ignoretz=True)
    except (ValueError, OverflowError):
        return None
    return date
