"""Synchrony between two people's EEG, trial by trial."""

from dyadecode.eeg.synchrony.measures import MEASURES
from dyadecode.eeg.synchrony.trials import (
    Pairs,
    channel_pairs,
    interbrain_features,
    synchrony_chunks,
    trial_synchrony,
    usable_bands,
)

__all__ = [
    "MEASURES",
    "Pairs",
    "channel_pairs",
    "interbrain_features",
    "synchrony_chunks",
    "trial_synchrony",
    "usable_bands",
]
