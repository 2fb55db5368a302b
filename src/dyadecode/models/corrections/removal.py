"""Remove the control choice from the data: whole columns, or its share of every column."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from dyadecode.evaluate.data import Data, Labels, Matrix, Rows, Values
from dyadecode.evaluate.strata import STRATUM
from dyadecode.models.corrections.choices import (
    ALTRUISTIC,
    CONTROL,
    SELFISH,
    binary,
    centre_within,
    contrast_weights,
)


def control_p_values(X: Matrix, people: Rows, labels: Labels) -> Values:
    """Test each column's selfish-minus-altruistic contrast over people: (labellings, columns).

    The t-test is two-sided. Where it is undefined, p is 1.
    """
    weights = contrast_weights(people, binary(labels, SELFISH, ALTRUISTIC)).astype(np.float32)
    sums, squares = np.zeros((2, labels.shape[1], X.shape[1]))
    counts = np.zeros((labels.shape[1], 1))
    for person in np.unique(people):
        own = people == person
        contrasts = weights[own].T @ X[own]
        sums += contrasts
        squares += np.square(contrasts, dtype=float)
        counts += weights[own].any(axis=0)[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        t = sums * np.sqrt((counts - 1) / np.maximum(counts * squares - sums**2, 0))
    return np.asarray(np.nan_to_num(2 * stdtr(counts - 1, -np.abs(t)), nan=1.0))


def paired_choices(data: Data) -> Values | None:
    """Return, for each trial, the person's choice on the same question in the other task.

    It is NaN without such a trial. None if no trial has one.
    """
    if "question" not in data.trials:
        return None
    questions, in_control = data.codes("dyad", "deceiver", "question"), data.labels >= CONTROL
    means = pd.Series(data.labels % CONTROL).groupby(2 * questions + in_control).mean()
    choices = means.reindex(2 * questions + ~in_control).to_numpy()
    choices = np.where(data.trials["question"].isna(), np.nan, choices)
    return None if np.isnan(choices).all() else choices


def regress_out(X: Matrix, data: Data, rows: Rows) -> None:
    """Remove the other task's choices from each person's `rows`, whose centred features are `X`.

    With paired questions, each column is regressed on the paired choice. Without, each trial is
    regressed on the person's contrast in the other task.

    Both tasks are treated, and neither step notices a regressor's sign, so `X` (changed in place)
    is just what it would be if this were redone after any `Exchange`.
    """
    paired, labels = paired_choices(data), data.labels[rows]
    people, strata = data.codes("dyad", "deceiver")[rows], data.codes(STRATUM)[rows]
    for person in np.unique(people):
        tasks = [
            np.flatnonzero((people == person) & (labels // CONTROL == task)) for task in (0, 1)
        ]
        blocks = [X[own] for own in tasks]
        for own, other, block, others in zip(tasks, tasks[::-1], blocks, blocks[::-1], strict=True):
            if paired is None:
                within = np.unique(strata[other], return_inverse=True)[1]
                direction = _unit(centre_within(within, labels[other] % CONTROL) @ others)
                X[own] -= np.outer(block @ direction, direction)
            else:
                choices = pd.Series(paired[rows[own]])
                regressor = _unit(choices - choices.groupby(strata[own]).transform("mean"))
                X[own] -= np.outer(regressor, regressor @ block)


def _unit(vector: Values) -> Matrix:
    vector = np.nan_to_num(np.asarray(vector))
    return np.asarray(vector / (np.linalg.norm(vector) or 1), dtype=np.float32)
