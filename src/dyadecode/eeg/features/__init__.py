"""Features of short windows of EEG."""

from dyadecode.eeg.features.compute import (
    Feature,
    WindowFeatures,
    compute_features,
    plan_features,
    window_starts,
)
from dyadecode.eeg.features.epochs import window_features

__all__ = [
    "Feature",
    "WindowFeatures",
    "compute_features",
    "plan_features",
    "window_features",
    "window_starts",
]
