"""The lie-minus-truth pattern that other dyads share, and its removal from test trials.

Left in, one universal pattern of uneven strength would pass for a personal one.
"""

import numpy as np

from dyadecode.evaluate.data import Data, Matrix, Split
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.splits import overlap
from dyadecode.evaluate.strata import centred_labels

_STANDARD_ERRORS_TRUSTED = 3


class CommonPattern:
    """Each dyad's lie-minus-truth direction, in scaled features, after `preparation`."""

    def __init__(self, data: Data, preparation: Preparation) -> None:
        dyads, contrast = data.codes("dyad"), centred_labels(data)
        contrast = (contrast / np.bincount(dyads, contrast**2)[dyads]).astype(np.float32)
        design = preparation.fit(data, Split(np.arange(len(dyads)), {}))
        self._directions = np.zeros((dyads.max() + 1, data.shape[1]), np.float32)
        for span, block in design.blocks():
            for dyad in np.unique(dyads[span]):
                self._directions[dyad] += (contrast[span] * (dyads[span] == dyad)) @ block
        self._products = (self._directions @ self._directions.T).astype(np.float64)
        self._scale = design.weights
        self._overlap = overlap(data)
        self._projections: dict[tuple[int, int], Matrix | None] = {}

    def projection(self, dyad: int, rival: int) -> Matrix | None:
        """Return what `Split.projections` needs to remove the pattern of the dyads not involved."""
        if (dyad, rival) not in self._projections:
            others = ~self._overlap[dyad]
            others[rival] = False
            self._projections[dyad, rival] = self._of(np.flatnonzero(others))
        return self._projections[dyad, rival]

    def _of(self, dyads: np.typing.NDArray[np.intp]) -> Matrix | None:
        if not len(dyads) or (energy := self._energy(dyads)) <= 0:
            return None
        direction = self._directions[dyads].mean(axis=0)
        unscaled = direction / np.where(self._scale > 0, self._scale, np.float32(np.inf))
        return np.stack([unscaled, direction * self._scale / np.float32(energy)])

    def _energy(self, dyads: np.typing.NDArray[np.intp]) -> float:
        """Estimate the squared length of the true pattern.

        With many features the mean direction is mostly noise, and dividing by its own squared
        length would remove only part of the pattern. Products of different dyads' directions hold
        no such noise. Where they cannot be told from zero, a floor keeps the removal gentle.
        """
        products = self._products[np.ix_(dyads, dyads)]
        if len(dyads) < 3:
            return float(products.mean())
        crossed = products[np.triu_indices(len(dyads), 1)]
        error = crossed.std(ddof=1) / np.sqrt(len(crossed))
        return float(min(products.mean(), max(crossed.mean(), _STANDARD_ERRORS_TRUSTED * error)))
