"""The entropy and fractal measures that antropy computes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

MIN_SAMPLES = {"higuchi_fd": 21, "detrended_fluctuation": 60}
"""Shorter windows leave these measures fewer than two points at some scale, or a single scale."""


def antropy_feature(name: str, windows: NDArray[np.float64], sfreq: float) -> NDArray[np.float64]:
    """Return one measure, with antropy's defaults, for windows of shape (windows, samples)."""
    import antropy

    def each(function: Callable[..., float], rows: Any = windows) -> list[float]:
        return list(map(function, rows))

    def lempel_ziv() -> list[float]:
        above = windows > np.median(windows, axis=1, keepdims=True)
        return each(partial(antropy.lziv_complexity, normalize=True), above)

    measures: dict[str, Callable[[], Any]] = {
        "hjorth_mobility": lambda: antropy.hjorth_params(windows)[0],
        "hjorth_complexity": lambda: antropy.hjorth_params(windows)[1],
        "permutation_entropy": lambda: each(antropy.perm_entropy),
        "spectral_entropy": lambda: antropy.spectral_entropy(windows, sfreq),
        "svd_entropy": lambda: each(antropy.svd_entropy),
        "approximate_entropy": lambda: each(antropy.app_entropy),
        "lempel_ziv": lempel_ziv,
        "petrosian_fd": lambda: antropy.petrosian_fd(windows),
        "katz_fd": lambda: antropy.katz_fd(windows),
        "higuchi_fd": lambda: each(antropy.higuchi_fd),
        "detrended_fluctuation": lambda: each(antropy.detrended_fluctuation),
    }
    with np.errstate(all="ignore"):
        return np.asarray(measures[name](), dtype=np.float64)
