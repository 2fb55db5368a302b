"""Band-pass, notch and downsampling."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyadecode.eeg.preprocessing.planning import NOTCH_REACH, Plan, can_notch

_MAINS = (50.0, 60.0)
_PEAK_OVER_FLANKS = 2.0
_FLANKS = (3.0, 5.0)  # Hz from the peak: clear of a one-second Hann taper's main lobe


def choose_notch(
    plan: Plan, info: Any, frequencies: NDArray[np.float64], spectra: NDArray[np.float64]
) -> tuple[float | None, str | None]:
    """Return the mains frequency to remove, or None and the reason why there is none."""
    if plan.notch != "auto":
        return plan.notch or None, None
    sfreq = info["sfreq"]
    if declared := info["line_freq"]:
        if can_notch(declared, sfreq):
            return float(declared), None
        return None, f"skipped: {declared:g} Hz mains cannot be notched at {sfreq:g} Hz"
    prominence = {
        mains: _prominence(mains, frequencies, spectra)
        for mains in _MAINS
        if can_notch(mains, sfreq)
    }
    if not prominence:
        return None, f"skipped: neither 50 nor 60 Hz can be notched at {sfreq:g} Hz"
    mains = max(prominence, key=prominence.__getitem__)
    if prominence[mains] < _PEAK_OVER_FLANKS:
        return None, "skipped: the file names no mains frequency, and its spectrum shows none"
    return mains, None


def _prominence(
    mains: float, frequencies: NDArray[np.float64], spectra: NDArray[np.float64]
) -> float:
    """Return how far a peak stands above its flanks, in the upper quartile of channels."""
    distance = np.abs(frequencies - mains)
    flanks = (distance >= _FLANKS[0] - 0.1) & (distance <= _FLANKS[1] + 0.1)
    if not flanks.any():
        return 0.0
    floor = np.maximum(spectra[:, flanks].mean(axis=1), np.finfo(np.float32).tiny)
    return float(np.quantile(spectra[:, distance.argmin()] / floor, 0.75))


def filter_and_resample(raw: Any, picks: NDArray[np.intp], plan: Plan, mains: float | None) -> None:
    """Apply MNE's zero-phase filters to `picks` and lower the rate, in place."""
    if plan.low or plan.high:
        raw.filter(plan.low, plan.high, picks=picks)
    # The notch is cheaper at the lower rate, if it still fits there.
    early = mains is not None and not can_notch(mains, plan.sfreq)
    if early:
        _notch(raw, picks, mains, plan.high)
    if plan.sfreq < raw.info["sfreq"]:
        raw.resample(plan.sfreq)
    if not early:
        _notch(raw, picks, mains, plan.high)


def _notch(raw: Any, picks: NDArray[np.intp], mains: float | None, high: float | None) -> None:
    if mains is None:
        return
    sfreq = raw.info["sfreq"]
    harmonics = [
        frequency
        for frequency in np.arange(mains, sfreq / 2, mains)
        if can_notch(frequency, sfreq)
        and (frequency == mains or not high or frequency < 1.5 * high)
    ]
    raw.notch_filter(harmonics, picks=picks, notch_widths=1.0, trans_bandwidth=2 * NOTCH_REACH - 1)
