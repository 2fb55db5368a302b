"""How a BIDS dataset encodes its pairs: propose it, and apply it."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from dyadecode.datasets.bids.files import PARTICIPANTS
from dyadecode.datasets.heads import find_heads
from dyadecode.runtime.errors import InputError, suggest
from dyadecode.study.manifest import Bids
from dyadecode.study.order import natural_key
from dyadecode.study.problems import quoted

_IMPLIED = {"channels": "channels", "subject": "subject", "column": "participants"}
_LABELS = {"session": "ses", "acquisition": "acq"}
_NAMES_A_PAIR = re.compile(r"dyad|pair|couple|partner|hyper", re.IGNORECASE)
_NAMES_A_GROUP = re.compile(rf"{_NAMES_A_PAIR.pattern}|group|team", re.IGNORECASE)
_LARGEST_GROUP = 3
_SHARE_PAIRED = 0.7


def propose_pairs(runs: pd.DataFrame, participants: pd.DataFrame) -> dict[str, Any]:
    """Return the keys of the manifest's ``bids`` that say how people pair."""
    if heads := _heads(runs["file"].iloc[0]):
        return {"pairs": "channels", "channels": heads}
    subjects = runs["sub"].drop_duplicates()
    for column in filter(_NAMES_A_GROUP.search, participants):
        if _forms_pairs(subjects, subjects.map(_dyads_by_column(participants, column)), column):
            return {"pairs": "participants", "column": column}
    for pairs, entity in _LABELS.items():
        if _forms_pairs(runs["sub"], runs[entity], " ".join(runs[entity])):
            return {"pairs": pairs}
    if pattern := _subject_pattern(subjects):
        return {"pairs": "subject", "subject": pattern}
    twins = {name.replace("1", "2") for name in participants if "1" in name}
    describes_two = not runs["file"].iloc[0].exists() and twins & set(participants)
    return {"pairs": "channels" if describes_two else "none"}


def settle_pairs(
    runs: pd.DataFrame, participants: pd.DataFrame, bids: Bids
) -> tuple[Bids, list[str]]:
    """Fill in ``pairs`` where the manifest leaves it out, with a note if that took a guess."""
    implied = [pairs for key, pairs in _IMPLIED.items() if getattr(bids, key)]
    if bids.pairs or implied:
        return bids.model_copy(update={"pairs": bids.pairs or implied[0]}), []
    bids = bids.model_copy(update=propose_pairs(runs, participants))
    return bids, [f"The manifest gives no bids.pairs, so it is taken to be {bids.pairs}."]


def with_pairs(runs: pd.DataFrame, participants: pd.DataFrame, bids: Bids) -> pd.DataFrame:
    """Add ``dyad``, ``session``, ``person`` and ``member`` (the person's name within the dyad).

    ``dyad`` is '' for a run that belongs to no pair. A file with two heads gets two rows.
    """
    subjects = runs["sub"]
    runs = runs.assign(
        person="sub-" + subjects, member=subjects, session=runs["ses"].replace("", "1")
    )
    if bids.pairs == "channels":
        return _by_channels(runs, bids)
    if bids.pairs == "subject":
        return _by_subject(runs, bids)
    if bids.pairs == "participants":
        return _by_participants(runs, participants, bids)
    if bids.pairs in _LABELS:
        return _by_label(runs, _LABELS[bids.pairs])
    return runs.assign(dyad=runs["person"])


def _heads(file: Path) -> dict[str, str]:
    return find_heads(file) if file.parent.name == "eeg" and file.exists() else {}


def _forms_pairs(subjects: pd.Series, dyads: pd.Series, name: str) -> bool:
    """Whether most people fall into twos. A lone two proves nothing, unless it is named a pair."""
    sizes = subjects.groupby(dyads.where(dyads != "")).nunique()
    pairs = sizes.index[sizes == 2]
    people = subjects[dyads.isin(pairs)].nunique()
    return people >= _SHARE_PAIRED * subjects.nunique() and bool(
        people > 2 or _NAMES_A_PAIR.search(name)
    )


def _subject_pattern(subjects: pd.Series) -> str | None:
    """Find the ending that tells partners apart, as in s11A, G01S02 or 101."""
    endings = subjects.str.extract(r"\d([A-Za-z]+\d*)$")[0]
    if endings.isna().all() and subjects.str.fullmatch(r".*\d[12]").all() and len(subjects) > 2:
        endings = subjects.str[-1]
    if endings.isna().any() or not 1 < endings.nunique() <= _LARGEST_GROUP:
        return None
    lengths, stems = endings.str.len(), subjects.str.len() - endings.str.len()
    if min(lengths.nunique(), stems.nunique()) > 1:
        return None
    pattern = f"(*){'?' * lengths.max()}" if lengths.nunique() == 1 else f"({'?' * stems.max()})*"
    shared = _split_subjects(subjects, pattern)["dyad"].duplicated(keep=False)
    return pattern if shared.mean() >= _SHARE_PAIRED else None


