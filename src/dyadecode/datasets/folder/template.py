"""Draft the manifest and the recordings table for a folder of signals and spreadsheets."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from dyadecode.datasets.draft import Draft
from dyadecode.datasets.folder import columns
from dyadecode.datasets.folder.contents import list_contents
from dyadecode.datasets.folder.recordings import (
    columns_of_ids,
    draft_recordings,
    with_logs,
    with_spellings_of,
)
from dyadecode.eeg.recording import Recording
from dyadecode.runtime.errors import InputError
from dyadecode.study.problems import listing, quoted
from dyadecode.study.recording_settings import RecordingKeys
from dyadecode.study.tables import TABLE_SUFFIXES, read_table

RECORDINGS_NAME = "recordings.csv"
TRIALS_NAME = "trials.csv"

_MEANINGS = {
    "deceiver": "who lies or tells the truth",
    "label": "lie or truth",
    "onset": "when the trial starts, in seconds",
}


def draft_template(data: Path, out: Path) -> Draft:
    """Propose a study for `data`. The tables that it lacks are drafted for the folder `out`."""
    contents, root = list_contents(data), data if data.is_dir() else data.parent
    draft = Draft({"name": data.stem})
    drafted = out / RECORDINGS_NAME
    if contents["recordings"] and (contents["recordings"] != [drafted] or out == root):
        draft.content["recordings"] = _choose(contents["recordings"], "recordings", draft)
    elif contents["signal"]:
        draft.content["recordings"] = drafted
        draft.recordings = draft_recordings(contents["signal"], root, draft.to_do)
    elif contents["features"]:
        draft.content["table"] = _choose(contents["features"], "table", draft)
        return draft
    else:
        raise InputError(
            f"{data} holds no EEG file with a known suffix or header, and no feature table. "
            "For other files, write the manifest and its two tables by hand: see docs/your-data.md."
        )
    # A log may have an x_position column, or headers in another language.
    others = (path for path in contents["other"] if _lists_trials(path, draft.recordings))
    if logs := contents["trials"] or contents["features"] or list(others):
        _add_trials(draft, logs, root)
    else:
        _ask_for_trials(draft, out, contents["other"])
    if len(draft.recordings):
        _finish_recordings(draft)
    return draft


def _choose(files: list[Path], key: str, draft: Draft) -> Path:
    chosen = max(files, key=lambda file: (file.stem.casefold() == key, file.stat().st_size))
    if others := [file.name for file in files if file != chosen]:
        draft.to_do.append(f"Check {key}: {chosen.name!r} was chosen over {quoted(others)}.")
    return chosen


def _lists_trials(path: Path, recordings: pd.DataFrame) -> bool:
    """Whether a table has several rows for each recording, and a column of their ids."""
    with suppress(InputError):
        table = read_table(path)
        return len(table) > 2 * len(recordings) and bool(columns_of_ids(table, recordings))
    return False


def _add_trials(draft: Draft, logs: list[Path], root: Path) -> None:
    by_session = with_logs(draft.recordings, logs, root) if len(draft.recordings) else None
    if by_session is None:
        path = draft.content["trials"] = _choose(logs, "trials", draft)
    else:
        draft.recordings, path = by_session, by_session["trials"].dropna().iloc[0]
    table = read_table(path, expect=columns.HEADER_WORDS)
    found = columns.guess_columns(table)
    if "label" not in table and (name := columns.column_of_labels(table)):
        found["label"] = name
    found = columns_of_ids(table.drop(columns=list(found.values())), draft.recordings) | found
    if "dyad" in found or by_session is None:
        ids = pd.DataFrame({ours: table[theirs] for ours, theirs in found.items()})
        draft.recordings = with_spellings_of(ids, draft.recordings)
    keys: dict[str, Any] = {
        "columns": {ours: theirs for ours, theirs in found.items() if ours != theirs},
        "constants": _constants(found, draft.recordings, needs_session=by_session is None),
        "milliseconds": ["onset"] * columns.is_in_milliseconds(found.get("onset", "")),
        "labels": columns.guess_labels(table[found["label"]]) if "label" in found else {},
    }
    if guessed := [key for key in keys if keys[key]]:
        draft.to_do.append(f"Check what was guessed in the manifest: {listing(guessed)}.")
    if missing := [name for name in _MEANINGS if name not in {*found, *keys["constants"]}]:
        keys["columns"] |= dict.fromkeys(missing, columns.UNDECIDED)
        wanted = " and ".join(f"{name} ({_MEANINGS[name]})" for name in missing)
        draft.to_do.append(
            f"Under columns, name the column for {wanted}. {path.name} has {quoted(table, 12)}."
        )
    draft.content |= {key: value for key, value in keys.items() if value}
    if columns.UNDECIDED in draft.content.get("labels", {}).values():
        draft.to_do.append(
            f"Under labels, replace each {columns.UNDECIDED} by lie, truth or exclude."
        )
    draft.to_do.append(
        "Onsets are taken to count from the first sample of the deceiver's file or, if roles "
        "change, of the session's first listed file. If the table has its own clock, name the "
        f"marker that starts each trial, as markers: {{onset: NAME}}.{_markers(draft.recordings)}"
    )


def _constants(
    found: dict[str, str], recordings: pd.DataFrame, *, needs_session: bool
) -> dict[str, str]:
    """Fill in the columns that the trials lack and that have one value in the recordings."""
    values = {}
    if needs_session and "session" in recordings:
        values["session"] = recordings["session"].unique()
    if "role" in recordings:
        values["deceiver"] = recordings["person"][recordings["role"] == "deceiver"].unique()
    return {
        name: str(each[0]) for name, each in values.items() if name not in found and len(each) == 1
    }


def _ask_for_trials(draft: Draft, out: Path, tables: list[Path]) -> None:
    draft.content["trials"] = out / TRIALS_NAME
    draft.tables[TRIALS_NAME] = pd.DataFrame(columns=["dyad", "session", *_MEANINGS])
    seen = f" ({quoted((path.name for path in tables), 3)} did not look like one)" * bool(tables)
    draft.to_do.append(
        f"No table of trials was found{seen}. Fill in {TRIALS_NAME}, or point trials at your own "
        f"({', '.join(TABLE_SUFFIXES)}). If markers give the labels, replace trials by "
        "markers: {lie: NAME, truth: NAME}, and put deceiver or observer in the role column of "
        f"{RECORDINGS_NAME}.{_markers(draft.recordings)}"
    )
    if len(draft.recordings) and "role" not in draft.recordings:
        draft.recordings["role"] = ""


def _finish_recordings(draft: Draft) -> None:
    recordings = draft.tables[RECORDINGS_NAME] = draft.recordings
    if (recordings["dyad"] == "").all():
        advice = "The names show no pairs. Unless everyone was recorded alone, fill in dyad"
    elif (sizes := recordings.groupby("dyad")["person"].nunique() != 2).any():
        advice = f"Dyad {quoted(sizes.index[sizes])} does not have two people. Correct the ids"
    else:
        advice = "The ids were guessed from the files' names. Check them"
    draft.to_do.insert(0, f"{advice} in {RECORDINGS_NAME}.")


def _markers(recordings: pd.DataFrame) -> str:
    """Word the markers of the first recording, if it can be read as it stands."""
    from dyadecode.eeg.reading import read_header

    for row in recordings[:1].to_dict("records"):
        given = {key: row[key] for key in ("channels", "stream") if row.get(key)}
        recording = Recording(row["file"], **given)
        with suppress(InputError):
            counts = Counter(read_header(recording, RecordingKeys()).marker_names).most_common()
            names = listing((f"{name!r} ({count})" for name, count in counts), 12)
            return f" The markers of {recording.file.name}: {names or 'none'}."
    return ""
