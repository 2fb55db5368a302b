"""Log band power of short windows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from dyadecode.study.signal_settings import BANDS

_POWER_FLOOR = 1e-20  # µV²/Hz; keeps a flat window finite


def band_bins(band: str, n_samples: int, sfreq: float) -> NDArray[np.bool_]:
    """Mark the bins of a window's one-sided spectrum that lie in a band."""
    low, high = BANDS[band]
    # Rounded, so that a bin on an edge falls on the same side at any rate.
    frequencies = np.round(np.arange(n_samples // 2 + 1) * sfreq / n_samples, 6)
    return (frequencies >= low) & (frequencies < high)


def hann(n_samples: int) -> NDArray[np.float64]:
    """Return the periodic Hann taper."""
    return np.hanning(n_samples + 1)[:-1]


def periodogram(windows: NDArray[np.float64], sfreq: float) -> NDArray[np.float64]:
    """Return the one-sided Hann periodogram of each demeaned window along the last axis."""
    n_samples = windows.shape[-1]
    taper = hann(n_samples)
    centred = windows - windows.mean(axis=-1, keepdims=True)
    centred *= taper / np.sqrt(sfreq * (taper @ taper))
    spectrum = fft.rfft(centred)
    power: NDArray[np.float64] = spectrum.real**2 + spectrum.imag**2
    power[..., 1 : (n_samples + 1) // 2] *= 2
    return power


def log_band_power(
    windows: NDArray[np.float64], sfreq: float, bands: Sequence[str]
) -> dict[str, NDArray[np.float64]]:
    """Return the natural log of the mean periodogram in each band, from windows in µV."""
    power = periodogram(windows, sfreq)
    bins = np.array([band_bins(band, windows.shape[1], sfreq) for band in bands])
    means = (bins / bins.sum(axis=1, keepdims=True)) @ power.T
    return dict(zip(bands, np.log(np.maximum(means, _POWER_FLOOR)), strict=True))
