"""Synchrony of the requested channel pairs in every trial, a few trials at a time."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dyadecode.eeg.synchrony.analytic import TRANSITION, analytic_signals
from dyadecode.eeg.synchrony.measures import MEASURES, Forms, compare, normalise
from dyadecode.runtime.errors import DesignError, InputError, suggest
from dyadecode.runtime.memory import require_memory
from dyadecode.study.columns import feature_name
from dyadecode.study.signal_settings import BANDS

Pairs: TypeAlias = str | Sequence[tuple[str, str]]
"""``matched`` (each site with the same site), ``all``, or (deceiver's, observer's) channels."""

Epochs: TypeAlias = NDArray[np.floating[Any]]

_CHUNK_SAMPLES = 2**18
_MIN_CYCLES = 1.0


def channel_pairs(pairs: Pairs, a_names: Sequence[str], b_names: Sequence[str]) -> NDArray[np.intp]:
    """Return the positions of the requested pairs in the two caps, shape (pairs, 2)."""
    a_index, b_index = (
        {name.casefold(): index for index, name in enumerate(names)} for names in (a_names, b_names)
    )
    if pairs == "all":
        pairs = list(product(a_names, b_names))
    elif pairs == "matched":
        pairs = [(name, name) for name in a_names if name.casefold() in b_index]
        if not pairs:
            raise DesignError("The partners' caps share no channel name, so none can be matched.")
    if isinstance(pairs, str) or not pairs or any(isinstance(p, str) or len(p) != 2 for p in pairs):
        raise InputError(f"pairs is 'matched', 'all' or a list of channel pairs, not {pairs!r}.")
    for pair in pairs:
        for name, index, names in zip(pair, (a_index, b_index), (a_names, b_names), strict=True):
            if name.casefold() not in index:
                raise InputError(f"There is no channel {name!r} to pair. {suggest(name, names)}")
    found = [(a_index[a.casefold()], b_index[b.casefold()]) for a, b in pairs]
    return np.array(list(dict.fromkeys(found)), dtype=np.intp)


def usable_bands(sfreq: float, n_times: int) -> list[str]:
    """Return the bands that fit below the Nyquist frequency, and a cycle of which fits an epoch."""
    return [
        band
        for band, (low, high) in BANDS.items()
        if high + TRANSITION <= sfreq / 2 and low * n_times / sfreq >= _MIN_CYCLES
    ]


def synchrony_chunks(
    a: Epochs,
    b: Epochs,
    sfreq: float,
    *,
    pairs: NDArray[np.intp],
    bands: Sequence[str],
    rows: NDArray[np.intp] | None = None,
    partners: NDArray[np.intp] | None = None,
) -> Iterator[NDArray[np.float32]]:
    """Yield successive trials' synchrony, shape (trials, partners, bands, measures, pairs).

    Parameters
    ----------
    a, b : ndarray, shape (trials, channels, samples)
        In volts.
    sfreq : float
    pairs : ndarray of int, shape (pairs, 2)
        From `channel_pairs`.
    bands : sequence of str
    rows : ndarray of int
        The trials of `a` to measure. By default, all.
    partners : ndarray of int, shape (rows, partners)
        The trials of `b` that each is compared with. By default, the same one.
    """
    rows = np.arange(len(a)) if rows is None else rows
    partners = rows[:, None] if partners is None else partners
    a_channels, a_side = np.unique(pairs[:, 0], return_inverse=True)
    b_channels, b_side = np.unique(pairs[:, 1], return_inverse=True)
    is_grid = len(pairs) == len(a_channels) * len(b_channels) > 1

    def multiply(x: Any, y: Any) -> Any:
        if is_grid:
            return (x @ y.conj().transpose(0, 2, 1))[:, a_side, b_side]
        return np.vecdot(_take(y, b_side, axis=1), _take(x, a_side, axis=1))

    width = max(len(a_channels), len(b_channels)) if is_grid else len(pairs)
    step = max(1, _CHUNK_SAMPLES // (width * a.shape[2]))
    for start in range(0, len(rows), step):
        wanted = partners[start : start + step]
        needed = np.unique(wanted)
        values = []
        for a_band, b_band in zip(
            analytic_signals(a[np.ix_(rows[start : start + step], a_channels)], sfreq, bands),
            analytic_signals(b[np.ix_(needed, b_channels)], sfreq, bands),
            strict=True,
        ):
            own, others = normalise(a_band), normalise(b_band)
            values.append(
                [
                    compare(own, Forms(*(_take(form, chosen, axis=0) for form in others)), multiply)
                    for chosen in np.searchsorted(needed, wanted.T)
                ]
            )
        yield np.array(values).transpose(2, 1, 0, 3, 4)


def _take(array: NDArray[Any], positions: NDArray[np.intp], axis: int) -> NDArray[Any]:
    """Like `numpy.take`, without a copy where every position is taken in order."""
    if np.array_equal(positions, np.arange(array.shape[axis])):
        return array
    return array.take(positions, axis=axis)


def trial_synchrony(
    a: Epochs, b: Epochs, sfreq: float, *, pairs: NDArray[np.intp], bands: Sequence[str]
) -> NDArray[np.float32]:
    """Return the synchrony of simultaneous trials, shape (trials, bands, measures, pairs)."""
    if (len(a), a.shape[2]) != (len(b), b.shape[2]):
        raise InputError(f"The partners' epochs differ in shape: {a.shape} and {b.shape}.")
    shape = (len(a), len(bands), len(MEASURES), len(pairs))
    require_memory(4.0 * np.prod(shape), f"Synchrony of {len(pairs):,} pairs", "Ask for fewer.")
    values, start = np.empty(shape, dtype=np.float32), 0
    for chunk in synchrony_chunks(a, b, sfreq, pairs=pairs, bands=bands):
        values[start : start + len(chunk)] = chunk[:, 0]
        start += len(chunk)
    return values


def interbrain_features(
    a: Epochs, b: Epochs, sfreq: float, a_names: Sequence[str], b_names: Sequence[str]
) -> tuple[NDArray[np.float32], list[str]]:
    """Return every measure in every usable band between the partners' matching channels.

    Returns
    -------
    matrix : ndarray of float32, shape (trials, columns)
    names : list of str
        ``x_ib_<channel>_<measure>_<band>``. Each value covers the whole epoch.
    """
    pairs, bands = channel_pairs("matched", a_names, b_names), usable_bands(sfreq, a.shape[2])
    if not bands:
        raise DesignError(
            f"Epochs of {a.shape[2]} samples at {sfreq:g} Hz hold no band in which to measure "
            "synchrony. Lengthen the epoch."
        )
    names = [
        feature_name(a_names[channel], measure, role="interbrain", band=band)
        for band, measure, channel in product(bands, MEASURES, pairs[:, 0])
    ]
    return trial_synchrony(a, b, sfreq, pairs=pairs, bands=bands).reshape(len(a), len(names)), names
