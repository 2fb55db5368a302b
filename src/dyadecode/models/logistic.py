"""The default learner: L2 logistic regression, with all labellings in one fit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from dyadecode.evaluate.core import Part, Predict, Stream, as_stream
from dyadecode.evaluate.data import Data, Labels, Matrix, Split
from dyadecode.evaluate.design import CELLS_KEPT_IN_MEMORY, Design, Preparation
from dyadecode.evaluate.labellings import Labellings
from dyadecode.evaluate.streaming import Streaming
from dyadecode.models import solver
from dyadecode.models.wide import principal_scores

STRENGTH = 0.3
"""The default penalty, in units of the mean squared length of a training row."""

_FLOPS = 8e10  # of one core, for estimates only
_PRODUCTS_PER_FIT = 5
_BATCH_CELLS = 2**26


@dataclass
class Logistic(Streaming):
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

    def stream(self, data: Data, split: Split) -> Stream:
        design = self.preparation.fit(data, split)
        if design.shape[1] > design.shape[0]:
            return as_stream(self.on_matrices(design.train(), design.test()), split)
        problems = self.problems(design.gram(), design.shape[0])

        def parts(labels: Labellings) -> list[Part]:
            solutions = _solve_in_turn(design.blocks, labels, problems)
            return [held_out(design, [(slice(None), solution) for solution in solutions])]

        return parts

    def on_matrices(self, train: Matrix, test: Matrix) -> Predict:
        """Do what `prepare` does for matrices that are prepared already (training means zero)."""
        if train.shape[1] <= train.shape[0]:
            problems = self.problems(train.T @ train, len(train))
        else:
            train, test, values = principal_scores(train, test)
            problems = [
                solver.Problem(penalty, solver.diagonal_preconditioner(values, penalty))
                for penalty in self.penalties_for(values.sum() / len(train))
            ]

        def predict(labels: Labels) -> Matrix:
            solutions = _solve_in_turn(lambda: [(slice(None), train)], labels, problems)
            return _scores(test, [(slice(None), solution) for solution in solutions])

        return predict

    def with_first_output(self) -> "Logistic":
        """Return the same model with only its first penalty."""
        return self if self.penalties is None else replace(self, penalties=self.penalties[:1])

    def problems(self, gram: Matrix, n_rows: int) -> list[solver.Problem]:
        """Return one problem for each penalty, from XᵀX, which is overwritten."""
        penalties = self.penalties_for(gram.trace() / n_rows)
        preconditioners = solver.cholesky_preconditioners(gram, penalties)
        return list(map(solver.Problem, penalties, preconditioners))

    def penalties_for(self, squared_length: float) -> Sequence[float]:
        """Return the penalties for training rows of this mean squared length."""
        if self.penalties is not None:
            return self.penalties
        return [self.strength * (float(squared_length) or 1.0)]

    def batch_size(self, data: Data, split: Split) -> int:
        n_outputs = 1 if self.penalties is None else len(self.penalties)
        n_rows, width = len(split.train), data.shape[1]
        n_scored = split.n_test_rows if width > n_rows else split.largest_test
        return max(16, _BATCH_CELLS // (2 * n_scored * n_outputs + 30 * min(width, n_rows)))

    def task_bytes(self, data: Data, split: Split) -> float:
        n_rows, width = len(split.train), data.shape[1]
        cells = (n_rows + split.n_test_rows) * width
        held = cells if width > n_rows else min(cells, CELLS_KEPT_IN_MEMORY)
        return 4.0 * (held + 4 * min(n_rows, width) ** 2)

    def seconds(self, data: Data, split: Split, n_labellings: int) -> float:
        n_rows, width = len(split.train), data.shape[1]
        rank = min(n_rows, width)
        n_fits = n_labellings * (1 if self.penalties is None else len(self.penalties))
        flops = n_rows * (width * (rank + 300) + 2 * _PRODUCTS_PER_FIT * (rank + 40) * n_fits)
        return flops / _FLOPS


def held_out(design: Design, models: Sequence[tuple[slice, Matrix]]) -> Part:
    """Return the part whose outputs are these models: their columns, and what `solve` found."""

    def score(name: str) -> Matrix:
        runs = [_scores(block, models) for _, block in design.test_blocks(name)]
        return runs[0] if len(runs) == 1 else np.concatenate(runs)

    return score


def _scores(rows: Matrix, models: Sequence[tuple[slice, Matrix]]) -> Matrix:
    scores = np.empty((len(rows), models[0][1].shape[1], len(models)), np.float32)
    for output, (columns, solution) in enumerate(models):
        np.add(rows[:, columns] @ solution[:-1], solution[-1], out=scores[:, :, output])
    return scores


def _solve_in_turn(
    blocks: solver.Blocks, labels: Labels | Labellings, problems: Sequence[solver.Problem]
) -> list[Matrix]:
    """From the strongest penalty down, each solution starts the next."""
    solutions, start = {}, None
    for problem in sorted(problems, key=lambda problem: -problem.penalty):
        [start] = solver.solve(blocks, labels, replace(problem, start=start))
        solutions[problem] = start
    return [solutions[problem] for problem in problems]
