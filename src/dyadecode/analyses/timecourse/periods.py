"""Where each window lies in time: before, during or after the answer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dyadecode.analyses.context import Analysis
from dyadecode.evaluate.data import Rows, Values
from dyadecode.pipeline.timing import is_time
from dyadecode.runtime.errors import InputError
from dyadecode.study.recording_settings import EpochSettings
from dyadecode.study.signal_settings import WindowSettings

ASSUMED_ANSWER_SECONDS = 1.0
_STRAY_ANSWERS = 0.05  # the share that may reach into the periods before and after
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Answer:
    """When answers are given, in seconds from the time that epochs are locked to.

    Attributes
    ----------
    start, end : float
        Of a typical answer.
    earliest, latest : float
        Nearly all answers lie between these.
    source : str
        Where the times came from, as a sentence.
    """

    start: float
    end: float
    earliest: float
    latest: float
    source: str


def known_epoch(analysis: Analysis, tmin: float | None = None) -> EpochSettings | None:
    """Return the epoch that the windows were cut from, or None if a feature table does not say."""
    manifest = analysis.study.manifest
    if tmin is not None:
        if analysis.study.table is None:
            raise InputError(
                "tmin is for feature tables. For recordings, set the manifest's epoch."
            )
        if not np.isfinite(tmin):
            raise InputError(f"tmin must be a number of seconds, not {tmin}.")
        return manifest.epoch.model_copy(update={"tmin": tmin})
    if "epoch" in analysis.table.details:
        return EpochSettings(**analysis.table.details["epoch"])
    is_stated = analysis.study.table is None or "epoch" in manifest.model_fields_set
    return manifest.epoch if is_stated else None


def window_times(windows: Rows, tmin: float, settings: WindowSettings) -> Values:
    """Return the start and end of each window in seconds, shape (windows, 2)."""
    starts = tmin + windows * (settings.length - settings.overlap)
    return np.column_stack([starts, starts + settings.length]).round(9)


def find_answer(
    trials: pd.DataFrame, lock: str | None, given: tuple[float, float] | None = None
) -> Answer | None:
    """Return the answers' times: those `given`, or else those that the trials table holds."""
    if given is not None:
        if len(given) != 2 or not np.isfinite(given).all() or given[0] >= given[1]:
            raise InputError(f"answer must be a start and a later end in seconds, not {given}.")
        return Answer(*given, *given, "The answer's times were given as an option.")
    if lock is None:
        return None
    names = ("response_start", "response", "response_end")
    times = {name: _from_lock(trials, name, lock) for name in names}
    known = [name for name in names if len(times[name])]
    if not known:
        return None
    starts, ends = times[known[0]], times[known[-1]]
    source = f"The answer runs from the column {known[0]} to {known[-1]}."
    if np.median(starts) >= np.median(ends):
        side = "after" if known[-1] == "response_start" else "before"
        shift = ASSUMED_ANSWER_SECONDS * (side == "after")
        starts, ends = ends + shift - ASSUMED_ANSWER_SECONDS, ends + shift
        source = (
            f"The answer is taken to be the {ASSUMED_ANSWER_SECONDS:g} s {side} {known[-1]}. "
            "To set it, add the columns response_start and response_end, or pass --answer."
        )
    earliest, start = np.quantile(starts, [_STRAY_ANSWERS, 0.5]).tolist()
    end, latest = np.quantile(ends, [0.5, 1 - _STRAY_ANSWERS]).tolist()
    return Answer(start, end, earliest, latest, source)


def periods(times: Values, answer: Answer | None) -> dict[str, Rows]:
    """Return the positions of the windows in ``pre``, ``response`` and ``post``.

    Without an answer, time zero divides ``pre`` from ``post``. A window that straddles a boundary
    is in neither of those two.
    """
    answer = answer or Answer(0.0, 0.0, 0.0, 0.0, "")
    centres = times.mean(axis=1)
    pre = times[:, 1] <= answer.earliest + _ROUNDING
    post = times[:, 0] >= answer.latest - _ROUNDING
    response = (answer.start <= centres) & (centres < answer.end) & ~pre & ~post
    masks = {"pre": pre, "response": response, "post": post}
    return {name: np.flatnonzero(mask) for name, mask in masks.items()}


def _from_lock(trials: pd.DataFrame, name: str, lock: str) -> Values:
    if not {name, lock} <= set(trials) or (name != lock and not _on_the_clock(trials, name)):
        return np.empty(0)
    times = trials[name].pipe(pd.to_numeric, errors="coerce")
    return np.array((times - pd.to_numeric(trials[lock], errors="coerce")).dropna(), dtype=float)


def _on_the_clock(trials: pd.DataFrame, name: str) -> bool:
    return "onset" in trials and is_time(trials, name)
