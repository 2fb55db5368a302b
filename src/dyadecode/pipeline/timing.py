"""When one session's trials happened: from markers, from a log matched to them, from answers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dyadecode.eeg import markers
from dyadecode.eeg.clocks import MatchError, fit_clock
from dyadecode.evaluate.data import Values
from dyadecode.pipeline.alignment import Alignment
from dyadecode.pipeline.headers import Source
from dyadecode.runtime.errors import InputError, suggest
from dyadecode.study.recording_settings import AnswerSettings, MarkerSettings, RecordingKeys

_LONGEST_TRIAL = 120


def marker_trials(
    source: Source, people: Sequence[str], deceiver: str | None, rules: MarkerSettings
) -> pd.DataFrame:
    """Return the trials that one file's markers define, with gaps where a marker is missing."""
    recording = source.recording
    trials = _read_rules(source, rules)
    if rules.deceiver:
        places = dict(zip(("first", "second"), people, strict=False))
        trials["deceiver"] = trials["deceiver"].map(places)
    elif deceiver is not None:
        trials["deceiver"] = deceiver
    else:
        raise InputError(
            f"Dyad {recording.dyad}, session {recording.session}: nothing says who deceives. Add a "
            "role column (deceiver or observer) to the recordings table or, if roles change, "
            "markers: {deceiver: {first: MARKER, second: MARKER}} to the manifest."
        )
    run = {} if recording.run is None else {"run": recording.run}
    return trials.assign(dyad=recording.dyad, session=recording.session, **run)


def match_log(
    log: pd.DataFrame, source: Source, settings: RecordingKeys
) -> tuple[pd.DataFrame, Alignment]:
    """Move a log's times from its own clock to the markers'. Unmatched trials get no onset."""
    rules = settings.markers
    found = _read_rules(source, rules)
    logged = log["onset"].to_numpy(float)
    names = [[""] * len(log), [""] * len(found)]
    if rules.define_trials:  # only equal labels pair, which also tells regular markers apart
        names = [[f"{label:.0f}" for label in table["label"]] for table in (log, found)]
    try:
        clock = fit_clock(
            (logged, names[0]),
            (found["onset"].to_numpy(), names[1]),
            tolerance=rules.tolerance,
            resolution=1 / source.header.sfreq,
            minimum=min(3, len(log)),
        )
    except MatchError as error:
        raise InputError(
            f"The trials table does not match the markers in {source.recording.file.name} "
            f"({source.recording.name}): {error}. Check that its onsets are this session's, and in "
            f"seconds. If the log's timing is looser than {rules.tolerance:g} s, raise "
            "markers.tolerance. If its onsets already count from the file's first sample, "
            "remove the markers' onset, lie and truth from the manifest."
        ) from error
    rows, matches = clock.pairs.T
    matched = found.iloc[matches].set_axis(log.index[rows]).reindex(log.index)
    moved = {"onset": matched["onset"]}
    for name in log.columns.drop("onset"):
        if name == settings.epoch.lock or (name.startswith("response") and is_time(log, name)):
            moved[name] = matched["onset"] + (time_column(log, name) - logged) * clock.slope
    added = {name: matched[name] for name in (*rules.times, *rules.columns)}
    return log.assign(**moved | added), Alignment(f"{len(rows)} markers", clock)


def answer_times(spans: Values, onsets: Values, settings: AnswerSettings) -> Values:
    """Return the start and end of the first answer in each trial, or NaN."""
    first = markers.first_within(spans[:, 0], onsets, settings.within)[1]
    return np.vstack([spans, [np.nan, np.nan]])[first]


def time_column(trials: pd.DataFrame, name: str) -> Values:
    """Return the column that epochs are locked to."""
    if name not in trials:
        raise InputError(f"epoch.lock: the trials have no column {name!r}. {suggest(name, trials)}")
    times = pd.to_numeric(trials[name], errors="coerce")
    if len(words := trials[name][times.isna() & trials[name].notna()]):
        raise InputError(
            f"epoch.lock: the column {name} should hold times in seconds, not {words.iloc[0]!r}."
        )
    return np.array(times, dtype=float)


def lock_times(trials: pd.DataFrame, lock: str) -> Values:
    """Return the times that one session's epochs count from. A trial without an onset has none."""
    times = np.where(trials["onset"].isna(), np.nan, time_column(trials, lock))
    if lock != "onset" and not is_time(trials, lock):
        row = trials.iloc[np.flatnonzero(~np.isnan(times))[-1]]
        raise InputError(
            f"epoch.lock: in dyad {row['dyad']}, session {row['session']}, a trial that starts at "
            f"{row['onset']:g} s has {lock} = {row[lock]}. That column must be in seconds on the "
            "same clock as onset. If it is a latency, add the onset to it."
        )
    return times


def count_overruns(onsets: Values, ends: Values) -> tuple[int, float]:
    """Count the epochs that end after the next trial has begun, and give the longest overlap."""
    ordered = np.r_[np.sort(onsets[~np.isnan(onsets)]), np.inf]
    following = ordered[np.searchsorted(ordered, onsets, side="right").clip(max=len(ordered) - 1)]
    overlaps = (ends - following)[ends - following > 0.005]
    return len(overlaps), float(overlaps.max(initial=0))


def _read_rules(source: Source, rules: MarkerSettings) -> pd.DataFrame:
    try:
        return markers.trials_from_markers(source.header, rules)
    except InputError as error:
        raise InputError(f"{source.recording.file} ({source.recording.name}): {error}") from error


def is_time(trials: pd.DataFrame, name: str) -> bool:
    """Tell a time on the onsets' clock from a latency, which does not grow along with them."""
    times = pd.to_numeric(trials[name], errors="coerce").to_numpy(float)
    onsets = trials["onset"].to_numpy(float)
    known = ~np.isnan(times + onsets)
    if not known.any():
        return bool(trials[name].isna().all() or trials["onset"].isna().all())
    times, onsets = times[known], onsets[known]
    is_near = np.median(np.abs(times - onsets)) < _LONGEST_TRIAL
    return bool(is_near and np.std(times - onsets) <= np.std(times))
