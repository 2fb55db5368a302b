"""The naive decoder and its four corrections, as the outputs of one learner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dyadecode.evaluate.core import Learner, Predict
from dyadecode.evaluate.data import ABSENT, Data, Labels, Matrix, Rows, Split, Values
from dyadecode.evaluate.design import Design
from dyadecode.evaluate.splits import inner_folds
from dyadecode.evaluate.strata import STRATUM
from dyadecode.models.corrections.choices import CONTROL, LIE, TRUTH, binary, testing_only
from dyadecode.models.corrections.dual_goal import (
    deception_maps,
    distinct_columns,
    shear,
    tune_omega,
)
from dyadecode.models.corrections.removal import control_p_values, regress_out
from dyadecode.models.linear import LinearModel, Space, equal_weights
from dyadecode.runtime.parallel import map_tasks

METHODS = ("naive", "region_removal", "relabel", "regress_out", "dual_goal")

_CENTRE = "_centre"
_FITS_PER_LABELLING = 9


@dataclass(frozen=True)
class Tuning:
    """What the inner folds chose for each labelling, and whether ω reached its goal."""

    choices: Rows
    omegas: Values
    crossed: NDArray[np.bool_]


@dataclass
class Corrections(Learner):
    """Outputs are `METHODS`, then region removal at `cutoffs`, then the shear by each of `omegas`.

    Labels are those of `choices`. The model is tuned once, on the deception task, so the methods
    differ by their correction alone. Test rows are centred by person, never by run: unequal rates
    of selfish choices would otherwise move the two tasks' scores apart.

    Attributes
    ----------
    model : LinearModel
    cutoff : float
        Region removal drops the columns whose control contrast has a lower p than this.
    cutoffs, omegas : tuple of float
    task_size : int
    """

    model: LinearModel
    cutoff: float = 0.05
    cutoffs: tuple[float, ...] = ()
    omegas: tuple[float, ...] = ()
    task_size: int = field(default=64)

    def prepare(self, data: Data, split: Split) -> Predict:
        def predict(labels: Labels) -> Matrix:
            first, copies = distinct_columns(labels)
            labels = labels[:, first]
            fits = self.fit(data, split, labels, self.tune(data, split.train, labels))
            scores = {output: test @ maps.T for output, maps, test in fits}
            return np.stack([scores[output] for output in sorted(scores)], axis=2)[:, copies]

        return predict

    def tune(self, data: Data, rows: Rows, labels: Labels) -> Tuning:
        """Choose the model's settings, and then ω, for distinct labellings of the training rows."""
        whole = np.full((len(data.labels), labels.shape[1]), ABSENT, np.int8)
        whole[rows] = labels
        folds, lies = inner_folds(data, rows), binary(whole, LIE, TRUTH)
        first, copies = distinct_columns(lies)
        used = (lies != ABSENT).any(axis=1)
        needed = [Split(own.train[used[own.train]], own.tests) for own in testing_only(folds, used)]
        choices = self.model.choose(data, needed, lies[:, first])[copies]
        if (labels < CONTROL).all():
            return Tuning(choices, np.zeros(len(choices)), np.ones(len(choices), bool))
        return Tuning(choices, *tune_omega(self.model, data, folds, whole, choices))

    def fit(
        self, data: Data, split: Split, labels: Labels, tuning: Tuning
    ) -> Iterator[tuple[int, Matrix, Matrix]]:
        """Yield each output's number, its maps (labellings, columns), and the rows to score."""
        model, choices, number = self.model, tuning.choices, METHODS.index
        people, lies = data.codes("deceiver")[split.train], binary(labels, LIE, TRUTH)
        design = self._design(data, split, data.codes(STRATUM))
        space, test = Space(design.train()), design.test()

        naive = deception_maps(model, space, people, labels, choices)
        shared = shear(naive, space, people, labels)
        yield number("naive"), naive, test
        yield number("dual_goal"), naive - tuning.omegas[:, None].astype(np.float32) * shared, test
        for output, omega in enumerate(self.omegas, len(METHODS) + len(self.cutoffs)):
            yield output, naive - np.float32(omega) * shared, test

        p, weights = control_p_values(space.rows, people, labels), equal_weights(people, lies)
        cutoffs = [(number("region_removal"), self.cutoff), *enumerate(self.cutoffs, len(METHODS))]
        for output, cutoff in cutoffs:
            yield output, model.maps(space, lies, weights, choices, p >= cutoff), test

        regress_out(space.rows, data, split.train)
        maps = deception_maps(model, Space(space.rows), people, labels, choices)
        yield number("regress_out"), maps, test

        # Lies are set against both tasks' other trials, so the runs must keep their means.
        del space, design
        design = self._design(data, split, data.codes("dyad", "deceiver"))
        relabelled = np.where(labels == ABSENT, ABSENT, labels == LIE).astype(np.int8)
        first, copies = distinct_columns(np.vstack([relabelled, choices]))
        relabelled = relabelled[:, first]
        balanced = sum(
            equal_weights(people, np.where(relabelled == one, one, ABSENT)) for one in (0, 1)
        )
        weights = balanced / np.maximum(np.sum(balanced, axis=0), 1)
        maps = model.maps(Space(design.train()), relabelled, weights, choices[first])
        yield number("relabel"), maps[copies], design.test()

    def describe(self, data: Data, splits: Sequence[Split]) -> pd.DataFrame:
        """Return what each split's inner folds choose under the observed labels."""
        tasks = [split.train for split in splits]
        return pd.DataFrame(map_tasks(_describe, (self, data), tasks, description="Tuning"))

    def whole_brain(self, data: Data) -> dict[str, Matrix]:
        """Return the ``naive`` and ``dual_goal`` weights, tuned and fitted on everyone."""
        return map_tasks(_whole_brain, self, [data], description="Whole-brain weights")[0]

    def _design(self, data: Data, split: Split, groups: Rows) -> Design:
        centres = -1 - data.codes("dyad", "deceiver")
        centres[split.train] = groups[split.train]
        preparation = replace(self.model.preparation, center=_CENTRE)
        return preparation.fit(data.assign(**{_CENTRE: centres}), split)

    def batch_size(self, data: Data, split: Split) -> int:
        return self.task_size

    def task_bytes(self, data: Data, split: Split) -> float:
        n_rows, width = data.shape
        return float(10 * n_rows * width + self.task_size * (60 * width + 200 * n_rows) + 2e8)

    def seconds(self, data: Data, split: Split, n_labellings: int) -> float:
        once = self.model.fit_seconds(len(split.train), data.shape[1])
        return float(once * n_labellings * (_FITS_PER_LABELLING + len(self.cutoffs)))


def _describe(shared: tuple[Corrections, Data], rows: Rows) -> dict[str, float]:
    learner, data = shared
    tuning = learner.tune(data, rows, data.labels[rows, None])
    omega = {"omega": tuning.omegas[0], "reached_zero": tuning.crossed[0]}
    return learner.model.describe(tuning.choices[0]) | omega


def _whole_brain(learner: Corrections, data: Data) -> dict[str, Matrix]:
    rows, labels = np.arange(len(data.labels)), data.labels[:, None]
    tuning = learner.tune(data, rows, labels)
    fits = islice(learner.fit(data, Split(rows, {"unused": rows[:1]}), labels, tuning), 2)
    return {METHODS[output]: maps[0] for output, maps, _ in fits}
