"""LieWaves (Aslan, Baykara and Alakus, 2024): 27 people recorded alone, one label a recording."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dyadecode.evaluate.result import Exclusion
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import file_hash
from dyadecode.study.renaming import with_constants
from dyadecode.study.sources import Sources
from dyadecode.study.study import Study
from dyadecode.study.tables import read_table, require_columns
from dyadecode.study.trials import prepare_trials

_WORKBOOK = "Subject_Stimuli.xlsx"
_SFREQ = 128.0
_COLUMNS = {
    "subject": "deceiver",
    "session": "session",
    "stimuli 1": "first_bead",
    "stimuli 2": "second_bead",
    "lie/truth": "label",
}
_PUBLISHED_CODES = {"0": "lie", "1": "truth"}
# The files hold no markers. By the authors' description, a picture shows every 3 s from 1 s on.
_ONSETS = np.arange(1.0, 74.0, 3.0)
_PICTURE_SECONDS = 2.0


def propose(data: Path) -> dict[str, Any] | None:
    """Return the manifest for a folder that holds the dataset; otherwise None."""
    workbooks = [*data.glob(_WORKBOOK), *data.glob(f"*/{_WORKBOOK}")]
    if not (roots := [path.parent for path in workbooks if (path.parent / "Raw").is_dir()]):
        return None
    return {
        "name": "liewaves",
        "dataset": {
            "name": "liewaves",
            "root": str(roots[0]),
            "citation": "Aslan, M., Baykara, M. and Alakus, T. B. (2024). LieWaves: dataset for "
            "lie detection based on EEG signals and wavelets. Medical & Biological Engineering & "
            "Computing. Data: doi:10.17632/5gzxb2bzs2.2",
        },
        "epoch": {"tmin": 0.0, "tmax": _PICTURE_SECONDS},
    }


def load(study: Study) -> Sources:
    """Return the recordings in Raw, and a trial for each picture."""
    workbook = study.data_root / _WORKBOOK
    sessions = _read_sessions(workbook)
    names = "Raw/" + sessions["deceiver"] + sessions["session"] + ".csv"
    found = names.map(lambda name: (study.data_root / name).is_file())
    if not found.any():
        raise InputError(f"{study.data_root} holds no recording, such as {names.iloc[0]}.")
    recordings = sessions[["dyad", "session"]].assign(
        person=sessions["deceiver"], file=names, sfreq=_SFREQ, unit="uV"
    )
    trials = sessions[found].merge(pd.DataFrame({"onset": _ONSETS}), how="cross")
    return Sources(
        recordings[found],
        with_constants(trials, study.manifest, _WORKBOOK),
        excluded=[Exclusion(what=name, reason="the file is absent") for name in names[~found]],
        input_hashes={_WORKBOOK: file_hash(workbook)},
    )


def _read_sessions(workbook: Path) -> pd.DataFrame:
    table = read_table(workbook, expect=_COLUMNS).rename(columns=str.casefold)
    require_columns(table, _COLUMNS, _WORKBOOK)
    # A legend stands to the right of the table.
    table = table[list(_COLUMNS)].rename(columns=_COLUMNS)
    sessions = prepare_trials(table[table["deceiver"] != ""], _WORKBOOK, labels=_PUBLISHED_CODES)
    return sessions.drop(columns=["trial", "block"])
