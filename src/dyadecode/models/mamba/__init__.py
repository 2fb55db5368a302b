"""Mamba with a mixture of experts, over a trial's sequence of windows. Needs the extra ``deep``."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dyadecode.evaluate.core import Learner, Predict
from dyadecode.evaluate.data import Data, Rows, Split
from dyadecode.evaluate.design import Preparation
from dyadecode.runtime.errors import DesignError, require_extra

_SECONDS_PER_TRIAL_WINDOW = 5e-4  # of a typical fit on one core, for estimates only


def __getattr__(name: str) -> Any:
    if name != "MambaMoEClassifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    _require_deep()
    from dyadecode.models.mamba.classifier import MambaMoEClassifier

    return MambaMoEClassifier


def learner(preparation: Preparation, **settings: Any) -> Learner:
    """Return the learner behind ``--model mamba-moe``; `settings` go to `MambaMoEClassifier`."""
    _require_deep()
    return MambaMoE(replace(preparation, windows="each"), settings)


@dataclass
class MambaMoE(Learner):
    """Fit a `MambaMoEClassifier` that is told which window each column belongs to."""

    preparation: Preparation
    settings: dict[str, Any]
    seed: int = 0

    threadsafe = False  # PyTorch has one global random generator
    task_size = 8

    def prepare(self, data: Data, split: Split) -> Predict:
        from dyadecode.models.classifiers import Classifier
        from dyadecode.models.mamba.classifier import MambaMoEClassifier

        settings = {"random_state": self.seed, **self.settings}
        estimator = MambaMoEClassifier(sequence_layout(data), **settings)
        return Classifier(estimator, self.preparation).prepare(data, split)

    def seconds(self, data: Data, split: Split, n_labellings: int) -> float:
        # Even one fit is slow, so the estimate must not wait for one.
        trials = min(max(len(split.train), 400), 1600)
        return n_labellings * trials * (8 + len(sequence_layout(data))) * _SECONDS_PER_TRIAL_WINDOW


def sequence_layout(data: Data) -> Rows:
    """Return the column that holds each series in each window, or -1: shape (windows, series).

    A column without a window is repeated in all of them.
    """
    windowed = data.columns["window"].notna().to_numpy()
    if not windowed.any():
        raise DesignError(
            "mamba-moe reads a sequence of windows, but no feature column ends in _w0, _w1 and so "
            "on. Name the columns as in x_Fz_mean_w0, or choose another model."
        )
    steps = np.unique(data.columns["window"][windowed].to_numpy(int), return_inverse=True)[1]
    layout = np.full((steps.max() + 1, data.series.max() + 1), -1, np.intp)
    layout[steps, data.series[windowed]] = np.flatnonzero(windowed)
    layout[:, data.series[~windowed]] = np.flatnonzero(~windowed)
    return layout


def _require_deep() -> None:
    require_extra("deep", "--model mamba-moe", "torch", "mambapy")
