"""A BIDS folder as a recordings table."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from dyadecode.datasets.bids.files import PARTICIPANTS, find_runs, read_participants
from dyadecode.datasets.bids.pairs import propose_pairs, settle_pairs, with_pairs
from dyadecode.evaluate.result import Exclusion
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import file_hash
from dyadecode.study.sources import Sources
from dyadecode.study.study import Study

_NOT_THE_GAME = re.compile(r"rest|baseline|eyes|practice|noise|calib", re.IGNORECASE)


def propose(data: Path) -> dict[str, Any] | None:
    """Return the manifest for a BIDS folder of EEG; otherwise None."""
    if not (data / "dataset_description.json").is_file() or (runs := find_runs(data)).empty:
        return None
    bids: dict[str, Any] = {"root": str(data)}
    tasks = runs["task"].unique()
    games = [task for task in tasks if not _NOT_THE_GAME.search(task)]
    if len(games) == 1 < len(tasks):
        bids["task"] = games[0]
        runs = runs[runs["task"] == games[0]]
    return {"name": data.name, "bids": bids | propose_pairs(runs, read_participants(data))}


def load(study: Study) -> Sources:
    """List every EEG run by dyad, session and person. `load_trials` reads their events."""
    bids, root = study.manifest.bids, study.data_root
    if bids is None:
        raise InputError("Name a BIDS folder as bids: FOLDER, not under dataset.")
    if (runs := find_runs(root, bids.task)).empty:
        raise InputError(f"{root} holds no sub-*/eeg/*_eeg file. Check bids.root in the manifest.")
    participants = read_participants(root)
    bids, notes = settle_pairs(runs, participants, bids)
    table = with_pairs(runs, participants, bids)
    unpaired, table = table[table["dyad"] == ""], table[table["dyad"] != ""]
    if "role" in participants:
        table = table.assign(role=table["sub"].map(participants["role"]))
    table = table.assign(run=_run_names(table), file=table["file"].map(str))
    reason = "it belongs to no pair"
    return Sources(
        table.drop(columns=["ses", "acq"]),
        excluded=[Exclusion(what=study.relative(file), reason=reason) for file in unpaired["file"]],
        notes=notes,
        input_hashes={PARTICIPANTS: file_hash(root / PARTICIPANTS)} if len(participants) else {},
    )


def _run_names(table: pd.DataFrame) -> pd.Series:
    """Name runs by the entities that tell one person's files in a session apart. Blank if none."""
    own = table.groupby(["dyad", "session", "person"])
    varying = [entity for entity in ("task", "acq", "run") if own[entity].nunique().max() > 1]
    if not varying:
        return pd.Series("", table.index)
    return table[varying].agg(lambda labels: "_".join(filter(None, labels)) or "1", axis=1)
