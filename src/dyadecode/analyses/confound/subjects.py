"""The paper's subject level: one image for each person's lies, truths and control choices."""

import numpy as np
import pandas as pd

from dyadecode.analyses.choosers import task_of
from dyadecode.analyses.context import Analysis
from dyadecode.evaluate.data import Data
from dyadecode.evaluate.strata import STRATUM
from dyadecode.fmri.table import SUBJECT_LEVEL
from dyadecode.models.corrections.choices import CONTROL
from dyadecode.study.people import with_distinct_people


def subject_level(analysis: Analysis, data: Data) -> Data:
    """Return a row for each kind of choice: a run's own z map, or else a stratum's mean trial.

    A run's maps hold all its trials, so they cannot serve once `where` or `adjust` applies.
    """
    maps: Data | None = analysis.table.details.get(SUBJECT_LEVEL)
    if maps is None or analysis.settings["where"] or analysis.settings["adjust"]:
        kinds = _mean_trials(data, analysis.selection.covariates)
    else:
        kinds = _maps_of(maps, data)
    return Data(kinds.trials.drop(columns="question", errors="ignore"), kinds.X, kinds.columns)


def _mean_trials(data: Data, covariates: tuple[str, ...]) -> Data:
    groups = data.groups(STRATUM, "label")
    trials = data.trials.iloc[[rows[0] for rows in groups]].reset_index(drop=True)
    for name in covariates:
        trials[name] = [data.trials[name].iloc[rows].mean() for rows in groups]
    means = [data.features.read(rows).mean(axis=0) for rows in groups]
    return Data(trials, np.stack(means), data.columns)


def _maps_of(maps: Data, data: Data) -> Data:
    task = task_of(maps.trials)
    trials = with_distinct_people(maps.trials).assign(task=task)
    keys = [name for name in ("dyad", "deceiver", "session", "run", "task") if name in trials]
    used = pd.MultiIndex.from_frame(trials[keys]).isin(pd.MultiIndex.from_frame(data.trials[keys]))
    maps = Data(trials, maps.X, maps.columns).select(rows=used)
    labels = maps.labels + CONTROL * (maps.trials["task"] == "control")
    return maps.assign(label=labels, **{STRATUM: maps.codes(*keys)})
