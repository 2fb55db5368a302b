"""Guess whose recording a file is from its path, and spell the ids as the trials do."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from dyadecode.study.people import DECEIVING_ROLES, OBSERVING_ROLES

_PREFIXES = {
    "dyad": ("dyad", "pair", "couple", "team", "group", "d", "g"),
    "session": ("session", "sess", "ses", "visit", "day"),
    "run": ("run",),
    "person": ("participant", "subject", "subj", "sub", "person", "player", "pp", "p"),
}
_KEYS = {prefix: key for key, prefixes in _PREFIXES.items() for prefix in prefixes}
_WORDS = "|".join(prefix for prefix in _KEYS if len(prefix) > 2)
_FIELD = re.compile(rf"(?:{_WORDS})[-_ ]\d+|[^\W\d_]*\d+|[^\W\d_]+", re.IGNORECASE)
_ENDING = re.compile(r"(?:[-_](?:raw|epo|eeg))?(?:\.fif\.gz|\.\w+)$", re.IGNORECASE)
_ROLES = dict.fromkeys(DECEIVING_ROLES, "deceiver") | dict.fromkeys(OBSERVING_ROLES, "observer")


def guess_ids(files: Sequence[Path], root: Path, *, whole_dyads: bool = False) -> pd.DataFrame:
    """Return those of ``dyad``, ``session``, ``run`` and ``person`` that the paths give.

    With `whole_dyads`, each file belongs to both partners.
    """
    split = [_FIELD.findall(_ENDING.sub("", str(file.relative_to(root)))) for file in files]
    ids = pd.DataFrame(index=range(len(files)))
    for key in _PREFIXES:
        named = [[field for field in fields if _key(field) == key] for fields in split]
        if all(named) and not (whole_dyads and key == "person"):
            ids[key] = [fields[-1] for fields in named]
            split = [[field for field in fields if _key(field) != key] for fields in split]
    # A field that only some names have, such as a trailing "new", says nothing about the others.
    others = pd.DataFrame([fields[: min(map(len, split))] for fields in split])
    open_fields = [others[n] for n in others if _adds_something(others[n], ids)]
    if open_fields and "person" not in ids and not whole_dyads:
        ids["person"] = open_fields.pop(_position_of_person(open_fields))
    for field in open_fields:
        key = "session" if "dyad" in ids or _repeats_for_everyone(field, ids) else "dyad"
        if key not in ids and _adds_something(field, ids.drop(columns="person", errors="ignore")):
            ids[key] = field
    return ids


def role_of(person: str) -> str:
    """Return the role that a name such as ``sender`` stands for, or ''."""
    return _ROLES.get(person.casefold(), "")


def respell(spellings: Sequence[str], known: Iterable[str]) -> str | None:
    """Return the known id that one of `spellings` stands for: dyad03 for 3, or P7 for p07."""
    known = list(dict.fromkeys(known))
    for reduce in (_tokens, _without_prefixes):
        for spelling in spellings:
            found = [name for name in known if reduce(name) == reduce(spelling) != ()]
            if len(found) == 1:
                return found[0]
    return None


def _tokens(name: str) -> tuple[str, ...]:
    return tuple(part.lstrip("0") or "0" for part in re.findall(r"\d+|[^\W\d_]+", name.casefold()))


def _without_prefixes(name: str) -> tuple[str, ...]:
    """Drop the words that come before numbers."""
    return _tokens(re.sub(r"[^\W\d_]+[-_ ]?(?=\d)", " ", name))


def _key(field: str) -> str | None:
    word = re.fullmatch(r"(\D+?)[-_ ]?\d+", field.casefold())
    return _KEYS.get(word[1]) if word else None


def _adds_something(field: pd.Series, ids: pd.DataFrame) -> bool:
    """Whether a field varies, and is more than another spelling of one id."""
    pairs = [len(set(zip(field, ids[key], strict=True))) for key in ids if key != "person"]
    count = field.nunique()
    copies = [ids[key].nunique() for key in ids if key != "person"]
    return count > 1 and not any(n == count == m for n, m in zip(pairs, copies, strict=True))


def _position_of_person(fields: list[pd.Series]) -> int:
    """Partners are told apart by a word or letter rather than a number, and late in the name."""
    return max(
        range(len(fields)),
        key=lambda n: (fields[n].str.isalpha().all() and fields[n].nunique() == 2, n),
    )


def _repeats_for_everyone(field: pd.Series, ids: pd.DataFrame) -> bool:
    """A dyad has two people, so a value that more of them share is a session."""
    return "person" in ids and ids["person"].groupby(field).nunique().max() > 2
