"""A study's features, with the record of how they came to be."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from dyadecode.evaluate.data import Data
from dyadecode.evaluate.result import Exclusion


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """Every trial that has features, whatever `where` says.

    Attributes
    ----------
    data : Data
        Rows and columns are in an order that does not depend on the order of the input. In each
        row, one role's columns are either all finite or all NaN (that person has no data).
    excluded : list of Exclusion
        Recordings, channels and trials left out on the way here.
    notes : list of str
        What was found on the way that could change a conclusion.
    input_hashes : dict of str to str
        The SHA-256 of each input, by its path relative to the study.
    quality : DataFrame
        One row per recording: ``dyad``, ``session``, ``person``, and what was measured, removed
        and kept. Empty for a feature table that the user brought.
    recounted : bool
        Whether ``trial`` counts the rows of a user's table from which some may have been removed.
    details : dict
        What a modality adds, such as the brain mask that places the voxels.
    """

    data: Data
    excluded: list[Exclusion] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    input_hashes: dict[str, str] = field(default_factory=dict)
    quality: pd.DataFrame = field(default_factory=pd.DataFrame)
    details: dict[str, Any] = field(default_factory=dict)
    recounted: bool = False
