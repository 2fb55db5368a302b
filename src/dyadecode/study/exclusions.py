"""Leave out the recordings and trials that the manifest excludes, and say which they were."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dyadecode.evaluate.data import ABSENT
from dyadecode.evaluate.result import Exclusion
from dyadecode.study.manifest import Exclude
from dyadecode.study.problems import listing
from dyadecode.study.recordings import session_keys
from dyadecode.study.selection import matches
from dyadecode.study.sources import Sources


def without_excluded(sources: Sources, rules: Sequence[Exclude]) -> Sources:
    """Drop what `rules` name, and trials whose label is excluded, and list both in ``excluded``.

    Trials must be numbered already, so that dropping some renumbers none.
    """
    recordings, trials = sources.recordings, sources.trials
    named = [np.zeros(len(recordings), bool), *(_named_recordings(recordings, r) for r in rules)]
    excluded = [*sources.excluded, *rule_exclusions(rules)]
    if trials is not None:
        excluded += label_exclusions(trials)
        trials = trials[kept_trials(trials, rules, recordings)]
    kept = recordings[~np.any(named, axis=0)]
    return replace(sources, recordings=kept, trials=trials, excluded=excluded)


def _named_recordings(recordings: pd.DataFrame, rule: Exclude) -> NDArray[np.bool_]:
    """Mark the recordings that a rule names."""
    named = np.full(len(recordings), rule.trial is None)
    for key, values in rule.conditions.items():
        if key == "file":
            endings = [PurePath(value.replace("\\", "/")).parts for value in values]
            paths = [PurePath(file).parts for file in recordings["file"]]
            named &= [any(path[-len(end) :] == end for end in endings) for path in paths]
        else:
            named &= key in recordings and matches(recordings[key], values)
    return named


def _named_trials(
    trials: pd.DataFrame, rule: Exclude, recordings: pd.DataFrame | None = None
) -> NDArray[np.bool_]:
    """Mark the trials that a rule names, or whose deceiver's recording it names."""
    if rule.file is None:
        named = np.ones(len(trials), dtype=bool)
        for key, values in rule.conditions.items():
            column = "deceiver" if key == "person" else key
            named &= column in trials and matches(trials[column], values)
        return named
    if recordings is None:
        return np.zeros(len(trials), dtype=bool)
    keys = [key for key in session_keys(recordings) if key in trials]
    lost = recordings.loc[_named_recordings(recordings, rule), [*keys, "person"]]
    held = pd.MultiIndex.from_frame(trials[[*keys, "deceiver"]])
    return np.asarray(held.isin(pd.MultiIndex.from_frame(lost)))


def unused_rules(
    rules: Sequence[Exclude], trials: pd.DataFrame | None, recordings: pd.DataFrame | None
) -> list[str]:
    """Find rules that name nothing: a misspelt id would otherwise stay in the study unnoticed."""
    return [
        f"exclude: nothing has {_describe(rule)}. Spell ids as the tables do, or remove the entry."
        for rule in rules
        if not (recordings is not None and _named_recordings(recordings, rule).any())
        and (rule.trial is None if trials is None else not _named_trials(trials, rule).any())
    ]


def kept_trials(
    trials: pd.DataFrame, rules: Sequence[Exclude], recordings: pd.DataFrame | None = None
) -> NDArray[np.bool_]:
    """Mark the trials that neither a rule nor their label excludes."""
    named = [_named_trials(trials, rule, recordings) for rule in rules]
    return ~np.asarray(np.any([trials["label"].to_numpy() == ABSENT, *named], axis=0), dtype=bool)


def rule_exclusions(rules: Sequence[Exclude]) -> list[Exclusion]:
    """Return the entries of a result's ``excluded`` for the manifest's rules."""
    return [Exclusion(what=_describe(rule), reason=rule.reason) for rule in rules]


def label_exclusions(trials: pd.DataFrame) -> list[Exclusion]:
    """Return the entries for trials whose label is neither lie nor truth."""
    return trial_exclusions(trials[trials["label"] == ABSENT], "the manifest excludes its label")


def trial_exclusions(trials: pd.DataFrame, reason: str) -> list[Exclusion]:
    """Return an entry for each session of some trials that were left out."""
    return [
        Exclusion(
            what=f"dyad {dyad}, session {session}, trial{'s' * (len(numbers) > 1)} "
            + listing(numbers, len(numbers)),
            reason=reason,
        )
        for (dyad, session), numbers in trials.groupby(["dyad", "session"], sort=False)["trial"]
    ]


def _describe(rule: Exclude) -> str:
    """Word what a rule names, as in ``dyad 07, session 1 or 2``."""
    return ", ".join(f"{key} {' or '.join(values)}" for key, values in rule.conditions.items())
