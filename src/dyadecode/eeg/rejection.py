"""Find trials with gross artefacts. The rule never sees a label."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

_TIMES_USUAL = 4.0
_FLAT_SHARE = 0.02
_FLAT_MICROVOLTS = 0.1


def rejection_reasons(
    data: NDArray[np.floating[Any]],
    ch_names: Sequence[str],
    reject: Literal["auto", False] | float = "auto",
) -> list[str | None]:
    """Say why each trial of one recording should be dropped, or None to keep it.

    Parameters
    ----------
    data : ndarray, shape (trials, channels, samples)
        One person's cleaned epochs, in volts.
    ch_names : sequence of str
    reject : "auto" | float | False
        A peak-to-peak limit in µV, or ``auto`` for `amplitude_limits`. With either, flat trials go
        too. Trials with missing samples always go.
    """
    spans = np.ptp(data, axis=2).astype(np.float64) * 1e6
    whole = np.isfinite(spans).all(axis=1)
    reasons: list[str | None] = [None if is_whole else "missing samples" for is_whole in whole]
    if reject is False:
        return reasons
    largest = spans.max(axis=1)
    live = whole & (largest > _FLAT_MICROVOLTS)
    if live.any():
        live &= largest > _FLAT_SHARE * np.median(largest[live])
    for trial in np.flatnonzero(whole & ~live):
        reasons[trial] = "flat on every channel"
    if not live.any():
        return reasons
    limits = amplitude_limits(spans[live]) if reject == "auto" else np.full(len(ch_names), reject)
    for trial in np.flatnonzero(live & (spans > limits).any(axis=1)):
        worst = int(np.argmax(spans[trial] - limits))
        reasons[trial] = (
            f"{ch_names[worst]} spans {spans[trial, worst]:.0f} µV, "
            f"above its limit of {limits[worst]:.0f} µV"
        )
    return reasons


def amplitude_limits(spans: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return each channel's limit, from peak-to-peak amplitudes of shape (trials, channels).

    That is four times the channel's median, or the median channel's if that is more: a channel
    next to the reference is quiet, and no more prone to artefacts for it.
    """
    usual = np.median(spans, axis=0)
    return np.asarray(_TIMES_USUAL * np.maximum(usual, np.median(usual)))
