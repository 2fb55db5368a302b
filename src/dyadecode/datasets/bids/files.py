"""What a BIDS folder holds, from its file names and participants.tsv."""

from pathlib import Path

import pandas as pd

from dyadecode.fmri.bids import entities
from dyadecode.runtime.errors import InputError
from dyadecode.study.order import natural_key
from dyadecode.study.problems import quoted
from dyadecode.study.tables import read_table, require_columns

PARTICIPANTS = "participants.tsv"

# A sidecar stands in for a signal that was not downloaded, so that `check` can name the gap.
_ENDINGS = (".vhdr", ".edf", ".bdf", ".set", ".fif", ".json")
_ENTITIES = ["sub", "ses", "task", "acq", "run"]


def find_runs(root: Path, task: str | None = None) -> pd.DataFrame:
    """Describe each EEG run, or each of one task."""
    stems: dict[Path, Path] = {}
    for ending in _ENDINGS:
        for folder in ("sub-*/eeg", "sub-*/ses-*/eeg"):
            for path in root.glob(f"{folder}/sub-*_eeg{ending}"):
                signal = path.with_suffix(".*") if ending == ".json" else path
                stems.setdefault(path.with_suffix(""), signal)
    files = sorted(stems.values(), key=lambda path: natural_key(str(path)))
    runs = describe_runs(files)
    if task is None or runs.empty:
        return runs
    if not (chosen := runs["task"] == task.removeprefix("task-")).any():
        raise InputError(f"bids.task: {root} has no task {task!r}, only {quoted(runs['task'])}.")
    return runs[chosen].reset_index(drop=True)


def describe_runs(files: list[Path]) -> pd.DataFrame:
    """Return a row for each file: ``file``, and its entities, with '' for those it lacks."""
    rows = [[entities(file).get(entity, "") for entity in _ENTITIES] for file in files]
    return pd.DataFrame(rows, columns=_ENTITIES).assign(file=files)


def read_participants(root: Path) -> pd.DataFrame:
    """Return participants.tsv by subject label, with '' for n/a. It is empty if absent."""
    if not (root / PARTICIPANTS).is_file():
        return pd.DataFrame()
    table = read_table(root / PARTICIPANTS, expect=["participant_id"]).replace("n/a", "")
    require_columns(table, ["participant_id"], PARTICIPANTS)
    labels = table.pop("participant_id").str.removeprefix("sub-")
    if labels.duplicated().any():
        raise InputError(f"{PARTICIPANTS} lists {quoted(labels[labels.duplicated()])} twice.")
    return table.set_axis(labels)


def events_file(signal: Path) -> Path:
    """Return the events.tsv that belongs to a run."""
    return signal.with_name(f"{signal.name.rpartition('_')[0]}_events.tsv")