def _split_subjects(subjects: pd.Series, pattern: str) -> pd.DataFrame:
    parts = [
        re.escape(part).replace(r"\?", ".").replace(r"\*", ".*")
        for part in re.split(r"[()]", pattern.removeprefix("sub-"))
    ]
    found = subjects.str.extract("^({})({})({})$".format(*parts))
    if (unfit := found[1].isna()).any():
        raise InputError(
            f"bids.subject: {quoted('sub-' + subjects[unfit])} does not fit {pattern!r}, in which "
            "? stands for one character, * for any number, and the brackets hold the dyad."
        )
    return pd.DataFrame({"dyad": found[1], "member": found[0] + found[2]})


def _by_channels(runs: pd.DataFrame, bids: Bids) -> pd.DataFrame:
    heads = bids.channels or _heads(runs["file"].iloc[0])
    if len(heads) < 2:
        first = runs["file"].iloc[0]
        cause = "shows no two like caps" if first.exists() else "is absent"
        raise InputError(
            f"bids.channels: each subject is a pair in one file, but {first.name} {cause}. Give "
            "each person's pattern of channel names, as in channels: {A: '1-*', B: '2-*'}."
        )
    table = runs.drop(columns="member").merge(
        pd.DataFrame(heads.items(), columns=["member", "channels"]), how="cross"
    )
    return table.assign(dyad=table["person"], person=table["person"] + "_" + table["member"])


def _by_subject(runs: pd.DataFrame, bids: Bids) -> pd.DataFrame:
    pattern = bids.subject or _subject_pattern(runs["sub"].drop_duplicates())
    if pattern is None:
        raise InputError(
            f"bids.subject: say which part of labels such as {quoted(runs['sub'], 3)} is the dyad. "
            "With '(*)?', it is all but the last character."
        )
    return _refuse_crowds(runs.assign(**_split_subjects(runs["sub"], pattern)), "bids.subject")


def _by_participants(runs: pd.DataFrame, participants: pd.DataFrame, bids: Bids) -> pd.DataFrame:
    column = bids.column or next(filter(_NAMES_A_GROUP.search, participants), "dyad")
    if column not in participants:
        advice = suggest(column, participants)
        raise InputError(f"bids.column: {PARTICIPANTS} has no column {column!r}. {advice}")
    dyads = runs["sub"].map(_dyads_by_column(participants, column)).fillna("")
    return _refuse_crowds(runs.assign(dyad=dyads), "bids.column")


def _dyads_by_column(participants: pd.DataFrame, column: str) -> pd.Series:
    """The column holds either the dyad's name or the partner's."""
    values = participants[column]
    partners = values.str.removeprefix("sub-")
    returned = partners.map(partners).to_numpy() == partners.index
    if not (values.str.startswith("sub-").any() or returned[values != ""].all()):
        return values
    if values[values != ""].duplicated().any():
        if not returned.any():
            return values
        raise InputError(f"{PARTICIPANTS}: in {column}, two people name the same partner.")
    names = ["+".join(sorted(pair, key=natural_key)) for pair in partners.items()]
    return pd.Series(names, values.index).where(values != "", "")


def _by_label(runs: pd.DataFrame, entity: str) -> pd.DataFrame:
    """People who share a label are a dyad, named by the first of the labels that they share."""
    members = runs[runs[entity] != ""].groupby(entity)["sub"].agg(frozenset)
    names: dict[frozenset[str], str] = {}
    for label in sorted(members.index, key=natural_key):
        names.setdefault(members[label], label)
    pairs = [people for people in names if len(people) == 2]
    if not pairs:
        raise InputError(f"bids.pairs: no {entity}- label is shared by exactly two people.")
    # A label that everyone has, or that one partner has alone, marks a recording outside the game.
    dyads = {
        label: names[people]
        for label, people in members.items()
        if people in pairs or (len(people) == 1 and not any(people < pair for pair in pairs))
    }
    return runs.assign(dyad=runs[entity].map(dyads).fillna(""))


def _refuse_crowds(runs: pd.DataFrame, key: str) -> pd.DataFrame:
    people = runs[runs["dyad"] != ""].groupby("dyad")["person"].unique()
    if len(crowds := people[people.map(len) > _LARGEST_GROUP]):
        raise InputError(
            f"{key} puts {quoted(crowds.iloc[0])} in one dyad, {crowds.index[0]!r}. Correct it."
        )
    return runs
