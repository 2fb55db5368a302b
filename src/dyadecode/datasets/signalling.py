"""The signalling games of Lee, Niu, Zhu, Kayser and Hsu (2024): OpenNeuro ds005128, CC0."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dyadecode.fmri.bids import entities, events_files, preprocessed_files
from dyadecode.fmri.runs import OTHER_EVENTS
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import file_hash
from dyadecode.study.cells import as_numbers
from dyadecode.study.problems import at
from dyadecode.study.renaming import with_constants
from dyadecode.study.sources import Sources
from dyadecode.study.study import Study
from dyadecode.study.tables import read_table, require_columns

_FLAGS = ("isTaskDeception", "isChoiceSelfish", "isCatchTrial")
_PAYOUTS = ("payout_A_own", "payout_A_other", "payout_B_own", "payout_B_other")
_COLUMNS = ("trial", "decisionPhaseOnset", "buttonPressTime", *_FLAGS, *_PAYOUTS)


def propose(data: Path) -> dict[str, Any] | None:
    """Return the manifest for a copy of the dataset, with or without its images."""
    first = events_files(data)[:1]
    if not first or "isTaskDeception" not in read_table(first[0], expect=["onset"]):
        return None
    dataset = {"name": "signalling", "root": str(data), "licence": "CC0"}
    return {"name": "signalling", "modality": "fmri", "dataset": dataset}


def load(study: Study) -> Sources:
    """List each run as a session. A trial is an impulse at its button press.

    Catch trials are modelled, but get no row. ``question`` names the problem by its payoffs, which
    pairs the trials of the two games.
    """
    files = events_files(study.data_root)
    if not files:
        raise InputError(
            f"{study.data_root} holds no sub-*/func/*_events.tsv. Set dataset.root to the folder "
            "of ds005128."
        )
    recordings, trials = [], []
    for path, images in zip(files, preprocessed_files(study, study.data_root, files), strict=True):
        names, events = entities(path), _read_events(path)
        person, session = f"sub-{names['sub']}", names.get("run", "1")
        catches = events[events["isCatchTrial"] == 1]
        others = [(trial.buttonPressTime, 0.0, trial.trial) for trial in catches.itertuples()]
        recordings.append({"person": person, "session": session, OTHER_EVENTS: others, **images})
        trials.append(_trials(events.drop(catches.index)).assign(deceiver=person, session=session))
    return Sources(
        pd.DataFrame(recordings),
        with_constants(pd.concat(trials, ignore_index=True), study.manifest, "ds005128"),
        input_hashes={study.relative(path): file_hash(path) for path in files},
    )


def _read_events(path: Path) -> pd.DataFrame:
    table = read_table(path, expect=["onset"])
    require_columns(table, _COLUMNS, path.name)
    events = pd.DataFrame({name: as_numbers(table[name], path.name) for name in _COLUMNS})
    for name in _COLUMNS:
        valid = events[name].isin([0, 1]) if name in _FLAGS else np.isfinite(events[name])
        if not valid.all():
            wanted = "0 or 1" if name in _FLAGS else "a number"
            raise InputError(
                f"{at(path.name, events.index[~valid])}: {name} should be {wanted}. "
                "Download the file again."
            )
    return events


def _trials(events: pd.DataFrame) -> pd.DataFrame:
    payouts = events[list(_PAYOUTS)].to_numpy()
    # The selfish option first, whichever side it was shown on.
    payouts = np.where(payouts[:, [0]] >= payouts[:, [2]], payouts, payouts[:, [2, 3, 0, 1]])
    return pd.DataFrame(
        {
            "trial": events["trial"].astype(int),
            "label": events["isChoiceSelfish"].astype(int),
            "onset": events["buttonPressTime"],
            "task": np.where(events["isTaskDeception"] == 1, "deception", "control"),
            "question": ["{:g}:{:g} or {:g}:{:g}".format(*problem) for problem in payouts],
            "rt": events["buttonPressTime"] - events["decisionPhaseOnset"],
            "gain": payouts[:, 0] - payouts[:, 2],
            "loss": payouts[:, 3] - payouts[:, 1],
        }
    )
