"""What is sound in a faulty table of trials, so that `check` can hold it against the files."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from dyadecode.runtime.errors import InputError
from dyadecode.study.cells import as_text
from dyadecode.study.trials import label_meanings, label_spellings, prepare_trials


def salvage_trials(frame: pd.DataFrame, labels: Mapping[str, str]) -> pd.DataFrame | None:
    """Prepare the rows that can be placed in time. Never analyse them: a label may be made up."""
    if not {"session", "deceiver", "onset"} <= set(frame):
        return None
    keys = [name for name in ("dyad", "session", "run", "deceiver") if name in frame]
    trials = frame.drop(columns=["trial", "block", "duration"], errors="ignore")
    written = label_spellings(frame.get("label", pd.Series("", frame.index, dtype=str)))
    stand_ins = pd.Series(np.resize(["lie", "truth"], len(frame)), frame.index)
    trials = trials.assign(
        label=written.map(label_meanings(labels)).fillna(stand_ins),
        onset=pd.to_numeric(as_text(frame["onset"]).str.replace(",", "."), errors="coerce"),
    )
    is_whole = np.isfinite(trials["onset"]) & (trials[keys].apply(as_text) != "").all(axis=1)
    with suppress(InputError):
        sound = trials[is_whole].drop_duplicates([*keys, "onset"])
        return prepare_trials(sound, labels={"exclude": "exclude"})
    return None
