"""Models of time: one for each window, and intervals of windows chosen in the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dyadecode.evaluate.core import Learner, Part, Stream
from dyadecode.evaluate.data import Data, Matrix, Rows, Split, Values
from dyadecode.evaluate.labellings import Labellings
from dyadecode.evaluate.splits import inner_folds
from dyadecode.evaluate.streaming import Streaming, joined
from dyadecode.evaluate.tuning import Tuned
from dyadecode.models.column_sets import ColumnSets
from dyadecode.models.logistic import Logistic

INNER_FOLDS = 3


def each_window(learner: Learner, data: Data) -> ColumnSets:
    """Return a learner with one output for each window of `data`, in time order."""
    if isinstance(learner, Logistic):
        learner = replace(learner, preparation=replace(learner.preparation, windows="each"))
    positions = data.columns.groupby("window").indices
    return ColumnSets(learner, [positions[window] for window in sorted(positions)])


@dataclass(frozen=True)
class Search:
    """Where to look for an interval: among outputs `start` to `stop` − 1, of `length` or any."""

    start: int
    stop: int
    length: int | None = None

    def best(self, auroc: Values) -> tuple[Rows, Rows]:
        """Return the start and stop of the best interval for each row of (labellings, windows).

        An interval's merit is the sum of its windows' AUROC above one half, over the root of
        their number, as the signal-to-noise ratio of a sum would be. So a window joins an interval
        if it has more than about half of that interval's mean excess.
        """
        excess = np.nan_to_num(auroc[:, self.start : self.stop] - 0.5)
        totals = np.pad(excess.cumsum(axis=1), [(0, 0), (1, 0)])
        merit = np.full(len(auroc), -np.inf)
        starts, lengths = np.zeros((2, len(auroc)), np.intp)
        for length in [self.length] if self.length else range(1, excess.shape[1] + 1):
            # Rounded, so that equal sums tie and the earliest and shortest interval wins.
            merits = ((totals[:, length:] - totals[:, :-length]) / np.sqrt(length)).round(9)
            better = merits.max(axis=1) > merit
            merit[better], lengths[better] = merits[better].max(axis=1), length
            starts[better] = self.start + merits[better].argmax(axis=1)
        return starts, starts + lengths


@dataclass(eq=False)
class WithIntervals(Streaming):
    """Add intervals, chosen in inner folds for every labelling, to the outputs of `windows`.

    After the windows come, for each search, the mean score of the chosen windows. Then come each
    search's start and stop, the same in every row, so that held-out scores record the choice.
    """

    windows: ColumnSets
    searches: Sequence[Search]

    def __post_init__(self) -> None:
        self.threadsafe, self.task_size = self.windows.threadsafe, self.windows.task_size
        self._tuned = Tuned(self.windows, _inner_folds)

    @property
    def choice_outputs(self) -> slice:
        """The outputs that hold the starts and stops."""
        return slice(-2 * len(self.searches), None)

    def stream(self, data: Data, split: Split) -> Stream:
        fit_windows = self.windows.stream(data, split)
        positions = np.arange(len(self.windows.sets))[:, None]

        def parts(labels: Labellings) -> list[Part]:
            inner = self._tuned.inner_values(data, split.train, labels)
            edges = np.transpose([search.best(inner) for search in self.searches], (2, 0, 1))
            starts, stops = edges[:, None, :, 0], edges[:, None, :, 1]
            weights = ((starts <= positions) & (positions < stops)) / (stops - starts)
            score_windows = joined(fit_windows(labels))

            def outputs(name: str) -> Matrix:
                scores = score_windows(name)
                means = (scores.swapaxes(0, 1) @ weights.astype(np.float32)).swapaxes(0, 1)
                choices = edges.reshape(len(edges), -1)
                choices = np.broadcast_to(choices, (len(scores), *choices.shape))
                return np.concatenate([scores, means, choices], axis=2, dtype=np.float32)

            return [outputs]

        return parts

    def choices(self, outputs: Matrix) -> Rows:
        """Read (rows, searches, 2) starts and stops from held-out outputs that end in them."""
        return outputs[:, self.choice_outputs].astype(np.intp).reshape(len(outputs), -1, 2)

    def batch_size(self, data: Data, split: Split) -> int:
        return self.windows.batch_size(data, split)

    def task_bytes(self, data: Data, split: Split) -> float:
        return self.windows.task_bytes(data, split)

    def seconds(self, data: Data, split: Split, n_labellings: int) -> float | None:
        return self._tuned.seconds(data, split, n_labellings)


def _inner_folds(data: Data, rows: Rows) -> list[Split]:
    return inner_folds(data, rows, INNER_FOLDS)
