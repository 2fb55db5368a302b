"""A study as `init` proposes it."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(eq=False)
class Draft:
    """A manifest, the tables to write beside it, and what its user has to look at.

    Attributes
    ----------
    content : dict
        The manifest.
    tables : dict of str to DataFrame
        By file name.
    recordings : DataFrame
        The pairing, to be shown.
    to_do : list of str
        What is missing, and what was guessed.
    """

    content: dict[str, Any]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    recordings: pd.DataFrame = field(default_factory=pd.DataFrame)
    to_do: list[str] = field(default_factory=list)
