"""Signs that a table's onsets are not seconds from the first sample, which nothing else shows."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from dyadecode.eeg import markers
from dyadecode.eeg.clocks import MatchError, fit_clock
from dyadecode.eeg.recording import Header, Recording
from dyadecode.evaluate.data import Values
from dyadecode.pipeline.headers import Source, list_recordings
from dyadecode.study.recording_settings import MarkerSettings
from dyadecode.study.recordings import session_keys
from dyadecode.study.sources import Sources

_LONGEST_PLAUSIBLE_TRIAL = 120.0
_LONGEST_PLAUSIBLE_DELAY = 2.0
_FEWEST_TRIALS = 8
_SHARE_MATCHED = 0.8
_MARKERS_TRIED = 5


def onset_notes(
    sources: Sources, opened: Mapping[Recording, Source], rules: MarkerSettings
) -> list[str]:
    """Return a warning if the onsets seem to have another unit or another clock."""
    trials, recordings = sources.trials, sources.recordings
    keys = session_keys(recordings)
    if trials is None or not {*keys, "onset"} <= set(trials):
        return []
    if (notes := _unit_notes(trials)) or rules.onset or rules.define_trials:
        return notes
    clocks = recordings[recordings["clock"]]
    by_ids = dict(zip(clocks[keys].itertuples(index=False), list_recordings(clocks), strict=True))
    sessions = [
        (np.unique(rows["onset"]), opened[by_ids[ids]])
        for ids, rows in trials.groupby(keys, sort=False)
        if by_ids.get(ids) in opened and len(rows) >= _FEWEST_TRIALS
    ]
    return _foreign_clock_notes(sessions, rules.tolerance)


def _unit_notes(trials: pd.DataFrame) -> list[str]:
    gap = trials.groupby(["dyad", "session"])["onset"].diff().median()
    if not gap > _LONGEST_PLAUSIBLE_TRIAL:
        return []
    return [
        f"Onsets are typically {gap:,.0f} apart, and are taken as seconds. If they are "
        "milliseconds, say milliseconds: [onset] in the manifest. If they count samples, divide "
        "them by the sampling rate."
    ]


def _foreign_clock_notes(sessions: list[tuple[Values, Source]], tolerance: float) -> list[str]:
    """Say so if onsets keep the rhythm of some markers, but at another time than the markers.

    A short delay that all sessions share is by design, as from a fixation cross to its question.
    """
    found = []
    for onsets, source in sessions:
        if offsets := _offsets(onsets, source.header, tolerance):
            name = min(offsets, key=lambda name: abs(offsets[name]))
            found.append((abs(offsets[name]), name, source.recording))
    delays = [delay for delay, *_ in found] or [0.0]
    if max(delays) <= _LONGEST_PLAUSIBLE_DELAY and np.ptp(delays) <= 2 * tolerance:
        return []
    delay, name, recording = max(found, key=lambda entry: entry[0])
    return [
        f"The onsets of {recording.file.name} ({recording.name}) keep the rhythm of its marker "
        f"{name!r}, but lie {delay:.2f} s from it. If the table was logged on another computer's "
        f"clock, every epoch is misplaced: say markers: {{onset: {name!r}}} in the manifest."
    ]


def _offsets(onsets: Values, header: Header, tolerance: float) -> dict[str, float]:
    """Return how far from the onsets each kind of marker lies that matches most of them."""
    counts = Counter(header.marker_names)
    offsets = {}
    for name in sorted(counts, key=lambda name: abs(counts[name] - len(onsets)))[:_MARKERS_TRIED]:
        times = markers.select(header, [name])[0]
        with suppress(MatchError):
            clock = fit_clock(
                (onsets, [""] * len(onsets)), (times, [""] * len(times)), tolerance=tolerance
            )
            fewer = min(len(onsets), len(times))
            if (
                len(clock.pairs) >= max(_FEWEST_TRIALS, _SHARE_MATCHED * fewer)
                and not clock.by_count
            ):
                offsets[name] = clock.offset
    return offsets
