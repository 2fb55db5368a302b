"""Moments, zero crossings and sample entropy of many windows at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyadecode.runtime.kernels import kernel

ROWS = ("mean", "variance", "skewness", "kurtosis", "zero_crossings", "sample_entropy", "unmatched")
_MEAN, _VARIANCE, _SKEWNESS, _KURTOSIS, _CROSSINGS, _ENTROPY, _UNMATCHED = range(len(ROWS))

_FLAT_MICROVOLTS = 1e-9
_ROUNDING = 1e-13  # the mean of equal numbers differs from them by less than this share
_TOLERANCE = 0.2  # of the window's standard deviation

_LANES = 64  # windows side by side in the innermost loop
_WORD = 32  # samples that are compared with one sample at a time, a bit for each
_TEMPLATES = _WORD - 2  # templates of three samples that fit in a word
_GRID = 2.0**31 - 2.0**28  # the largest deviation, leaving 0.1 SD and more for the tolerance
_SIGN = 2**31


def window_statistics(
    windows: NDArray[np.float64], *, entropy: bool = True
) -> dict[str, NDArray[np.float64]]:
    """Return each statistic of `ROWS` for windows of shape (windows, samples), in µV.

    ``unmatched`` is 1 where no template matched, so that sample entropy is its upper bound.
    A flat window has a mean, and 0 for the rest.
    """
    out = np.zeros((len(ROWS), len(windows)))
    _fill_statistics(np.ascontiguousarray(windows, dtype=np.float64), entropy, out)
    return dict(zip(ROWS, out, strict=True))


@kernel
def _fill_statistics(windows: Any, entropy: bool, out: Any) -> None:
    n_windows, n = windows.shape
    levels = np.zeros((n + _WORD) * _LANES, dtype=np.int32)
    radii = np.zeros(_LANES, dtype=np.int32)
    bound = np.log((n - 2) * (n - 3) / 2)
    for first in range(0, n_windows, _LANES):
        width = min(_LANES, n_windows - first)
        for lane in range(width):
            _fill_moments(windows, first + lane, out)
        if not entropy:
            continue
        for lane in range(width):
            index = first + lane
            radii[lane] = _quantise(
                windows[index], out[_MEAN, index], out[_VARIANCE, index], levels, lane
            )
        short, long = _count_matches(levels, radii, n)
        for lane in range(width):
            if out[_VARIANCE, first + lane] == 0:
                continue
            if long[lane] == 0:
                out[_ENTROPY, first + lane] = bound
                out[_UNMATCHED, first + lane] = 1
            else:
                out[_ENTROPY, first + lane] = np.log(short[lane] / long[lane])


@kernel
def _fill_moments(windows: Any, index: int, out: Any) -> None:
    window = windows[index]
    n = len(window)
    total = 0.0
    for sample in range(n):
        total += window[sample]
    mean = total / n
    second = third = fourth = 0.0
    for sample in range(n):
        deviation = window[sample] - mean
        square = deviation * deviation
        second += square
        third += square * deviation
        fourth += square * square
    variance = second / n
    out[_MEAN, index] = mean
    if np.sqrt(variance) <= _FLAT_MICROVOLTS + _ROUNDING * abs(mean):
        return
    crossings = 0
    for sample in range(n - 1):
        crossings += (window[sample] < mean) != (window[sample + 1] < mean)
    out[_VARIANCE, index] = variance
    out[_SKEWNESS, index] = third / n / (variance * np.sqrt(variance))
    out[_KURTOSIS, index] = fourth / n / (variance * variance) - 3
    out[_CROSSINGS, index] = crossings


@kernel
def _quantise(window: Any, mean: float, variance: float, levels: Any, lane: int) -> int:
    """Put a window on a 32-bit grid in its lane of `levels`, and return the tolerance there.

    Integers compare twice as many lanes at a time as doubles, and the grid is some 50 times finer
    than single precision.
    """
    if variance == 0:
        return 0
    peak = 0.0
    for sample in range(len(window)):
        peak = max(peak, abs(window[sample] - mean))
    scale = _GRID / peak
    for sample in range(len(window)):
        levels[sample * _LANES + lane] = np.int32(np.rint((window[sample] - mean) * scale))
    return int(_TOLERANCE * np.sqrt(variance) * scale)


@kernel
def _count_matches(levels: Any, radii: Any, n: int) -> tuple[Any, Any]:
    """Count each lane's pairs of templates that match over two samples, and over three.

    Bit b of a word says whether sample i is close to sample ``start + b``. Templates match where
    the words of successive samples agree along a diagonal. Every step is narrowed to 32 bits,
    because Numba would widen it and halve the lanes in a register.
    """
    short = np.zeros(_LANES, dtype=np.int64)
    long = np.zeros(_LANES, dtype=np.int64)
    words = np.zeros(n * _LANES, dtype=np.uint32)
    for stop in range(n - 2, 1, -_TEMPLATES):
        start = max(stop - _TEMPLATES, 0)
        _compare(levels, radii, start, stop + 1, words)
        for i in range(stop - 1):
            later = np.uint32((1 << (stop - start)) - (1 << max(i + 1 - start, 0)))
            rows = words[i * _LANES :]
            for lane in range(_LANES):
                two = np.uint32(rows[lane] & (rows[_LANES + lane] >> 1) & later)
                three = np.uint32(two & (rows[2 * _LANES + lane] >> 2))
                short[lane] += _count_bits(two)
                long[lane] += _count_bits(three)
    return short, long


@kernel
def _compare(levels: Any, radii: Any, start: int, n_rows: int, words: Any) -> None:
    columns = levels[start * _LANES :]
    for i in range(n_rows):
        row, out = levels[i * _LANES :], words[i * _LANES :]
        for lane in range(_LANES):
            # |a − b| ≤ r in one signed comparison: the subtraction wraps what lies below.
            floor = np.int32(row[lane] - radii[lane] + _SIGN)
            ceiling = np.int32(2 * radii[lane] + 1 - _SIGN)
            word = np.uint32(0)
            for bit in range(_WORD):
                close = np.int32(columns[(_WORD - 1 - bit) * _LANES + lane] - floor) < ceiling
                word = np.uint32(word + word + close)
            out[lane] = word


@kernel
def _count_bits(word: Any) -> Any:
    word = np.uint32(word - ((word >> 1) & 0x55555555))
    word = np.uint32((word & 0x33333333) + ((word >> 2) & 0x33333333))
    word = np.uint32((word + (word >> 4)) & 0x0F0F0F0F)
    return np.uint32(word * 0x01010101) >> 24
