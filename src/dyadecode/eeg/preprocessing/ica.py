"""Independent components, fitted by Picard on a sample of the recording."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MIN_RANK = 7
"""With fewer dimensions, a component that holds a blink holds much of the brain too."""

_MAX_COMPONENTS = 24
_SAMPLES_PER_WEIGHT = 20
_FIT_SAMPLES = 30_000
_FIT_RATE = 60.0  # Hz; ICA ignores order in time, so aliasing costs it nothing
_RANK_TOLERANCE = 1e-3  # of the median variance; a lost dimension keeps its file's rounding noise
_GROSS = 2.5


@dataclass(frozen=True)
class Components:
    """An unmixing (components, channels) and the scalp patterns (channels, components) it undoes.

    Sources have unit variance.
    """

    unmixing: NDArray[np.float64]
    patterns: NDArray[np.float64]

    def removal(self, which: list[int]) -> NDArray[np.float64]:
        """Return the matrix that subtracts these components and leaves all else in place."""
        return np.eye(len(self.patterns)) - self.patterns[:, which] @ self.unmixing[which]


def ordinary_segments(segments: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Mark the seconds without head-wide artefacts or dropouts. Blinks are local, and stay."""
    # Against the median channel, so that a blink at the reference does not reach them all.
    coarse = segments[..., :: max(1, segments.shape[2] // int(_FIT_RATE))]
    spans = np.median(np.ptp(coarse - np.median(coarse, axis=0), axis=2), axis=0)
    usual = np.median(spans)
    return np.asarray((spans <= _GROSS * usual) & (spans >= usual / _GROSS**2))


def fit_components(segments: NDArray[np.float64], sfreq: float) -> tuple[Components | str, int]:
    """Return the components of (channels, seconds, samples), or why there are none; the rank."""
    n_channels, n_segments, n_samples = segments.shape
    total = n_segments * n_samples
    stride = max(
        min(int(sfreq / _FIT_RATE), total // (_FIT_SAMPLES // 2)), total // _FIT_SAMPLES, 1
    )
    sample = np.ascontiguousarray(segments.reshape(n_channels, -1)[:, ::stride])
    variances, axes = np.linalg.eigh(sample @ sample.T / sample.shape[1])
    variances, axes = variances[::-1], axes[:, ::-1]
    rank = int((variances > _RANK_TOLERANCE * np.median(variances)).sum())
    rank = min(rank, int((variances > 1e-12 * variances[0]).sum()))
    if rank < MIN_RANK:
        return f"needs {MIN_RANK} independent channels, and there are {rank}", rank
    affordable = int(np.sqrt(min(total / sfreq * 2 * _FIT_RATE, total) / _SAMPLES_PER_WEIGHT))
    if affordable < MIN_RANK:
        return f"{total / sfreq:.0f} s of usable signal are too few", rank
    count = min(rank, affordable, _MAX_COMPONENTS)
    # An eigenvector's sign is arbitrary, and would otherwise move the solver's starting point.
    axes = (
        axes[:, :count] * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(n_channels)])[:count]
    )
    sizes = np.sqrt(variances[:count])
    whitening = (axes / sizes).T
    rotation = _picard(whitening @ sample)
    return Components(rotation @ whitening, (axes * sizes) @ rotation.T), rank


def _picard(white: NDArray[np.float64]) -> NDArray[np.float64]:
    from picard import picard

    with warnings.catch_warnings():
        # Gaussian background has no best rotation, so it may never settle. Artefacts settle first.
        warnings.filterwarnings("ignore", "Picard did not converge")
        _, rotation, _ = picard(
            white, whiten=False, w_init=np.eye(len(white)), max_iter=50, tol=2e-3
        )
    return np.asarray(rotation)
