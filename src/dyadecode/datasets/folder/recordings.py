"""Draft a recordings table from signal files."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from dyadecode.datasets.folder.ids import guess_ids, respell, role_of
from dyadecode.datasets.heads import find_heads
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.progress import track
from dyadecode.study.tables import TABLE_SUFFIXES

_IDS = ["dyad", "session", "run", "person"]


def draft_recordings(files: Sequence[Path], root: Path, to_do: list[str]) -> pd.DataFrame:
    """Return a row for each person in each file."""
    heads = {file: _heads(file) for file in track(files, total=len(files), description="Files")}
    shared = {file: people for file, people in heads.items() if people is not None}
    parts = []
    if alone := [file for file in files if file not in shared]:
        parts.append(_named(alone, root, whole_dyads=False))
    if shared:
        people = pd.concat([each.assign(file=file) for file, each in shared.items()])
        parts.append(_named(list(shared), root, whole_dyads=True).merge(people, on="file"))
    table = pd.concat(parts, ignore_index=True).fillna("")
    if (roles := table["person"].map(role_of)).any():
        table["role"] = roles
    if any(file.suffix.lower() in TABLE_SUFFIXES for file in files):
        table = table.assign(sfreq="", unit="")
        to_do.append("For signals saved as text, fill in sfreq (in Hz) and unit (uV, mV or V).")
    return table[[key for key in _IDS if key in table] + [n for n in table if n not in _IDS]]


def columns_of_ids(table: pd.DataFrame, recordings: pd.DataFrame) -> dict[str, str]:
    """Find the dyad's and the deceiver's column by their values, where only one column fits."""
    if recordings.empty:
        return {}
    found: dict[str, str] = {}
    for ours, key in (("dyad", "dyad"), ("deceiver", "person")):
        ids = recordings[key].unique()
        fitting = [
            str(name)
            for name, column in table.items()
            if 1 < column.nunique() == len(ids)
            and all(respell([value], ids) for value in column.unique())
        ]
        if len(fitting) == 1 and fitting[0] not in found.values():
            found[ours] = fitting[0]
    return found


def with_spellings_of(trials: pd.DataFrame, recordings: pd.DataFrame) -> pd.DataFrame:
    """Spell the recordings' ids as the trials do, and take from the trials those that they lack."""
    if recordings.empty:
        return recordings
    return pd.DataFrame([_spelt_as(trials, row) for row in recordings.to_dict("records")])


def with_logs(recordings: pd.DataFrame, logs: Sequence[Path], root: Path) -> pd.DataFrame | None:
    """Add each session's log as the ``trials`` column. None unless names tell which is whose."""
    ids = guess_ids(logs, root, whole_dyads=True)
    if "dyad" not in ids or ids.duplicated().any() or not set(ids) <= set(recordings):
        return None
    wanted = [
        tuple(respell([row[key]], ids[key]) for key in ids) for row in recordings.to_dict("records")
    ]
    by_ids = dict(zip(ids.itertuples(index=False, name=None), logs, strict=True))
    found = [by_ids.get(key) for key in wanted]
    return recordings.assign(trials=found) if len({*filter(None, found)}) > 1 else None


def _named(files: list[Path], root: Path, *, whole_dyads: bool) -> pd.DataFrame:
    """Return each file's ids. Where the names follow no pattern, a file is known by its own."""
    table = guess_ids(files, root, whole_dyads=whole_dyads)
    if table.duplicated().any():
        table = table[[]]
    names = [file.name.partition(".")[0] for file in files]
    if len(set(names)) < len(names):
        names = [file.relative_to(root).as_posix() for file in files]
    defaults = {"session": "1"} | (
        {"dyad": names} if whole_dyads else {"dyad": "", "person": names}
    )
    lacking = {key: value for key, value in defaults.items() if key not in table}
    return table.assign(**lacking, file=files)


def _heads(file: Path) -> pd.DataFrame | None:
    """Return the people in a file that holds several. `check` reports one that cannot be read."""
    from dyadecode.eeg.reading import peek_streams

    with suppress(InputError):
        if len(streams := peek_streams(file)) > 1:
            return pd.DataFrame({"person": streams, "stream": streams})
        if heads := find_heads(file):
            return pd.DataFrame(heads.items(), columns=["person", "channels"])
    return None


def _spelt_as(trials: pd.DataFrame, row: dict[str, str]) -> dict[str, str]:
    names = [row["person"], f"{row['dyad']} {row['person']}"]
    roles = [role for role in ("deceiver", "observer") if role in trials]
    if "dyad" in trials and row["dyad"]:
        row["dyad"] = respell([row["dyad"]], trials["dyad"]) or row["dyad"]
        trials = trials[trials["dyad"] == row["dyad"]]
    people = [name for role in roles for name in trials[role]]
    row["person"] = respell(names, people) or row["person"]
    if "dyad" in trials and not row["dyad"]:
        trials = trials[(trials[roles] == row["person"]).any(axis=1)]
        row["dyad"] = trials["dyad"].iloc[0] if trials["dyad"].nunique() == 1 else ""
    if "session" in trials:
        only = trials["session"].iloc[0] if trials["session"].nunique() == 1 else row["session"]
        is_named = row["session"] != "1"
        known = respell([row["session"]], trials["session"])
        row["session"] = known or (row["session"] if is_named else only)
    return row
