"""Where each trial lies in one recording's signal, or why it has no place there."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dyadecode.eeg.recording import Header
from dyadecode.evaluate.data import Rows, Values
from dyadecode.pipeline.alignment import Alignment
from dyadecode.pipeline.headers import Source
from dyadecode.pipeline.timing import lock_times
from dyadecode.runtime.errors import InputError
from dyadecode.study.problems import listing
from dyadecode.study.recording_settings import EpochSettings

PAST_THE_END = "the onset lies outside the recording"
TOUCHES_A_GAP = "the epoch touches a stretch marked bad or missing, or a join in the file"

_SECONDS_OF_ROUNDING = 0.006  # onsets written to two decimals still find their epochs


@dataclass(frozen=True, eq=False)
class Part:
    """One recording's part in a study.

    Attributes
    ----------
    rows : ndarray of int
        The trials of its session and run, as positions in the study's trials.
    roles : dict of str to ndarray of bool
        In which of them this person is the ``deceiver``, and in which the ``observer``.
    zeros : ndarray of float
        Each epoch's time zero, in seconds of signal at the nominal rate. NaN where it has none.
    reasons : ndarray of str
        Why it has none. Empty text for the others.
    """

    source: Source
    alignment: Alignment
    rows: Rows
    roles: dict[str, np.typing.NDArray[np.bool_]]
    zeros: Values
    reasons: np.typing.NDArray[np.object_]


def place(trials: pd.DataFrame, source: Source, alignment: Alignment, epoch: EpochSettings) -> Part:
    """Place one session's trials in a recording. Their index holds their positions in the study."""
    header, person = source.header, source.recording.person
    on_session_clock = lock_times(trials, epoch.lock)
    onsets = alignment.clock(trials["onset"].to_numpy(float))
    zeros = np.where(np.isnan(onsets), np.nan, alignment.clock(on_session_clock))
    if header.epochs is None or np.isnan(onsets).all():
        checks = _check_continuous(source, onsets, zeros, epoch)
        in_signal = zeros * header.pace
    else:
        in_signal, checks = _check_epoched(source, onsets, zeros, epoch)
    checks = {
        "no marker matches it": trials["onset"].isna().to_numpy(),
        f"it has no {epoch.lock} time": np.isnan(on_session_clock),
        "the partners' markers stop agreeing there": np.isnan(zeros),
        **checks,
    }
    reasons = np.select(list(checks.values()), list(checks), "").astype(object)
    roles = {
        role: (trials[role] == person).to_numpy(bool, na_value=False)
        if role in trials
        else np.zeros(len(trials), dtype=bool)
        for role in ("deceiver", "observer")
    }
    in_signal = np.where(reasons == "", in_signal, np.nan)
    return Part(source, alignment, trials.index.to_numpy(), roles, in_signal, reasons)


def name_trials(numbers: Collection[int]) -> str:
    """Name every one of some trials, for the list of exclusions."""
    return f"trial{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"


def touches(gaps: Values, starts: Values, ends: Values) -> np.typing.NDArray[np.bool_]:
    """Tell which spans overlap a gap. Meeting one at an edge is not overlapping it."""
    begun = np.searchsorted(np.sort(gaps[:, 0]), ends - 1e-6)
    return np.asarray(begun > np.searchsorted(np.sort(gaps[:, 1]), starts + 1e-6))


def fit_epoch(epoch: EpochSettings, headers: list[Header]) -> tuple[EpochSettings, list[str]]:
    """Shorten the default epoch to what files of epochs hold. An explicit one is left alone."""
    end = min((header.epoch_span[1] for header in headers if header.epoch_span), default=np.inf)
    if "tmax" in epoch.model_fields_set or not epoch.tmin < end < epoch.tmax:
        return epoch, []
    note = f"The files' epochs end at {end:g} s, so the default tmax is lowered to that."
    return epoch.model_copy(update={"tmax": end}), [note]


def _check_continuous(
    source: Source, onsets: Values, zeros: Values, epoch: EpochSettings
) -> dict[str, np.typing.NDArray[np.bool_]]:
    header, half = source.header, 0.5 / source.header.sfreq
    outside = (onsets < -half) | (onsets > header.seconds)
    if outside.sum() > (~np.isnan(onsets)).sum() / 2:
        raise InputError(
            f"{source.recording.file.name} ({source.recording.name}) lasts {header.seconds:.1f} s, "
            f"but {outside.sum()} of its {len(onsets)} onsets lie outside it, such as "
            f"{onsets[outside][-1]:g}. Onsets are seconds from the first sample, not milliseconds "
            "or samples. If the file was cut short, restore it or exclude it."
        )
    starts, ends = zeros + epoch.tmin, zeros + epoch.tmax
    beyond = (starts < -half) | (ends > header.seconds + half)
    return {
        PAST_THE_END: outside,
        "the epoch runs past an end of the recording": beyond,
        TOUCHES_A_GAP: touches(header.gaps, starts + half, ends - half),
    }


def _check_epoched(
    source: Source, onsets: Values, zeros: Values, epoch: EpochSettings
) -> tuple[Values, dict[str, np.typing.NDArray[np.bool_]]]:
    header, name = source.header, f"{source.recording.file.name} ({source.recording.name})"
    assert header.epochs is not None and header.epoch_span is not None
    (first, last), half = header.epoch_span, 0.5 / header.sfreq
    times, positions = header.epochs[np.argsort(header.epochs[:, 0])].T
    nearest = np.searchsorted((times[1:] + times[:-1]) / 2, onsets)
    found = np.abs(times[nearest] - onsets) <= max(_SECONDS_OF_ROUNDING, 2 / header.sfreq)
    if not found.any():
        raise InputError(
            f"No trial's onset is that of an epoch in {name}. Its epochs are at "
            f"{listing(f'{time:g}' for time in times)} s, and the trials at "
            f"{listing(f'{time:g}' for time in onsets)} s."
        )
    lags = zeros - onsets
    beyond = (lags + epoch.tmin < first - half) | (lags + epoch.tmax > last + half)
    if beyond[found].all():
        raise InputError(
            f"The epochs in {name} cover {first:g} to {last:g} s, but `epoch` asks for "
            f"{epoch.tmin:g} to {epoch.tmax:g} s around each {epoch.lock}. Set its tmin and tmax."
        )
    checks = {"the file has no epoch for it": ~found, "the saved epoch is too short": beyond}
    return positions[nearest] + lags, checks
