"""One model for each set of columns: a window, a channel, or everything but a channel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from dyadecode.evaluate.core import Learner, Predict
from dyadecode.evaluate.data import Data, Labels, Matrix, Rows, Split
from dyadecode.models.logistic import Logistic

_BATCH_CELLS = 2**25
_MOST_CELLS_PREPARED_TOGETHER = 2**26
_NEGLIGIBLE_VARIANCE = 1e-5  # of the longest row's: what float32 products can resolve


@dataclass(eq=False)
class ColumnSets(Learner):
    """Fit `learner` to each of the sets `alone`, then to all columns but each of `without`.

    Each fit is one output, in that order. Logistic regression prepares all columns once, so if
    it mixes windows, a set must hold all the windows of a channel and feature or none.
    """

    learner: Learner
    alone: Sequence[Rows]
    without: Sequence[Rows] = ()

    def __post_init__(self) -> None:
        self.threadsafe, self.task_size = self.learner.threadsafe, self.learner.task_size

    @property
    def n_outputs(self) -> int:
        """The number of models."""
        return len(self.alone) + len(self.without)

    def prepare(self, data: Data, split: Split) -> Predict:
        learner = self.learner
        # Preparing all columns at once saves time on a small table, but copies a large one.
        together = bool(self.without) or data.X.size <= _MOST_CELLS_PREPARED_TOGETHER
        if together and isinstance(learner, Logistic):
            design = learner.preparation.fit(data, split)
            train, test = design.train(), design.test()

        def models() -> Iterator[Predict]:
            # One at a time: together their inputs would be many copies of the table.
            if together and isinstance(learner, Logistic):
                return (learner.on_matrices(*pair) for pair in self._matrices(train, test))
            return (learner.prepare(data.select(columns=kept), split) for kept in self._kept(data))

        def predict(labels: Labels) -> Matrix:
            scores = np.empty((self.n_outputs, len(split.test_rows), labels.shape[1]), np.float32)
            for output, model in enumerate(models()):
                scores[output] = model(labels)[:, :, 0]
            return np.ascontiguousarray(scores.transpose(1, 2, 0))

        return predict

    def batch_size(self, data: Data, split: Split) -> int:
        fitting = max(1, _BATCH_CELLS // (len(split.test_rows) * self.n_outputs))
        return min(fitting, self.learner.batch_size(data, split))

    def task_bytes(self, data: Data, split: Split) -> float:
        table_bytes: float = 4.0 * (len(split.train) + len(split.test_rows)) * data.X.shape[1]
        return self.learner.task_bytes(data, split) + 2 * table_bytes + 12.0 * _BATCH_CELLS

    def seconds(self, data: Data, split: Split, n_labellings: int) -> float | None:
        """Scale up the estimate for one typical set of each kind."""
        kept, total = sorted(self._kept(data), key=len), 0.0
        for sets in filter(None, (kept[: len(self.alone)], kept[len(self.alone) :])):
            typical = data.select(columns=sets[len(sets) // 2])
            if (once := self.learner.seconds(typical, split, n_labellings)) is None:
                return None
            total += once * len(sets)
        return total

    def _kept(self, data: Data) -> Iterator[Rows]:
        yield from self.alone
        for columns in self.without:
            yield np.delete(np.arange(data.X.shape[1]), columns)

    def _matrices(self, train: Matrix, test: Matrix) -> Iterator[tuple[Matrix, Matrix]]:
        """Yield each model's training and test rows, with no more columns than training rows."""
        for columns in self.alone:
            own = train.take(columns, axis=1), test.take(columns, axis=1)
            yield own if len(columns) <= len(train) else _factorise(_products(*own))
        whole = None
        for columns in self.without:
            if train.shape[1] - len(columns) <= len(train):
                yield np.delete(train, columns, axis=1), np.delete(test, columns, axis=1)
                continue
            whole = _products(train, test) if whole is None else whole
            yield _factorise(whole - _products(train.take(columns, 1), test.take(columns, 1)))


def _products(train: Matrix, test: Matrix) -> Matrix:
    """Return the dot products of the training rows, then the test rows, with the training rows."""
    return np.concatenate([train @ train.T, test @ train.T])


def _factorise(products: Matrix) -> tuple[Matrix, Matrix]:
    """Return short rows with these dot products, which are all that an L2 model depends on.

    Pivoted Cholesky factorisation is several times faster than finding principal axes.
    """
    n_train = products.shape[1]
    gram = products[:n_train]
    floor = _NEGLIGIBLE_VARIANCE * gram.diagonal().max()
    factor, pivots, rank, _ = linalg.lapack.spstrf(gram.T, tol=floor, lower=True)
    if not rank:
        return np.zeros((n_train, 1), np.float32), np.zeros_like(products[n_train:, :1])
    factor, pivots = np.tril(factor[:, :rank]), pivots - 1
    test = linalg.solve_triangular(
        factor[:rank], products[n_train:, pivots[:rank]].T, lower=True, check_finite=False
    )
    return factor[np.argsort(pivots)], test.T
