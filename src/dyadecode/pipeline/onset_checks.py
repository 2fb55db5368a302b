"""Signs that a table's onsets are not seconds from the first sample, which nothing else shows."""

from collections import Counter
from contextlib import suppress

import numpy as np
import pandas as pd

from dyadecode.eeg import markers
from dyadecode.eeg.clocks import MatchError, fit_clock
from dyadecode.eeg.recording import Header
from dyadecode.evaluate.data import Values
from dyadecode.pipeline.layout import Layout
from dyadecode.study.study import Study

_LONGEST_PLAUSIBLE_TRIAL = 120.0
_LONGEST_PLAUSIBLE_DELAY = 2.0
_FEWEST_TRIALS = 8
_SHARE_MATCHED = 0.8
_MARKERS_TRIED = 5


def unit_notes(trials: pd.DataFrame) -> list[str]:
    """Say so if trials lie too far apart for their onsets to be in seconds."""
    if "onset" not in trials:
        return []
    gap = trials.groupby(["dyad", "session"])["onset"].diff().median()
    if not gap > _LONGEST_PLAUSIBLE_TRIAL:
        return []
    return [
        f"Onsets are typically {gap:,.0f} apart, and are taken as seconds. If they are "
        "milliseconds, say milliseconds: [onset] in the manifest. If they count samples, divide "
        "them by the sampling rate."
    ]


def foreign_clock_notes(study: Study, layout: Layout) -> list[str]:
    """Say so if onsets keep the rhythm of some markers, but at another time than the markers.

    A short delay that all sessions share is by design, as from a fixation cross to its question.
    """
    rules, found = study.manifest.markers, []
    if rules.onset or rules.define_trials:
        return []
    for part in layout.parts:
        onsets = np.unique(layout.trials.loc[part.rows, "onset"].dropna())
        is_clock = not part.alignment.clock.offset and len(onsets) >= _FEWEST_TRIALS
        if is_clock and (offsets := _offsets(onsets, part.source.header, rules.tolerance)):
            name = min(offsets, key=lambda name: abs(offsets[name]))
            found.append((abs(offsets[name]), name, part.source.recording))
    delays = [delay for delay, *_ in found] or [0.0]
    if max(delays) <= _LONGEST_PLAUSIBLE_DELAY and np.ptp(delays) <= 2 * rules.tolerance:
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
