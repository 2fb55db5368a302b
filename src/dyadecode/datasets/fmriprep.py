"""A BIDS dataset of BOLD runs that fMRIPrep has preprocessed."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from dyadecode.datasets.bids import bold_events
from dyadecode.datasets.bids.files import PARTICIPANTS, describe_runs, read_participants
from dyadecode.datasets.bids.pairs import propose_pairs, settle_pairs, with_pairs
from dyadecode.evaluate.result import Exclusion
from dyadecode.fmri.bids import entities, events_files, preprocessed_files
from dyadecode.fmri.runs import OTHER_EVENTS
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import file_hash
from dyadecode.study.applicable import refuse_other_ids
from dyadecode.study.logs import read_logs
from dyadecode.study.problems import quoted
from dyadecode.study.sources import Sources
from dyadecode.study.study import Study
from dyadecode.study.tables import join_tables

_TASKS = ("deception", "control")


def propose(data: Path) -> dict[str, Any] | None:
    """Return the manifest for a BIDS folder with functional runs, or for its fMRIPrep folder."""
    root = _raw_root(data)
    if not events_files(root) or any(root.glob("sub-*/**/eeg")):
        return None
    pairs = propose_pairs(describe_runs(events_files(root)), read_participants(root))
    return {"name": root.name, "modality": "fmri", "bids": {"root": str(data), **pairs}}


def load(study: Study) -> Sources:
    """List the runs, with the trials of their events unless a table replaces those."""
    bids, root = study.manifest.bids, _raw_root(study.data_root)
    assert bids is not None
    files = [path for path in events_files(root) if bids.task in (None, entities(path).get("task"))]
    if not files:
        task = f" of the task {bids.task!r}" if bids.task else ""
        raise InputError(f"{root} holds no sub-*/func/*_events.tsv{task}. Check the bids section.")
    listed, participants = describe_runs(files), read_participants(root)
    bids, notes = settle_pairs(listed, participants, bids)
    paired = with_pairs(listed, participants, bids)
    paired["dyad"] = paired["dyad"].where(paired["dyad"] != "", "sub-" + paired["sub"])
    paired["role"] = paired["sub"].map(participants.get("role", {})).astype(object)
    paired["run"] = paired["file"].map(_run_name)
    sources = (_for_a_table if study.manifest.trials else _from_events)(study, root, paired)
    hashes = {PARTICIPANTS: file_hash(root / PARTICIPANTS)} if len(participants) else {}
    return replace(
        sources, notes=[*notes, *sources.notes], input_hashes=sources.input_hashes | hashes
    )


def _run_name(path: Path) -> str:
    return "_".join(label for key, label in entities(path).items() if key not in ("sub", "ses"))


def _for_a_table(study: Study, root: Path, paired: pd.DataFrame) -> Sources:
    """List every run. The table needs a run column only where a session has several."""
    logs = read_logs(study, None)
    assert logs is not None
    if "task" not in logs.table and (paired["task"] == "control").any():
        raise InputError(
            f"{logs.files[0].name} needs a task column (deception or control), because some runs "
            "are named task-control. Add it, or read one task alone with bids.task."
        )
    runs = paired[["dyad", "session", "person", "run"]].reset_index(drop=True)
    if "run" not in logs.table and not runs.duplicated(["dyad", "session", "person"]).any():
        runs = runs.drop(columns="run")
    return Sources(runs.join(pd.DataFrame(preprocessed_files(study, root, list(paired["file"])))))


def _from_events(study: Study, root: Path, paired: pd.DataFrame) -> Sources:
    """List every run that has a lie or a truth. Other events are modelled, one regressor a kind.

    A run's trials are those on which its own person deceives. The partner's are other events.
    """
    runs, trials, spellings, told, notes = {}, {}, set(), {}, list[str]()
    for row in paired.to_dict("records"):
        path, person = row["file"], row["person"]
        events, is_trial = bold_events.read_events(path, study.manifest)
        spellings |= set(events["label"])
        if not is_trial.any():
            continue
        ids = {key: row[key] for key in ("dyad", "session", "run")}
        is_game = row["task"] in _TASKS and "task" not in study.manifest.columns
        game = {"task": row["task"]} if is_game else {}
        refuse_other_ids(events[is_trial], study.manifest, ids | game, path.name)
        if "task" not in events:
            events = events.assign(**game)
        dyad = paired[paired["dyad"] == ids["dyad"]].drop_duplicates("person")
        told[path], unread = bold_events.find_deceivers(
            study, events[is_trial], person, dyad, path.name
        )
        notes += [note for note in unread if note not in notes]
        is_own = told[path].reindex(events.index) == person
        if is_own.any():
            trials[path.name] = events[is_own].assign(deceiver=person, **ids)
        others = events.loc[~is_own, ["onset", "duration", "label"]].dropna(subset="onset")
        runs[path] = {"person": person, OTHER_EVENTS: others.to_numpy().tolist(), **ids}
    if not runs:
        raise InputError(
            f"No event in {root} is a lie or a truth; they are {quoted(sorted(spellings))}. "
            "Say which are which in the manifest, as in labels: {bluff: lie, honest: truth}."
        )
    if not trials:
        raise InputError(
            f"In {root}, every lie and truth is the partner's, by the deceiver or role in the "
            f"events or in {PARTICIPANTS}. Trials must be listed in the events of the deceiver's "
            "own run. To decode them all the same, say constants: {role: deceiver}."
        )
    images = preprocessed_files(study, root, list(runs))
    return Sources(
        pd.DataFrame([run | own for run, own in zip(runs.values(), images, strict=True)]),
        join_tables(trials),
        excluded=_unscanned(runs, told),
        notes=notes,
        input_hashes={study.relative(path): file_hash(path) for path in runs},
    )


def _unscanned(runs: dict[Path, dict[str, Any]], told: dict[Path, pd.Series]) -> list[Exclusion]:
    """List the partners' trials in sessions where their own runs hold none. Runs share no clock."""
    scanned = {
        (run["dyad"], run["session"], run["person"])
        for path, run in runs.items()
        if (told[path] == run["person"]).any()
    }
    return [
        Exclusion(
            what=f"{count} trials of {name or 'the partner'} in {path.name}",
            reason="the deceiver has no run whose own events list them",
        )
        for path, run in runs.items()
        for name, count in told[path].value_counts().items()
        if (run["dyad"], run["session"], name) not in scanned
    ]


def _raw_root(folder: Path) -> Path:
    """fMRIPrep copies no events, so its folder stands for the dataset that holds it."""
    is_derived = folder.parent.name == "derivatives" and not events_files(folder)
    return folder.parents[1] if is_derived else folder
