"""What a study is made of: its recordings and its trials."""

from dataclasses import dataclass, field

import pandas as pd

from dyadecode.evaluate.result import Exclusion


@dataclass(frozen=True, eq=False)
class Sources:
    """The two tables of a study.

    An adapter may return them in any order, with ids of any type and labels as words.
    `pipeline.sources.load_sources` validates them and brings them to the form described here.

    Attributes
    ----------
    recordings : DataFrame
        One row per person per session (and ``run``, if that column exists), in time order, and
        within a session as listed. ``dyad``, ``session``, ``run``, ``person`` and ``file`` (an
        absolute path) are text. ``channels`` and ``unit`` are text and ``sfreq`` a float, missing
        where not given. ``clock`` marks the recording that the onsets of its session and run count
        from. A BIDS study adds ``line_freq``, and ``bads`` and ``channel_types`` (a list and a
        dict, by the file's own channel names). Other columns are carried along.
    trials : DataFrame | None
        As `Data.trials`. None when markers define the trials.
    excluded : list of Exclusion
    notes : list of str
        What was found on the way that could change a conclusion.
    input_hashes : dict of str to str
        The SHA-256 of each table that was read, by `Study.relative` path. Signals are not hashed.
    """

    recordings: pd.DataFrame
    trials: pd.DataFrame | None = None
    excluded: list[Exclusion] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    input_hashes: dict[str, str] = field(default_factory=dict)
