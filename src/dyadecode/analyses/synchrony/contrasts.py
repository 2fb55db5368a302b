"""From trials to one value per dyad in each band and measure."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dyadecode.evaluate.data import Data, Rows, Values
from dyadecode.evaluate.strata import STRATUM, has_pair

_FEWEST_TRIALS_FOR_A_TREND = 8
_LEAST_SHARE_PAIRED = 0.1
_NO_VARIANCE = 1e-6


@dataclass(frozen=True)
class Contrast:
    """The dyads that have a value, their values (dyads, cells), and the trials behind each."""

    dyads: list[str]
    values: Values
    n_trials: list[int]


def mean_by_dyad(data: Data, values: Values) -> Contrast:
    """Average trials, shape (trials, cells), within each dyad. Rows of NaN are passed over."""
    return _by_dyad(data, values, lambda rows: (values[rows].mean(axis=0), len(rows)))


def repeats_questions(data: Data) -> bool:
    """Tell whether dyads answer the same questions with both labels, so the two can be parted."""
    if "question" not in data.trials:
        return False
    return bool(has_pair(data.codes("dyad", "question"), data.labels).mean() >= _LEAST_SHARE_PAIRED)


def lie_minus_truth(data: Data, values: Values, covariates: tuple[str, ...]) -> Contrast:
    """Return each dyad's difference within strata, net of trial order, question and `covariates`.

    It is the label's coefficient in a regression with an intercept for each stratum, so neither
    the lie rate nor anything that differs between deceivers or blocks enters.
    """
    strata, numbers = data.codes(STRATUM), data.standardised((*covariates, "trial"))
    questions = data.codes("question") if repeats_questions(data) else np.zeros_like(strata)

    def estimate(rows: Rows) -> tuple[Values, int] | None:
        n_paired = int(has_pair(strata[rows], data.labels[rows]).sum())
        trends = numbers[rows, : None if n_paired >= _FEWEST_TRIALS_FOR_A_TREND else -1]
        asked = questions[rows, None] == np.unique(questions[rows])
        design = pd.DataFrame(np.column_stack([data.labels[rows], trends, asked]), dtype=float)
        centred = (design - design.groupby(strata[rows]).transform("mean")).to_numpy()
        label, others = centred[:, 0], centred[:, 1:]
        label = label - others @ np.linalg.lstsq(others, label, rcond=1e-9)[0]
        if label @ label < _NO_VARIANCE:
            return None
        return label @ values[rows] / (label @ label), n_paired

    return _by_dyad(data, values, estimate)


def _by_dyad(
    data: Data, values: Values, estimate: Callable[[Rows], tuple[Values, int] | None]
) -> Contrast:
    present = np.asarray(np.isfinite(values).all(axis=1))
    found = {}
    for dyad, rows in data.trials.groupby("dyad", sort=False).indices.items():
        if present[rows].any() and (outcome := estimate(rows[present[rows]])):
            found[str(dyad)] = outcome
    matrix = np.array([value for value, _ in found.values()]).reshape(len(found), values.shape[1])
    return Contrast(list(found), matrix, [count for _, count in found.values()])
