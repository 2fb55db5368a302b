"""A BIDS dataset of BOLD runs that fMRIPrep has preprocessed."""

from pathlib import Path
from typing import Any

import pandas as pd

from dyadecode.datasets.bids.files import describe_runs, read_participants
from dyadecode.datasets.bids.pairs import propose_pairs, settle_pairs, with_pairs
from dyadecode.fmri.bids import entities, events_files, preprocessed_files
from dyadecode.fmri.runs import OTHER_EVENTS
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import file_hash
from dyadecode.study.cells import as_numbers
from dyadecode.study.problems import quoted
from dyadecode.study.sources import Sources
from dyadecode.study.study import Study
from dyadecode.study.tables import join_tables, read_table, require_columns

_TASKS = ("deception", "control")
_PLAIN_LABELS = ("lie", "truth")


def propose(data: Path) -> dict[str, Any] | None:
    """Return the manifest for a BIDS folder with functional runs, or for its fMRIPrep folder."""
    root = _raw_root(data)
    if not events_files(root) or any(root.glob("sub-*/**/eeg")):
        return None
    pairs = propose_pairs(describe_runs(events_files(root)), read_participants(root))
    return {"name": root.name, "modality": "fmri", "bids": {"root": str(data), **pairs}}


def load(study: Study) -> Sources:
    """List every run that has a lie or a truth. Other events are modelled, one regressor a kind."""
    bids, root = study.manifest.bids, _raw_root(study.data_root)
    assert bids is not None
    files = [path for path in events_files(root) if bids.task in (None, entities(path).get("task"))]
    if not files:
        task = f" of the task {bids.task!r}" if bids.task else ""
        raise InputError(f"{root} holds no sub-*/func/*_events.tsv{task}. Check the bids section.")
    listed, participants = describe_runs(files), read_participants(root)
    bids, notes = settle_pairs(listed, participants, bids)
    dyads = with_pairs(listed, participants, bids).set_index("file")["dyad"].to_dict()
    runs, trials, spellings = {}, {}, set()
    for path in files:
        events, is_trial = _read_events(path, study.manifest.columns, study.manifest.labels)
        spellings |= set(events["label"])
        if not is_trial.any():
            continue
        names = entities(path)
        person = f"sub-{names.pop('sub')}"
        ids = {"session": names.pop("ses", "1"), "run": "_".join(names.values())}
        ids["dyad"] = dyads[path] or person
        if names.get("task") in _TASKS and "task" not in events:
            events["task"] = names["task"]
        trials[path.name] = events[is_trial].assign(deceiver=person, **ids)
        others = events.loc[~is_trial, ["onset", "duration", "label"]].dropna(subset="onset")
        runs[path] = {"person": person, OTHER_EVENTS: others.to_numpy().tolist(), **ids}
    if not runs:
        raise InputError(
            f"No event in {root} is a lie or a truth; they are {quoted(sorted(spellings))}. "
            "Say which are which in the manifest, as in labels: {bluff: lie, honest: truth}."
        )
    images = preprocessed_files(study, root, list(runs))
    return Sources(
        pd.DataFrame([run | own for run, own in zip(runs.values(), images, strict=True)]),
        join_tables(trials),
        notes=notes,
        input_hashes={study.relative(path): file_hash(path) for path in runs},
    )


def _raw_root(folder: Path) -> Path:
    """fMRIPrep copies no events, so its folder stands for the dataset that holds it."""
    is_derived = folder.parent.name == "derivatives" and not events_files(folder)
    return folder.parents[1] if is_derived else folder


def _read_events(
    path: Path, sources: dict[str, str], labels: dict[str, Any]
) -> tuple[pd.DataFrame, pd.Series]:
    """Return a run's events under our names for the columns, and which of them are trials."""
    events = read_table(path, expect=["onset"])
    sources = {"label": "label" if "label" in events else "trial_type"} | sources
    require_columns(events, ["onset", *sources.values()], path.name)
    events = events.assign(**{ours: events[theirs] for ours, theirs in sources.items()})
    events = events.replace("n/a", "")
    for name in ("onset", "duration"):
        events[name] = as_numbers(events[name], path.name) if name in events else 0.0
    # Event codes of 1 and 0 rarely mean lie and truth, unless their column is named for it.
    plain = (*_PLAIN_LABELS, *(labels or (("1", "0") if sources["label"] != "trial_type" else ())))
    return events.fillna({"duration": 0.0}), events["label"].str.casefold().isin(plain)
