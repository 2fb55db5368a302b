"""Sign-flip tests across dyads, corrected over bands and measures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from dyadecode.analyses.synchrony.contrasts import Contrast
from dyadecode.evaluate.data import Values
from dyadecode.evaluate.inference import max_statistic_p, p_values, sign_flip_null, t_interval
from dyadecode.evaluate.result import Result, Unit

Cell = tuple[str, str]
"""A measure and a band."""


@dataclass(frozen=True)
class Family:
    """One question, asked of every cell.

    Attributes
    ----------
    cells : sequence of (measure, band)
    two_sided : bool
        Otherwise only a positive mean counts.
    seed : int | None
        None skips `p` and `ci`.
    circles : mapping of str to int
        Dyads with the same number are averaged, and change sign as one.
    """

    cells: Sequence[Cell]
    two_sided: bool
    seed: int | None
    circles: Mapping[str, int] = field(default_factory=dict)

    def test(self, contrast: Contrast, statistic: str) -> dict[str, Result]:
        """Test every cell, and return them by name, as in ``plv_alpha``, the strongest first."""
        numbers = np.array([self.circles.get(dyad, dyad) for dyad in contrast.dyads])
        values = np.array([contrast.values[numbers == n].mean(0) for n in dict.fromkeys(numbers)])
        # No change of sign alters this scale, and the scaled mean rises and falls with Student's t.
        scale = np.maximum(np.sqrt((values**2).mean(axis=0)), 1e-12)
        means = values.mean(axis=0)
        size = self._size(means / scale)
        results = [
            Result(
                analysis=f"{measure}_{band}",
                statistic=statistic,
                value=float(means[index]),
                n_trials=sum(contrast.n_trials),
                units=_units(contrast, contrast.values[:, index]),
                settings={"measure": measure, "band": band, "n_independent": len(values)},
            )
            for index, (measure, band) in enumerate(self.cells)
        ]
        if self.seed is not None:
            null = self._size(sign_flip_null(values / scale, seed=self.seed))
            corrected, plain = max_statistic_p(size, null), p_values(size, null)
            results = [
                replace(
                    result,
                    ci=t_interval(values[:, index]),
                    p=float(corrected[index]),
                    p_uncorrected=float(plain[index]),
                    n_permutations=len(null),
                    chance=0.0,
                )
                for index, result in enumerate(results)
            ]
        order = np.lexsort((-np.abs(means), -size.round(9)))
        return {results[index].analysis: results[index] for index in order}

    def _size(self, means: Values) -> Values:
        return np.abs(means) if self.two_sided else means


def beating_all(tests: Mapping[str, dict[str, Result]]) -> dict[str, Result]:
    """Give each cell of the first test the largest p of all, whose results become its parts."""
    cells = []
    for name, first in next(iter(tests.values())).items():
        parts = {key: replace(test[name], analysis=key) for key, test in tests.items()}
        weakest = max(parts.values(), key=lambda part: part.p or 0)
        alone = max(parts.values(), key=lambda part: part.p_uncorrected or 0)
        # A difference whose direction depends on the surrogate is no finding.
        agree = len({np.sign(part.value or 0) for part in parts.values()}) == 1 or first.p is None
        p, p_alone = (weakest.p, alone.p_uncorrected) if agree else (1.0, 1.0)
        cells.append(replace(first, p=p, p_uncorrected=p_alone, parts=parts))
    return {cell.analysis: cell for cell in sorted(cells, key=lambda cell: cell.p or 0)}


def strongest(name: str, cells: dict[str, Result]) -> Result:
    """Let the first cell answer for the family, with all cells as its parts."""
    return replace(next(iter(cells.values())), analysis=name, parts=cells)


def _units(contrast: Contrast, values: Values) -> list[Unit]:
    return [
        Unit(dyad=dyad, value=float(value), n_trials=count)
        for dyad, value, count in zip(contrast.dyads, values, contrast.n_trials, strict=True)
    ]
