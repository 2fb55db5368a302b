"""Studies with a trace of known strength: made up entirely, or planted in a real study's noise."""

from dataclasses import dataclass, replace

import numpy as np

from dyadecode.datasets.feature_simulation import Scenario, simulate_features
from dyadecode.evaluate.data import Data, Matrix
from dyadecode.evaluate.relabel import Shuffle
from dyadecode.evaluate.strata import STRATUM
from dyadecode.study.feature_table import FeatureTable

_FEATURES = 20


@dataclass(frozen=True)
class Imagined:
    """Pairs who each deceive in one session, with a trace whose strength differs by person."""

    hypothesis: str
    dyads: int
    trials: int

    @property
    def nbytes(self) -> int:
        """The size of one study's features."""
        return 8 * self.dyads * self.trials * _FEATURES

    def draw(self, strength: float, seed: int) -> FeatureTable:
        """Return one study, in which lies lie `strength` standard deviations from truths."""
        scenario = Scenario(
            dyads=self.dyads,
            trials=self.trials,
            features=_FEATURES,
            uneven=True,
            universal=strength * (self.hypothesis == "h1"),
            person=strength * (self.hypothesis == "h2"),
            dyad=strength * (self.hypothesis == "h3"),
        )
        return simulate_features(scenario, seed)


@dataclass(frozen=True, eq=False)
class Planted:
    """A real study's trials and features. Labels are shuffled, so its own effect plays no part."""

    hypothesis: str
    data: Data
    spread: Matrix

    @classmethod
    def of(cls, hypothesis: str, data: Data) -> "Planted":
        """Measure each column's noise within strata, which scales what is planted."""
        squares = sum(data.X[rows].var(axis=0) * len(rows) for rows in data.groups(STRATUM))
        return cls(hypothesis, data, np.sqrt(squares / len(data.X), dtype=np.float32))

    @property
    def nbytes(self) -> int:
        """The size of one study's features."""
        return self.data.X.nbytes

    @property
    def dyads(self) -> int:
        """The study's dyads."""
        return len(self.data.groups("dyad"))

    @property
    def trials(self) -> int:
        """The median deceiver's trials."""
        return round(np.median(np.bincount(self.data.codes("dyad", "deceiver"))))

    def draw(self, strength: float, seed: int) -> FeatureTable:
        """Return the study with new labels, and a trace in a random direction for each owner."""
        data, rng = self.data, np.random.default_rng(seed)
        labels = Shuffle(1, seed)(data)[:, 0]
        owner = {"h2": "deceiver", "h3": "dyad"}.get(self.hypothesis)
        X = data.X.copy()
        for rows in data.groups(owner) if owner else [np.arange(len(X))]:
            direction = rng.standard_normal(data.series.max() + 1)[data.series]
            X[rows[labels[rows] == 1]] += (
                strength * self.spread * direction / np.linalg.norm(direction)
            )
        return FeatureTable(replace(data.assign(label=labels), X=X))


Source = Imagined | Planted
