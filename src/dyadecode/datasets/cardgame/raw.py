"""Trials from the markers of the Raw BrainVision recordings, rebuilt as the authors do."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dyadecode.datasets.cardgame import matching
from dyadecode.runtime.errors import InputError
from dyadecode.study.recording_settings import RecordingKeys

_FIXATION = 21
_CARDS = {31: "S", 32: "T", 33: "L"}
_RESPONSES = dict.fromkeys(range(51, 57), 1) | dict.fromkeys(range(61, 67), 0)
_OBSERVER_RIGHT = {101: True, 102: False}
_STAGES = {
    **dict.fromkeys(_CARDS, "card"),
    40: "player prompt",
    **dict.fromkeys(_RESPONSES, "response"),
    41: "observer prompt",
    **dict.fromkeys((71, 72), "guess"),
    **dict.fromkeys(_OBSERVER_RIGHT, "feedback"),
}
_TIME_COLUMNS = {"card": "onset", "response": "response_time", "feedback": "feedback_time"}


def match_markers(
    log: pd.DataFrame, headers: Mapping[str, Path], settings: RecordingKeys, root: Path
) -> pd.DataFrame:
    """Return the log with each trial's times on the player's clock, and whether it is ``certain``.

    A trial that is incomplete or in doubt in either recording is so for both.
    """
    logged = list(zip(matching.logged_decisions(log), matching.logged_outcomes(log), strict=True))
    log = log.assign(certain=True)
    for role, path in headers.items():
        found = marked_trials(*_read_markers(path, settings, root))
        if found.empty:
            raise InputError(
                f"{path} has no feedback marker (S101 or S102), so no trial can be found in it. "
                "Keep the .vmrk file that was downloaded with it."
            )
        positions = matching.match(logged, list(found["labels"]), f"trials in {path.name}")
        found = found.reindex(positions).set_axis(log.index)
        log["certain"] &= ~matching.in_doubt(logged, positions) & found["whole"].eq(True)
        if role == "player":
            log = log.join(found[list(_TIME_COLUMNS.values())])
    return log


def marked_trials(times: Sequence[float], codes: Sequence[int]) -> pd.DataFrame:
    """Return one row per feedback marker, from what lies between it and the last fixation cross.

    That skips abandoned attempts. A trial is ``whole`` if each stage occurs once.
    """
    rows = []
    stages: list[tuple[str, int, float]] = []
    for time, code in zip(times, codes, strict=True):
        if code == _FIXATION:
            stages = []
        elif code in _STAGES:
            stages.append((_STAGES[code], code, time))
        if code in _OBSERVER_RIGHT:
            last = {stage: code for stage, code, _ in stages}
            when = {stage: time for stage, _, time in stages}
            decision = (_CARDS.get(last.get("card", 0)), _RESPONSES.get(last.get("response", 0)))
            rows.append(
                {
                    "labels": (decision, _OBSERVER_RIGHT[code]),
                    "whole": len(stages) == len(last) and set(_TIME_COLUMNS) <= set(last),
                    **{name: when.get(stage, np.nan) for stage, name in _TIME_COLUMNS.items()},
                }
            )
    return pd.DataFrame(rows)


def _read_markers(path: Path, settings: RecordingKeys, root: Path) -> tuple[list[float], list[int]]:
    from dyadecode.eeg.markers import select
    from dyadecode.eeg.reading import read_header
    from dyadecode.eeg.recording import Recording

    header = read_header(Recording(path), settings, root)
    times, keys = select(header, [str(code) for code in (_FIXATION, *_STAGES)])
    return times.tolist(), [int(key) for key in keys]
