"""Pairs and trials in BIDS. mne-bids reads each EEG file with its sidecars."""

from dyadecode.datasets.bids.events import load_trials
from dyadecode.datasets.bids.recordings import load, propose

__all__ = ["load", "load_trials", "propose"]
