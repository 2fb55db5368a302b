"""Learners whose memory does not grow with the study: they read labels and score in parts."""

from abc import abstractmethod
from collections.abc import Iterable

import numpy as np

from dyadecode.evaluate.core import Learner, Part, Predict, Stream
from dyadecode.evaluate.data import Data, Labels, Matrix, Split
from dyadecode.evaluate.labellings import Labellings


class Streaming(Learner):
    """A learner that is defined by its `stream`."""

    @abstractmethod
    def stream(self, data: Data, split: Split) -> Stream:
        """Do the work that needs no labels, and return the function that does the rest."""

    def prepare(self, data: Data, split: Split) -> Predict:
        stream = self.stream(data, split)

        def predict(labels: Labels) -> Matrix:
            part = joined(stream(Labellings.of([labels])))
            return np.concatenate([part(name) for name in split.tests])

        return predict


def joined(parts: Iterable[Part]) -> Part:
    """Return one part with the outputs of all."""
    first, *others = parts
    if not others:
        return first
    return lambda name: np.concatenate([part(name) for part in (first, *others)], axis=2)


def first_output(parts: Iterable[Part]) -> Part:
    """Return a part with only the first output."""
    first = next(iter(parts))
    return lambda name: first(name)[:, :, :1]
