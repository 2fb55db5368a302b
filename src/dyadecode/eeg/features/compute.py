"""Cut epochs into windows, and compute the features of each."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dyadecode.eeg.features.complexity import MIN_SAMPLES, antropy_feature
from dyadecode.eeg.features.spectral import band_bins, log_band_power
from dyadecode.eeg.features.statistics import window_statistics
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.memory import require_memory
from dyadecode.study.columns import feature_name
from dyadecode.study.signal_settings import (
    ANTROPY_FEATURES,
    BANDS,
    DEFAULT_FEATURES,
    FEATURE_GROUPS,
    FEATURE_NAMES,
    PUBLISHED,
    standard_features,
)

Function: TypeAlias = Callable[[NDArray[np.float64]], float]
Feature: TypeAlias = str | Function | Mapping[str, Function]
"""A built-in name, a function of one window in µV, or such functions by name."""

_MIN_SAMPLES = 4  # two templates of three samples
_LARGEST = float(np.finfo(np.float32).max)
_CHUNK_SAMPLES = 2**16  # stays in the processor's cache


@dataclass(frozen=True)
class FeaturePlan:
    """The windows and features that a sampling rate and an epoch length allow.

    Attributes
    ----------
    starts : ndarray of int
        The first sample of each window.
    n_samples : int
        The length of a window.
    features : dict
        Each feature's name, with the user's function or None for a built-in one.
    notes : list of str
        What was skipped or narrowed.
    """

    starts: NDArray[np.intp]
    n_samples: int
    features: dict[str, Function | None]
    notes: list[str]


@dataclass(frozen=True)
class WindowFeatures:
    """Features of every window.

    Attributes
    ----------
    values : ndarray of float32, shape (trials, channels, features, windows)
        Always finite.
    features : list of str
        The names along the third axis, with ``band_power`` spelt out as its bands.
    notes : list of str
        What was skipped, and how many values were set by rule.
    """

    values: NDArray[np.float32]
    features: list[str]
    notes: list[str]

    @property
    def matrix(self) -> NDArray[np.float32]:
        """The values with one row per trial, in the order of `column_names`."""
        return self.values.reshape(len(self.values), np.prod(self.values.shape[1:]))

    def column_names(self, ch_names: Sequence[str], role: str = "deceiver") -> list[str]:
        """Name the columns of `matrix`."""
        return [
            feature_name(channel, feature, window, role=role)
            for channel in ch_names
            for feature in self.features
            for window in range(self.values.shape[3])
        ]


def window_starts(n_times: int, sfreq: float, length: float, overlap: float) -> NDArray[np.intp]:
    """Return the first sample of every whole window in an epoch of `n_times` samples."""
    step, n_samples = (length - overlap) * sfreq, round(length * sfreq)
    if n_samples < _MIN_SAMPLES:
        raise InputError(
            f"A window of {length:g} s holds {n_samples} samples at {sfreq:g} Hz, but features "
            f"need at least {_MIN_SAMPLES}. Raise the windows' length."
        )
    if n_samples > n_times:
        raise InputError(
            f"A window of {length:g} s does not fit in an epoch of {n_times / sfreq:g} s. "
            "Lower the windows' length, or lengthen the epoch."
        )
    if step < 1 - 1e-6:
        raise InputError(
            f"Windows of {length:g} s that overlap by {overlap:g} s advance by less than one "
            f"sample at {sfreq:g} Hz. Lower the overlap."
        )
    starts = np.floor(np.arange(n_times / step + 1) * step + 0.5 + 1e-6).astype(np.intp)
    return starts[starts + n_samples <= n_times]


def plan_features(
    n_times: int, sfreq: float, *, features: Iterable[Feature], length: float, overlap: float
) -> FeaturePlan:
    """Work out what `compute_features` will do, or why it cannot, without any data."""
    starts, n_samples = window_starts(n_times, sfreq, length, overlap), round(length * sfreq)
    asked = _by_name(features)
    chosen: dict[str, Function | None] = {}
    notes = []
    for name, function in asked.items():
        for member in FEATURE_GROUPS.get(name, (name,)):
            problem = _obstacle(member, n_samples, sfreq)
            if problem and member in asked:
                raise InputError(f"{problem}. Remove that feature, or lengthen the windows.")
            if problem:
                notes.append(f"{problem}, so it is left out.")
            else:
                chosen[member] = function
    if not chosen:
        raise InputError(" ".join([*notes, "No feature is left to compute; list at least one."]))
    notes += [
        f"{band} ends at {sfreq / 2:g} Hz, the highest frequency at {sfreq:g} Hz."
        for band, (_, high) in BANDS.items()
        if band in chosen and high > sfreq / 2
    ]
    return FeaturePlan(starts, n_samples, chosen, notes)


def compute_features(
    data: NDArray[np.floating[Any]],
    sfreq: float,
    *,
    features: Iterable[Feature] = DEFAULT_FEATURES,
    length: float = 0.5,
    overlap: float = 0.025,
) -> WindowFeatures:
    """Compute features in sliding windows.

    Parameters
    ----------
    data : ndarray, shape (trials, channels, samples)
        In volts.
    sfreq : float
    features : iterable of str, callable or mapping
        See `window_features`.
    length, overlap : float
        In seconds.
    """
    n_trials, n_channels, n_times = data.shape
    plan = plan_features(n_times, sfreq, features=features, length=length, overlap=overlap)
    shape = (n_trials * n_channels, len(plan.features), len(plan.starts))
    require_memory(4.0 * np.prod(shape), "The feature table", "Lower the windows' overlap.")
    values = np.empty(shape, dtype=np.float32)
    signals = sliding_window_view(data.reshape(-1, n_times), plan.n_samples, axis=1)
    counts: Counter[str] = Counter()
    step = max(1, _CHUNK_SAMPLES // (len(plan.starts) * plan.n_samples))
    for first in range(0, len(signals), step):
        windows = np.multiply(signals[first : first + step, plan.starts], 1e6, dtype=np.float64)
        found = _measure(windows.reshape(-1, plan.n_samples), sfreq, plan.features, counts)
        for index, name in enumerate(plan.features):
            values[first : first + step, index] = found[name].reshape(-1, len(plan.starts))
    total = shape[0] * shape[2]
    notes = [f"{count:,} of {total:,} windows {rule}." for rule, count in counts.items() if count]
    values_by_trial = values.reshape(n_trials, n_channels, *shape[1:])
    return WindowFeatures(values_by_trial, list(plan.features), plan.notes + notes)


def _measure(
    windows: NDArray[np.float64],
    sfreq: float,
    features: Mapping[str, Function | None],
    counts: Counter[str],
) -> dict[str, NDArray[np.float64]]:
    found = window_statistics(windows, entropy="sample_entropy" in features)
    if not np.isfinite(found["mean"]).all():
        raise InputError("The epochs hold NaN or infinite samples. Drop those epochs or channels.")
    varying = found["variance"] > 0
    counts["are flat"] += int((~varying).sum())
    counts["have no matching template, so their sample entropy is its upper bound"] += int(
        found["unmatched"].sum()
    )
    if bands := [name for name in features if name in BANDS]:
        found |= log_band_power(windows, sfreq, bands)
    for name, function in features.items():
        if function is not None:
            found[name] = _call_on_each(name, function, windows)
        elif name in ANTROPY_FEATURES:
            found[name] = np.zeros(len(windows))
            found[name][varying] = antropy_feature(name, windows[varying], sfreq)
            undefined = ~np.isfinite(found[name])
            found[name][undefined] = 0
            counts[f"have no defined {name}, which is 0 there"] += int(undefined.sum())
    return found


def _call_on_each(
    name: str, function: Function, windows: NDArray[np.float64]
) -> NDArray[np.float64]:
    outputs = [function(window) for window in windows.copy()]
    for output in outputs:
        value = np.asarray(output)
        if value.ndim or value.dtype.kind not in "biuf" or not abs(float(value)) < _LARGEST:
            shown = f"shape {value.shape}" if value.ndim else output
            raise InputError(
                f"The feature {name!r} must give one finite number for every window, flat ones "
                f"included, but gave {shown}."
            )
    return np.array(outputs, dtype=np.float64)


def _by_name(features: Iterable[Feature]) -> dict[str, Function | None]:
    named: dict[str, Function | None] = {}
    for feature in features:
        if feature == PUBLISHED:
            raise InputError(
                f"The features {PUBLISHED!r} belong to the card-game dataset's own files. "
                f"List features by name, such as {', '.join(DEFAULT_FEATURES)}."
            )
        if isinstance(feature, str):
            named |= dict.fromkeys(standard_features([feature]))
            continue
        own = (
            feature if isinstance(feature, Mapping) else {getattr(feature, "__name__", ""): feature}
        )
        for name, function in own.items():
            if not callable(function):
                raise InputError(f"A feature is a name or a function, not {function!r}.")
            if not name.isidentifier() or name in named or name in FEATURE_NAMES:
                raise InputError(
                    f"The function {name!r} needs a name of its own for its columns. "
                    "Pass it as {'my_feature': function}."
                )
            named[name] = function
    return named


def _obstacle(name: str, n_samples: int, sfreq: float) -> str | None:
    if name in BANDS and not band_bins(name, n_samples, sfreq).any():
        low, high = BANDS[name]
        return (
            f"{name} ({low:g}-{high:g} Hz) holds no frequency of a {n_samples}-sample window "
            f"at {sfreq:g} Hz"
        )
    if n_samples < MIN_SAMPLES.get(name, 0):
        return f"{name} needs {MIN_SAMPLES[name]} samples, but a window has {n_samples}"
    return None
