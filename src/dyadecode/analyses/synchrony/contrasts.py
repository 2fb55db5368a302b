"""From trials to one value per dyad in each band and measure."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dyadecode.evaluate.data import Data, Rows, Values
from dyadecode.evaluate.inference import ALPHA, max_statistic_p, sign_flip_null
from dyadecode.evaluate.strata import STRATUM, has_pair

_TRIALS_PER_TREND = 8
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
    strata, numbers, order = data.codes(STRATUM), data.standardised(covariates), _order(data)
    questions = data.codes("question") if repeats_questions(data) else np.zeros_like(strata)

    def estimate(rows: Rows) -> tuple[Values, int] | None:
        n_paired = int(has_pair(strata[rows], data.labels[rows]).sum())
        trends = order[rows, : n_paired // _TRIALS_PER_TREND]
        asked = questions[rows, None] == np.unique(questions[rows])
        design = np.column_stack([data.labels[rows], numbers[rows], trends, asked])
        centred = _centred(design, strata[rows])
        label, others = centred[:, 0], centred[:, 1:]
        label = label - others @ np.linalg.lstsq(others, label, rcond=1e-9)[0]
        if label @ label < _NO_VARIANCE:
            return None
        return label @ values[rows] / (label @ label), n_paired

    return _by_dyad(data, values, estimate)


def labels_follow_order(data: Data) -> bool:
    """Tell whether, across dyads, lies favour some places in the block or session."""
    labels = _centred(data.labels[:, None], data.codes(STRATUM))
    links = mean_by_dyad(data, labels * _order(data)).values
    links = links / np.maximum(np.linalg.norm(links, axis=0), _NO_VARIANCE)
    p = max_statistic_p(np.abs(links.mean(axis=0)), np.abs(sign_flip_null(links)))
    return bool(p.min() <= ALPHA)


def _order(data: Data) -> Values:
    """Return curves of trial order, the most needed first: drift, then settling after a start."""
    trial = data.trials["trial"].astype(float)
    in_block = trial - trial.groupby(data.codes("dyad", "session", "block")).transform("min") + 1
    return np.column_stack([trial / trial.max(), np.log(in_block), 1 / in_block, np.log(trial)])


def _centred(columns: Any, strata: Rows) -> Values:
    table = pd.DataFrame(columns, dtype=float)
    return np.asarray(table - table.groupby(strata).transform("mean"))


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
