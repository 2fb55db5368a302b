"""Five measures of synchrony. Each is an inner product of two signals, once both are normalised.

====================  ======  ==============================================================
Measure               Range   Of analytic signals a and b, over the samples of one trial
====================  ======  ==============================================================
plv                   0, 1    The length of the mean of exp(i (phase a − phase b))
coherence             0, 1    The magnitude of Σ a b* / √(Σ |a|² Σ |b|²)
imaginary_coherence   0, 1    The magnitude of its imaginary part: 0 at lags of 0° and 180°
circular_correlation  0, 1    The magnitude of the correlation of sin(phase − mean phase)
envelope_correlation  −1, 1   Pearson's correlation of |a| and |b|
====================  ======  ==============================================================

These are HyPyP's definitions. All are symmetric in a and b, and 0 for a flat signal.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dyadecode.runtime.kernels import kernel

MEASURES = {
    "plv": "phase locking",
    "coherence": "coherence",
    "imaginary_coherence": "imaginary coherence",
    "circular_correlation": "circular correlation",
    "envelope_correlation": "envelope correlation",
}
"""Each measure's name, and what a reader calls it."""

_FLAT_POWER = 1e-18  # µV², summed over a trial
_TINY = np.float32(1e-30)


class Forms(NamedTuple):
    """A signal in the four forms that the measures multiply, each of unit length."""

    phase: NDArray[np.complex64]
    signal: NDArray[np.complex64]
    sine: NDArray[np.float32]
    envelope: NDArray[np.float32]


def normalise(analytic: NDArray[np.complex64]) -> Forms:
    """Return the forms of analytic signals in µV, of shape (..., samples)."""
    rows = np.ascontiguousarray(analytic, dtype=np.complex64).reshape(-1, analytic.shape[-1])
    phase, signal = np.zeros_like(rows), np.zeros_like(rows)
    sine, envelope = np.zeros((2, *rows.shape), dtype=np.float32)
    real = np.float32
    _fill_forms(rows.view(real), phase.view(real), signal.view(real), sine, envelope)
    return Forms._make(form.reshape(analytic.shape) for form in (phase, signal, sine, envelope))


def compare(a: Forms, b: Forms, multiply: Callable[[Any, Any], Any]) -> NDArray[np.float32]:
    """Return `MEASURES` along a new second axis, given the inner product of two forms."""
    phase, signal, sine, envelope = map(multiply, a, b)
    return np.stack([abs(phase), abs(signal), abs(signal.imag), abs(sine), envelope], axis=1)


@kernel
def _fill_forms(rows: Any, phases: Any, signals: Any, sines: Any, envelopes: Any) -> None:
    """Complex rows come as pairs of real numbers, which Numba vectorises."""
    n = sines.shape[1]
    root = np.float32(np.sqrt(n))
    for index in range(len(rows)):
        row, phase, sine, envelope = rows[index], phases[index], sines[index], envelopes[index]
        power = total = east = north = np.float32(0)
        for t in range(n):
            square = row[2 * t] * row[2 * t] + row[2 * t + 1] * row[2 * t + 1]
            envelope[t] = np.sqrt(square)
            power += square
            total += envelope[t]
        if power < _FLAT_POWER:
            envelope[:] = 0
            continue
        for t in range(n):
            shrink = np.float32(1) / (envelope[t] * root + _TINY)
            phase[2 * t] = row[2 * t] * shrink
            phase[2 * t + 1] = row[2 * t + 1] * shrink
            east += phase[2 * t]
            north += phase[2 * t + 1]
        mean = total / np.float32(n)
        for t in range(n):
            sine[t] = phase[2 * t + 1] * east - phase[2 * t] * north
            envelope[t] -= mean
        _to_unit_length(row, signals[index])
        _to_unit_length(sine, sine)
        _to_unit_length(envelope, envelope)


@kernel
def _to_unit_length(row: Any, out: Any) -> None:
    power = np.float32(0)
    for t in range(len(row)):
        power += row[t] * row[t]
    shrink = np.float32(1) / np.sqrt(power + _TINY)
    for t in range(len(row)):
        out[t] = row[t] * shrink
