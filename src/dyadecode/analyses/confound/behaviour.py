"""What the two tasks' measures come to without any brain data."""

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from dyadecode.analyses.confound.measures import AUROCS
from dyadecode.evaluate.data import Data, Rows
from dyadecode.evaluate.scores import nanmean
from dyadecode.models.corrections.choices import MEASURES, score_tasks


def without_brain(data: Data) -> dict[str, float]:
    """Score the trials by ``gain`` less ``loss``, and by ``rt``, where those hold numbers."""
    numbers = {
        name: data.trials[name].astype(float)
        for name in ("gain", "loss", "rt")
        if name in data.trials and is_numeric_dtype(data.trials[name])
    }
    scores = {"payoff": numbers["gain"] - numbers["loss"]} if {"gain", "loss"} <= {*numbers} else {}
    scores |= {"rt": numbers["rt"]} if "rt" in numbers else {}
    baselines: dict[str, float] = {}
    for name, score in scores.items():
        known = [rows[score.notna().to_numpy()[rows]] for rows in data.groups("dyad")]
        values = [_measures(data, rows, score) for rows in known if len(rows)]
        if values:
            means = dict(zip(MEASURES, nanmean(np.array(values)), strict=True))
            baselines |= {f"{name}_{measure}": float(means[measure]) for measure in AUROCS}
    return baselines


def _measures(data: Data, rows: Rows, score: pd.Series) -> list[float]:
    scores = score.to_numpy(np.float32)[rows, None, None]
    return list(score_tasks(data, rows, data.labels[rows, None], scores)[0, 0])
