"""Studies with a trace of known strength: made up entirely, or planted in a real study's noise."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dyadecode.datasets.feature_simulation import Scenario, simulate_features
from dyadecode.evaluate.data import Data, Matrix, Rows
from dyadecode.evaluate.features import Features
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
        strata = map(data.features.read, data.groups(STRATUM))
        squares = sum(block.var(axis=0) * len(block) for block in strata)
        return cls(hypothesis, data, np.sqrt(squares / data.shape[0], dtype=np.float32))

    @property
    def nbytes(self) -> int:
        """The size of one study's features."""
        return 4 * self.data.shape[0] * self.data.shape[1]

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
        owners = data.codes(owner) if owner else np.zeros(len(labels), np.intp)
        directions = rng.standard_normal((owners.max() + 1, data.series.max() + 1))[:, data.series]
        traces = strength * self.spread * directions / np.linalg.norm(directions, axis=1)[:, None]
        planted = _WithTraces(data.features, traces.astype(np.float32), owners, labels == 1)
        return FeatureTable(Data(data.trials.assign(label=labels), planted, data.columns))


@dataclass(eq=False)
class _WithTraces(Features):
    """Features with the trace of each row's owner added to the lies."""

    source: Features
    traces: Matrix
    owners: Rows
    lies: NDArray[np.bool_]

    @property
    def shape(self) -> tuple[int, int]:
        return self.source.shape

    def fill(self, out: Matrix, rows: Rows, columns: Rows | None) -> None:
        self.source.fill(out, rows, columns)
        traces, lies = self.traces if columns is None else self.traces[:, columns], self.lies[rows]
        out[lies] += traces[self.owners[rows[lies]]]


Source = Imagined | Planted
