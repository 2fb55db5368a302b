"""Fit one clock to another from two records of the same markers, neither of them complete.

Markers are never paired by their order. Every plausible pairing of a few anchors is grown outwards
while a line is refitted, and the best must clearly beat the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from dyadecode.evaluate.data import Rows, Values
from dyadecode.runtime.errors import InputError

_LARGEST_DRIFT = 5e-3
_SECONDS_TO_SEE_DRIFT = 10
_ANCHORS, _NEIGHBOURS, _SEEDS_PER_ANCHOR = 16, 12, 6
_SHARE_MATCHED = 0.75
_CLEARLY_TIGHTER = 4
_FITS_REMEMBERED = 1024


class MatchError(InputError):
    """The markers do not fix the clock."""


class AmbiguousMatchError(MatchError):
    """The markers fit more than one offset."""


@dataclass(frozen=True, eq=False)
class Clock:
    """A time t on the reference clock is ``offset + slope * t`` on this one.

    Attributes
    ----------
    pairs : ndarray, shape (matches, 2)
        The position of each matched marker in the reference's list and in this clock's.
    residual : float | None
        The worst misfit among them, in seconds.
    doubts : ndarray, shape (spans, 2)
        Reference times at which both have markers that do not match, as after lost samples.
    by_count : bool
        The markers are so regular that a shifted pairing fits too, with fewer matches.
    """

    offset: float = 0.0
    slope: float = 1.0
    pairs: Rows = field(default_factory=lambda: np.empty((0, 2), dtype=np.intp))
    residual: float | None = None
    doubts: Values = field(default_factory=lambda: np.empty((0, 2)))
    by_count: bool = False

    def __call__(self, times: Values) -> Values:
        """Convert reference times. Those in doubt become NaN."""
        in_doubt = (times[:, None] >= self.doubts[:, 0]) & (times[:, None] < self.doubts[:, 1])
        return np.where(in_doubt.any(axis=1), np.nan, self.offset + self.slope * times)


def fit_clock(
    reference: tuple[Values, Sequence[str]],
    other: tuple[Values, Sequence[str]],
    *,
    tolerance: float = 0.05,
    resolution: float = 0.002,
    minimum: int = 3,
    start_together: bool = False,
) -> Clock:
    """Fit offset and drift, or raise `MatchError`.

    Parameters
    ----------
    reference, other : (times, names)
        Markers in order of time, in seconds. Only equal names are paired.
    tolerance : float
        The largest misfit of a pair.
    resolution : float
        Misfits below this, such as one sample, say nothing about which pairing is right.
    minimum : int
        The fewest pairs that are believed.
    start_together : bool
        Among pairings that fit about equally well, prefer those without an offset.
    """
    first, second = (
        (np.asarray(times, float).tobytes(), tuple(names)) for times, names in (reference, other)
    )
    return _fit(first, second, tolerance, resolution, minimum, start_together)


# Each analysis lays the study out anew, and some do so twice, always from the same markers.
@lru_cache(_FITS_REMEMBERED)
def _fit(
    reference: tuple[bytes, Sequence[str]],
    other: tuple[bytes, Sequence[str]],
    tolerance: float,
    resolution: float,
    minimum: int,
    start_together: bool,
) -> Clock:
    shared = {name: code for code, name in enumerate(sorted(set(reference[1]) & set(other[1])))}
    if not shared:
        raise MatchError("they share no marker")
    a, b = (_Markers(np.frombuffer(times), names, shared) for times, names in (reference, other))
    flipped = len(a.times) > len(b.times)  # anchors come from the list that lacks fewer partners
    found = _pairings(b, a, tolerance) if flipped else _pairings(a, b, tolerance)
    pairings = [pairs[:, ::-1] if flipped else pairs for pairs in found]
    most = max(map(len, pairings))
    strong = [pairs for pairs in pairings if len(pairs) >= max(1, _SHARE_MATCHED * most)]
    if start_together:
        strong = [p for p in strong if abs(_through(p, a, b).offset) <= tolerance] or strong
    pairs, by_count = _choose(strong, a, b, resolution, minimum)
    doubts = _doubts(pairs, a, b) + a.start - tolerance
    clock = replace(_through(pairs, a, b), doubts=doubts, by_count=by_count)
    clock.pairs.flags.writeable = clock.doubts.flags.writeable = False  # callers share them
    return clock


class _Markers:
    """The markers with shared names, timed from the first of them, and searchable by name."""

    def __init__(self, times: Values, names: Sequence[str], codes: dict[str, int]) -> None:
        self.positions = np.flatnonzero([name in codes for name in names])
        self.codes = np.array([codes[name] for name in names if name in codes])
        self.start = float(times[self.positions[0]])
        self.times = times[self.positions] - self.start
        self.counts = np.bincount(self.codes, minlength=len(codes))
        self._stride = 4 * self.times[-1] + 1000
        self._order = np.lexsort((self.times, self.codes))
        self._keys = (self.codes * self._stride + self.times)[self._order]

    def nearest(self, times: Values, codes: Rows) -> tuple[Rows, Values]:
        """Return the closest marker of the same name to each time, and how far away it is."""
        keys = codes * self._stride + np.clip(times, 0, self.times[-1])
        after = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        before = (after - 1).clip(min=0)
        is_before = np.abs(self._keys[before] - keys) < np.abs(self._keys[after] - keys)
        found = self._order[np.where(is_before, before, after)]
        return found, np.abs(self.times[found] - times)


def _through(pairs: Rows, a: _Markers, b: _Markers) -> Clock:
    x, y = a.times[pairs[:, 0]], b.times[pairs[:, 1]]
    offset, slope = _line(x, y)
    return Clock(
        offset=offset + b.start - slope * a.start,
        slope=slope,
        pairs=np.column_stack([a.positions[pairs[:, 0]], b.positions[pairs[:, 1]]]),
        residual=float(np.abs(y - offset - slope * x).max()),
    )


def _pairings(a: _Markers, b: _Markers, tolerance: float) -> list[Rows]:
    pairings: list[Rows] = []
    tried: set[tuple[int, int]] = set()
    best = 0.0
    for anchor in np.unique(np.linspace(0, len(a.times) - 1, _ANCHORS).round().astype(int)):
        outwards = np.argsort(np.abs(a.times - a.times[anchor]), kind="stable")
        near = outwards[:_NEIGHBOURS]
        partners = np.flatnonzero(b.codes == a.codes[anchor])
        shifts = b.times[partners] - a.times[anchor]
        _, misfit = b.nearest(a.times[near] + shifts[:, None], a.codes[near])
        slack = tolerance + _LARGEST_DRIFT * np.abs(a.times[near] - a.times[anchor])
        overlap = np.searchsorted(a.times, b.times[-1] - shifts + tolerance) - np.searchsorted(
            a.times, -shifts - tolerance
        )
        promise = (misfit < slack).mean(axis=1) * overlap
        best = max(best, promise.max())
        for seed in np.lexsort((np.median(misfit, axis=1), -promise))[:_SEEDS_PER_ANCHOR]:
            if promise[seed] >= best / 2 and (anchor, partners[seed]) not in tried:
                pairs = _grow(a, b, outwards, shifts[seed], tolerance)
                tried.update(map(tuple, pairs.tolist()))
                pairings.append(pairs)
    return pairings


def _grow(a: _Markers, b: _Markers, outwards: Rows, shift: float, tolerance: float) -> Rows:
    """Pair ever more distant markers, allowing for as much drift as is still unknown."""
    offset, slope, unknown = shift, 1.0, _LARGEST_DRIFT
    distance = np.abs(a.times - a.times[outwards[0]])
    sizes = 4 * 2 ** np.arange(max(1, int(np.log2(len(outwards)))))
    for step, size in enumerate([*sizes, len(outwards), len(outwards)]):
        rows = np.sort(outwards[:size])
        found, misfit = b.nearest(offset + slope * a.times[rows], a.codes[rows])
        close = misfit <= tolerance + (unknown * distance[rows] if step <= len(sizes) else 0)
        rows, found, misfit = rows[close], found[close], misfit[close]
        if len(rows):
            offset, slope = _robust_line(a.times[rows], b.times[found], tolerance)
            span = np.ptp(a.times[rows])
            if span >= _SECONDS_TO_SEE_DRIFT:
                unknown = min(_LARGEST_DRIFT, tolerance / span)
    closest_first = np.argsort(misfit, kind="stable")
    once = np.sort(closest_first[np.unique(found[closest_first], return_index=True)[1]])
    return np.column_stack([rows[once], found[once]])


def _line(x: Values, y: Values) -> tuple[float, float]:
    slope = 1.0
    if np.ptp(x) >= _SECONDS_TO_SEE_DRIFT:
        centred = x - x.mean()
        drift = centred @ (y - x) / (centred @ centred)
        slope += float(np.clip(drift, -_LARGEST_DRIFT, _LARGEST_DRIFT))
    return float((y - slope * x).mean()), slope


def _robust_line(x: Values, y: Values, tolerance: float) -> tuple[float, float]:
    offset, slope = _line(x, y)
    misfit = np.abs(y - offset - slope * x)
    kept = misfit <= max(tolerance, np.median(misfit))
    return (offset, slope) if kept.all() else _line(x[kept], y[kept])


def _choose(
    strong: list[Rows], a: _Markers, b: _Markers, resolution: float, minimum: int
) -> tuple[Rows, bool]:
    def spread(pairs: Rows) -> float:
        x, y = a.times[pairs[:, 0]], b.times[pairs[:, 1]]
        offset, slope = _line(x, y)
        return max(resolution, float(np.median(np.abs(y - offset - slope * x))))

    if max(map(len, strong), default=0) >= 8:  # fewer residuals are too noisy to compare
        tightest = min(map(spread, strong))
        strong = [pairs for pairs in strong if spread(pairs) < _CLEARLY_TIGHTER * tightest]
    best = max(strong, key=len, default=np.empty((0, 2), dtype=np.intp))
    # Names that rarely match, such as each person's own key presses, are no evidence either way.
    believed = _reliable(best, a, b)[a.codes[best[:, 0]]].sum()
    possible = np.minimum(a.counts, b.counts).sum()
    if believed < max(minimum, possible / 4):
        raise MatchError(
            f"at best {len(best)} of their {len(a.times)} and {len(b.times)} like-named markers "
            "fall on one line"
        )
    chosen = set(map(tuple, best.tolist()))
    rivals = [
        len(pairs)
        for pairs in strong
        if len(chosen.intersection(map(tuple, pairs.tolist()))) < len(pairs) / 2
    ]
    # Lost triggers can make a shifted pairing the larger one, but it cannot span a whole list.
    spans_a_list = (best.min(axis=0) == 0) & (best.max(axis=0) + 1 == [len(a.times), len(b.times)])
    by_count = bool(rivals) and max(rivals) >= 0.9 * len(best) - 1
    if by_count and (max(rivals) == len(best) or not spans_a_list.any()):
        raise AmbiguousMatchError(
            f"the match is ambiguous: their {len(a.times)} and {len(b.times)} markers are so "
            f"regular that one offset pairs {len(best)} of them and another {max(rivals)}"
        )
    return best, by_count


def _reliable(pairs: Rows, a: _Markers, b: _Markers) -> np.typing.NDArray[np.bool_]:
    matched = np.bincount(a.codes[pairs[:, 0]], minlength=len(a.counts))
    return np.asarray(matched >= _SHARE_MATCHED * np.minimum(a.counts, b.counts))


def _doubts(pairs: Rows, a: _Markers, b: _Markers) -> Values:
    """Find the stretches between matches in which both lists have unmatched markers."""
    reliable = _reliable(pairs, a, b)
    stretches, loose = [], []
    for side, markers in enumerate((a, b)):
        unmatched = np.setdiff1d(np.flatnonzero(reliable[markers.codes]), pairs[:, side])
        loose.append(markers.times[unmatched])
        stretches.append(np.searchsorted(np.sort(pairs[:, side]), unmatched))
    ends = np.r_[np.sort(a.times[pairs[:, 0]]), np.inf]
    spans = []
    for stretch in np.intersect1d(stretches[0], stretches[1]):
        at_an_end = stretch in (0, len(pairs))
        if at_an_end or min((side == stretch).sum() for side in stretches) >= 2:
            spans.append((loose[0][stretches[0] == stretch][0], ends[stretch]))
    return np.array(spans).reshape(-1, 2)
