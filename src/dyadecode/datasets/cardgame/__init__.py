"""The two-person card-game EEG dataset of Chen, Fazli and Wallraven (2024)."""

from dyadecode.datasets.cardgame.manifest import propose
from dyadecode.datasets.cardgame.sources import load
from dyadecode.datasets.cardgame.table import clean_epochs, feature_table, is_cleaned

__all__ = ["clean_epochs", "feature_table", "is_cleaned", "load", "propose"]
