"""Dual-goal tuning: shear a map along the control contrast until it stops predicting that task."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dyadecode.evaluate.core import Evaluation, Learner, Predict, evaluate
from dyadecode.evaluate.data import Data, Labels, Matrix, Rows, Split, Values
from dyadecode.evaluate.relabel import Given
from dyadecode.evaluate.scores import nanmean
from dyadecode.models.corrections.choices import (
    ALTRUISTIC,
    LIE,
    SELFISH,
    TRUTH,
    binary,
    contrast_weights,
    control_correlation,
)
from dyadecode.models.linear import LinearModel, Space, equal_weights

OMEGAS = np.concatenate([[0], np.geomspace(0.25, 64, 17)])
"""Noise inflates the contrast's length, so cancelling it in new people takes ω well above 1."""


def distinct_columns(labels: NDArray[np.integer]) -> tuple[Rows, Rows]:
    """Return where each distinct labelling first stands, and which of them each labelling is."""
    numbers: dict[bytes, int] = {}
    copies = np.array([numbers.setdefault(column.tobytes(), len(numbers)) for column in labels.T])
    return np.unique(copies, return_index=True)[1], copies


def deception_maps(
    model: LinearModel, space: Space, people: Rows, labels: Labels, choices: Rows
) -> Matrix:
    """Fit lies against truths, once for labellings that agree on them: (labellings, columns)."""
    lies = binary(labels, LIE, TRUTH)
    first, copies = distinct_columns(np.vstack([lies, choices]))
    lies = lies[:, first]
    return model.maps(space, lies, equal_weights(people, lies), choices[first])[copies]


def shear(maps: Matrix, space: Space, people: Rows, labels: Labels) -> Matrix:
    """Return each map's projection on the control contrast, within the columns that it uses.

    The corrected map is the map less ω times this.
    """
    weights = contrast_weights(people, binary(labels, SELFISH, ALTRUISTIC))
    contrasts = space.to_columns(weights.T.astype(np.float32) @ space.rows) * (maps != 0)
    energy = np.vecdot(contrasts, contrasts)
    shares = np.vecdot(contrasts, maps) / np.where(energy > 0, energy, 1)
    return np.asarray(shares[:, None] * contrasts)


def tune_omega(
    model: LinearModel, data: Data, folds: list[Split], labels: Labels, choices: Rows
) -> tuple[Values, NDArray[np.bool_]]:
    """Return `choose_omega` of the held-out control correlation, for distinct labellings."""
    first, others = data.assign(label=labels[:, 0]), Given(labels[:, 1:])
    found = evaluate(first, folds, _Sheared(model, choices), control_correlation, others)
    return choose_omega(found, folds, len(folds[0].train) + len(folds[0].test_rows))


def choose_omega(
    found: Evaluation, folds: list[Split], n_rows: int
) -> tuple[Values, NDArray[np.bool_]]:
    """Return the ω for a model of all `n_rows`, and whether the inner correlation reached zero.

    What ω needs above 1 is the contrast's noise over its signal, which falls in proportion to the
    training rows. The inner folds have fewer, so their own ω would reverse the confound.
    """
    omegas, crossed = first_zero(np.nan_to_num(nanmean(found.stack())))
    share = np.mean([len(fold.train) for fold in folds]) / n_rows
    return np.minimum(omegas, 1 + (omegas - 1) * share), crossed


def first_zero(correlations: Values) -> tuple[Values, NDArray[np.bool_]]:
    """Return the least ω at which each curve over `OMEGAS` reaches zero, and whether it does.

    A curve that stays positive gives its lowest point. Going past zero would only reverse the
    confound.
    """
    crossed = np.asarray((correlations <= 0).any(axis=1))
    after = np.where(crossed, (correlations <= 0).argmax(axis=1), correlations.argmin(axis=1))
    before = np.where(crossed, np.maximum(after - 1, 0), after)
    high, low = (correlations[np.arange(len(after)), index] for index in (before, after))
    share = high / np.where(high > low, high - low, 1)
    return OMEGAS[before] + share * (OMEGAS[after] - OMEGAS[before]), crossed


@dataclass
class _Sheared(Learner):
    """One output for each of `OMEGAS`. It takes all labellings at once, in the order of choices."""

    model: LinearModel
    choices: Rows

    def __post_init__(self) -> None:
        self.task_size = len(self.choices)

    def batch_size(self, data: Data, split: Split) -> int:
        return len(self.choices)

    def prepare(self, data: Data, split: Split) -> Predict:
        space, test = self.model.space(data, split)
        people = data.codes("deceiver")[split.train]

        def predict(labels: Labels) -> Matrix:
            maps = deception_maps(self.model, space, people, labels, self.choices)
            naive, shared = test @ maps.T, test @ shear(maps, space, people, labels).T
            return np.asarray(naive[..., None] - OMEGAS.astype(np.float32) * shared[..., None])

        return predict
