"""Thresholded partial least squares (T-PLS), with nested tuning. Features are never scaled."""

from dyadecode.evaluate.core import Learner
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.tuning import Tuned
from dyadecode.models.tpls.grid import TPLSGrid


def learner(preparation: Preparation) -> Learner:
    """Return T-PLS, with its components and kept fraction chosen in five inner folds."""
    return Tuned(TPLSGrid(preparation))
