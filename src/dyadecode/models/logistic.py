"""The default learner: L2 logistic regression, with all labellings in one fit."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from dyadecode.evaluate.core import Learner, Predict
from dyadecode.evaluate.data import Data, Labels, Matrix, Split
from dyadecode.evaluate.design import Preparation
from dyadecode.models import solver

STRENGTH = 0.3
"""The default penalty, in units of the mean squared length of a training row."""

_FLOPS = 8e10  # of one core, for estimates only
_PRODUCTS_PER_FIT = 5
_BATCH_CELLS = 2**26


@dataclass
class Logistic(Learner):
    """L2 logistic regression. Scores are log odds.

    Attributes
    ----------
    preparation : Preparation
    penalties : sequence of float | None
        Values of 1 / C, each of which is one output. By default there is one penalty:
        `strength` times the mean squared length of a training row.
    strength : float
    """

    preparation: Preparation = field(default_factory=Preparation)
    penalties: Sequence[float] | None = None
    strength: float = STRENGTH

    def prepare(self, data: Data, split: Split) -> Predict:
        design = self.preparation.fit(data, split)
        if design.shape[1] > design.shape[0]:
            return self.on_matrices(design.train(), design.test())
        return self._on_tall(design.blocks, design.gram(), design.shape[0], design.test())

    def on_matrices(self, train: Matrix, test: Matrix) -> Predict:
        """Do what `prepare` does for matrices that are prepared already (training means zero)."""
        if train.shape[1] <= train.shape[0]:
            return self._on_tall(lambda: [(slice(None), train)], train.T @ train, len(train), test)
        scores, test, values = solver.principal_scores(train, test)
        penalties = self._penalties(values.sum() / len(train))
        preconditioners = [solver.diagonal_preconditioner(values, each) for each in penalties]
        return _predictor(lambda: [(slice(None), scores)], test, penalties, preconditioners)

    def _on_tall(self, blocks: solver.Blocks, gram: Matrix, n_rows: int, test: Matrix) -> Predict:
        penalties = self._penalties(gram.trace() / n_rows)
        preconditioners = solver.cholesky_preconditioners(gram, penalties)
        return _predictor(blocks, test, penalties, preconditioners)

    def _penalties(self, squared_length: float) -> Sequence[float]:
        if self.penalties is not None:
            return self.penalties
        return [self.strength * (float(squared_length) or 1.0)]

    def batch_size(self, data: Data, split: Split) -> int:
        n_outputs = 1 if self.penalties is None else len(self.penalties)
        per_labelling = len(split.train) // 2 + len(split.test_rows) * n_outputs * 2
        return max(
            16, _BATCH_CELLS // (per_labelling + 30 * min(data.X.shape[1], len(split.train)))
        )

    def task_bytes(self, data: Data, split: Split) -> float:
        n_rows, width = len(split.train), int(data.X.shape[1])
        held = n_rows * width if width > n_rows else min(n_rows * width, 2**25)
        return 4.0 * (held + len(split.test_rows) * width + 4 * min(n_rows, width) ** 2)

    def seconds(self, data: Data, split: Split, n_labellings: int) -> float:
        n_rows, width = len(split.train), int(data.X.shape[1])
        rank = min(n_rows, width)
        n_fits = n_labellings * (1 if self.penalties is None else len(self.penalties))
        flops = n_rows * (width * (rank + 300) + 2 * _PRODUCTS_PER_FIT * (rank + 40) * n_fits)
        return flops / _FLOPS


def _predictor(
    blocks: solver.Blocks,
    test: Matrix,
    penalties: Sequence[float],
    preconditioners: Sequence[solver.Precondition],
) -> Predict:
    def predict(labels: Labels) -> Matrix:
        scores = np.empty((len(test), labels.shape[1], len(penalties)), np.float32)
        solution = None
        # From the strongest penalty down, each solution starts the next.
        for output in sorted(range(len(penalties)), key=lambda index: -penalties[index]):
            solution = solver.solve(
                blocks, labels, penalties[output], preconditioners[output], solution
            )
            scores[:, :, output] = test @ solution[:-1] + solution[-1]
        return scores

    return predict
