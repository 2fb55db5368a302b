"""The recordings table: validate it, and check that the trials refer to it."""

from pathlib import Path

import numpy as np
import pandas as pd

from dyadecode.runtime.errors import InputError
from dyadecode.study.cells import as_numbers, as_text
from dyadecode.study.columns import RECORDING_COLUMNS
from dyadecode.study.order import natural_key, natural_ranks, session_ranks
from dyadecode.study.problems import Problems, at, listing, quoted
from dyadecode.study.tables import require_columns, resolve_path
from dyadecode.study.trials import read_ids


def prepare_recordings(frame: pd.DataFrame, source: str, folder: Path) -> pd.DataFrame:
    """Return recordings as `Sources` describes them, except that each row keeps its index.

    Files are named relative to `folder`. Whether they exist is not checked here.
    """
    require_columns(frame, ("session", "person", "file"), source)
    if frame.empty:
        raise InputError(f"{source} has no rows.")
    table = frame.drop(columns=[name for name in ("dyad", "run") if _is_blank(frame, name)])
    problems = Problems()
    for name in ("dyad", "session", "run", "person", "file"):
        if name in table:
            with problems.collect():
                table[name] = read_ids(table[name], source)
    with problems.collect():
        table["sfreq"] = _read_rates(frame, source)
    problems.raise_any()
    if "dyad" not in table:
        table["dyad"] = table["person"]
    table["file"] = [str(resolve_path(name, folder)) for name in table["file"]]
    paths = [name for name in ("confounds", "trials") if name in table]
    for name in ("channels", "unit", *paths):
        texts = as_text(table[name]) if name in table else [""] * len(table)
        if name in paths:
            texts = [text and str(resolve_path(text, folder)) for text in texts]
        table[name] = pd.Series([text or None for text in texts], table.index, dtype=object)
    runs = natural_ranks(table["run"]) if "run" in table else np.zeros(len(table))
    table = table.iloc[np.lexsort((runs, session_ranks(table)))]
    carried = sorted(set(table) - set(RECORDING_COLUMNS), key=natural_key)
    return table[[name for name in RECORDING_COLUMNS if name in table] + carried]


def session_keys(recordings: pd.DataFrame) -> list[str]:
    """The columns whose values share a clock."""
    return ["dyad", "session", *(["run"] if "run" in recordings else [])]


def duplicate_recordings(recordings: pd.DataFrame, source: str) -> list[str]:
    """Find people listed twice in a session, and signals listed twice anywhere."""
    problems = []
    keys = [*session_keys(recordings), "person"]
    for (dyad, session, *_, person), rows in _repeats(recordings[keys]):
        problems.append(
            f"{at(source, rows)} list person {person} twice in dyad {dyad}, session {session}. "
            "Keep one, or number a session's files in a column named run."
        )
    signals = pd.DataFrame(
        {
            "file": [str(Path(file).resolve()) for file in recordings["file"]],
            "channels": recordings["channels"].fillna("*"),
            "stream": recordings.get("stream", ""),
        }
    )
    for (file, *_), rows in _repeats(signals):
        problems.append(
            f"{at(source, rows)} list the same file, {Path(file).name}. Duplicates leak across "
            "folds. If it holds two heads, give each person a channels pattern, such as A_*."
        )
    return problems


def unmatched_trials(trials: pd.DataFrame, recordings: pd.DataFrame, source: str) -> list[str]:
    """Find trials whose deceiver has no recording in that session."""
    keys = session_keys(recordings)
    if "run" in recordings and "run" not in trials:
        return [f"{source} needs a run column, because the recordings have one."]
    known = pd.MultiIndex.from_frame(recordings[[*keys, "person"]])
    lost = trials[~pd.MultiIndex.from_frame(trials[[*keys, "deceiver"]]).isin(known)]
    groups = list(lost.groupby([*keys, "deceiver"], sort=False).groups.items())
    problems = [
        f"{at(source, sorted(rows))}: {_what_is_lacking(recordings, [*keys, 'person'], ids)}"
        for ids, rows in groups[:10]
    ]
    if len(groups) > 10:
        problems.append(
            f"{source}: {len(groups) - 10:,} more deceivers' sessions have no recording."
        )
    return problems


def with_clocks(recordings: pd.DataFrame, trials: pd.DataFrame | None) -> pd.DataFrame:
    """Mark whose file a session's onsets count from: its only deceiver's, or the first listed."""
    if "clock" in recordings and recordings["clock"].dtype == bool:
        return recordings
    keys = session_keys(recordings)
    clock = recordings.groupby(keys, sort=False)["person"].transform("first")
    if trials is not None:
        deceivers = trials.groupby(["dyad", "session"], sort=False)["deceiver"]
        only = deceivers.first()[deceivers.nunique() == 1].rename("only")
        clock = recordings[keys].join(only, on=["dyad", "session"])["only"].fillna(clock)
    return recordings.assign(clock=recordings["person"] == clock)


def with_observers(trials: pd.DataFrame, recordings: pd.DataFrame) -> pd.DataFrame:
    """Name the observer where a session, or else its dyad, has exactly two people."""
    observer = (
        trials["observer"] if "observer" in trials else pd.Series(None, trials.index, dtype=str)
    )
    for keys in (["dyad", "session"], ["dyad"]):
        people = recordings.groupby(keys, sort=False)["person"].agg(["min", "max", "nunique"])
        pair = trials[keys].join(people[people["nunique"] == 2], on=keys)
        other = pair["min"].where(trials["deceiver"] == pair["max"], pair["max"])
        observer = observer.fillna(other)
    return trials.assign(observer=observer) if observer.notna().any() else trials


def _is_blank(frame: pd.DataFrame, name: str) -> bool:
    return name in frame and bool((as_text(frame[name]) == "").all())


def _read_rates(frame: pd.DataFrame, source: str) -> pd.Series:
    if "sfreq" not in frame:
        return pd.Series(np.nan, frame.index)
    rates = as_numbers(frame["sfreq"], source, decimal=frame.attrs.get("decimal"))
    if (wrong := (rates <= 0) | np.isinf(rates)).any():
        raise InputError(
            f"{at(source, rates.index[wrong])}: sfreq should be a sampling rate in Hz, "
            f"not {listing(rates[wrong].unique())}."
        )
    return rates


def _repeats(keys: pd.DataFrame) -> list[tuple[tuple[str, ...], list[int]]]:
    groups = keys[keys.duplicated(keep=False)].groupby(list(keys), sort=False, dropna=False)
    return [(ids, sorted(rows.index)) for ids, rows in groups][:10]


def _what_is_lacking(recordings: pd.DataFrame, keys: list[str], ids: tuple[str, ...]) -> str:
    found = []
    for key, value in zip(keys, ids, strict=True):
        if not (recordings[key] == value).any():
            break
        found.append(f"{key} {value}")
        recordings = recordings[recordings[key] == value]
    place = f" in {', '.join(found)}" if found else ""
    return (
        f"no recording{place} has {key} {value!r}, only {quoted(recordings[key])}. "
        "Spell ids alike in both tables."
    )
