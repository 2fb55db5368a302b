"""One-second samples of a recording, on which every cleaning decision is made."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyadecode.eeg.features.spectral import periodogram


def sample_segments(raw: Any, picks: NDArray[np.intp], limit: int) -> NDArray[np.float64]:
    """Return up to `limit` evenly spread, demeaned seconds in µV: (channels, segments, samples).

    Seconds that touch an annotation starting with BAD are passed over, unless all of them do.
    """
    sfreq = raw.info["sfreq"]
    n_samples = min(max(round(sfreq), 1), raw.n_times)
    starts = np.arange(raw.n_times // n_samples) * n_samples
    usable = np.ones(len(starts), dtype=bool)
    annotations = raw.annotations
    for onset, duration, description in zip(
        annotations.onset - raw.first_time,
        annotations.duration,
        annotations.description,
        strict=True,
    ):
        if description.lower().startswith("bad"):
            first, last = (
                int(max(time, 0) * sfreq) // n_samples for time in (onset, onset + duration)
            )
            usable[first : last + 1] = False
    if usable.any():
        starts = starts[usable]
    starts = starts[np.linspace(0, len(starts) - 1, min(limit, len(starts))).astype(int)]
    segments = np.stack([raw[picks, start : start + n_samples][0] for start in starts], axis=1)
    segments -= segments.mean(axis=2, keepdims=True)
    segments *= 1e6
    return segments


def mean_spectra(
    segments: NDArray[np.float64], sfreq: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the frequencies, and each channel's mean power density over its segments."""
    spectra = np.array([periodogram(channel, sfreq).mean(axis=0) for channel in segments])
    return np.arange(spectra.shape[1]) * sfreq / segments.shape[2], spectra
