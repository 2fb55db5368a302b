"""Tuning, as a learner that calls the core on its own training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from dyadecode.evaluate.core import Learner, Predict, Scorer, evaluate_labellings
from dyadecode.evaluate.data import Data, Labels, Matrix, Rows, Split, Values
from dyadecode.evaluate.labellings import Labellings
from dyadecode.evaluate.scores import Auroc, nanmean
from dyadecode.evaluate.splits import inner_folds


@dataclass
class Tuned(Learner):
    """Keep, for each labelling, the output of `learner` that scores best in inner folds.

    Ties go to the earliest output.
    """

    learner: Learner
    inner: Callable[[Data, Rows], Sequence[Split]] = inner_folds
    scorer: Scorer = field(default_factory=Auroc)

    def __post_init__(self) -> None:
        self.threadsafe, self.task_size = self.learner.threadsafe, self.learner.task_size

    def prepare(self, data: Data, split: Split) -> Predict:
        predict_all = self.learner.prepare(data, split)

        def predict(labels: Labels) -> Matrix:
            merit = self.inner_values(data, split.train, Labellings.of([labels]))
            best = np.nan_to_num(merit, nan=-np.inf).argmax(axis=1)
            return np.take_along_axis(predict_all(labels), best[None, :, None], axis=2)

        return predict

    def inner_values(self, data: Data, rows: Rows, labels: Labellings) -> Values:
        """Return the mean inner score of the training `labels`: (labellings, outputs)."""
        folds, whole = self.inner(data, rows), labels.spread(rows, data.shape[0])
        return nanmean(evaluate_labellings(data, folds, self.learner, self.scorer, whole).stack())

    def batch_size(self, data: Data, split: Split) -> int:
        # All test sets' scores are held at once here, whatever `learner` would hold.
        together = Split(split.train, {"all": split.test_rows})
        return min(self.learner.batch_size(data, together), super().batch_size(data, split))

    def task_bytes(self, data: Data, split: Split) -> float:
        return 2 * self.learner.task_bytes(data, split)

    def seconds(self, data: Data, split: Split, n_labellings: int) -> float | None:
        once = self.learner.seconds(data, split, n_labellings)
        return None if once is None else once * (1 + len(self.inner(data, split.train)))
