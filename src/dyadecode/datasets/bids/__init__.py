"""EEG in BIDS. mne-bids reads each file with its sidecars; this package finds pairs and trials."""

from dyadecode.datasets.bids.events import load_trials
from dyadecode.datasets.bids.recordings import load, propose

__all__ = ["load", "load_trials", "propose"]
