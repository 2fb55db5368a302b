"""Take out of epochs the mains noise that cleaning was not asked to remove."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FREQUENCIES = (50, 60, 100, 120, 150, 180)
_SAMPLES_PER_TERM = 4


def remove_mains(epochs: NDArray[np.floating[Any]], sfreq: float) -> None:
    """Subtract the best-fitting mains sinusoids from (trials, channels, samples), in place.

    Mains lies outside every band, but a filter rings with it at an epoch's ends. Partners ring
    alike and surrogates do not, which passes for coupling.
    """
    n_times = epochs.shape[2]
    frequencies = [hertz for hertz in _FREQUENCIES if hertz <= sfreq / 2]
    frequencies = frequencies[: n_times // (4 * _SAMPLES_PER_TERM)]
    ramp = np.linspace(-1, 1, n_times)
    phases = 2 * np.pi * np.outer(frequencies, np.arange(n_times) / sfreq)
    waves = np.vstack([np.sin(phases), np.cos(phases)])
    waves = np.vstack([waves, waves * ramp])  # the ramps follow a frequency that is slightly off
    # Offset and drift are fitted too, so that they are not taken for mains, but they stay.
    fit = np.linalg.pinv(np.vstack([waves, np.ones(n_times), ramp]), rcond=1e-6)[:, : len(waves)]
    for epoch in epochs:
        epoch -= epoch @ fit @ waves
