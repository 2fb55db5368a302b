"""Trials from a recording's markers, by the manifest's rules."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from dyadecode.eeg.recording import Header
from dyadecode.evaluate.data import Values
from dyadecode.runtime.errors import InputError
from dyadecode.study.recording_settings import MarkerSettings

_SAME_MOMENT = 1e-4


@lru_cache(maxsize=4096)
def marker_key(name: str) -> str:
    """Spell a marker so that BrainVision's ``Stimulus/S  1`` equals the trigger code 1."""
    key = re.sub(r"\s+", "", name.casefold())
    key = re.sub(r"^(stimulus|response|comment)/(?=.)", "", key)
    number = re.fullmatch(r"s?(\d+)(\.0*)?", key)
    return str(int(number[1])) if number else key


def select(header: Header, wanted: Sequence[str] = ()) -> tuple[Values, list[str]]:
    """Return the times and keys of the `wanted` markers, or of all.

    As in MNE, ``lie`` also selects ``lie/left``. An event that a file holds twice, as an
    annotation and as a trigger, counts once.
    """
    keys = {marker_key(name) for name in wanted}
    is_wanted = {
        name: not keys or not keys.isdisjoint(map(marker_key, (name, *name.split("/"))))
        for name in set(header.marker_names)
    }
    times, names = [], []
    latest: dict[str, float] = {}
    for time, name in zip(header.marker_times.tolist(), header.marker_names, strict=True):
        key = marker_key(name)
        if is_wanted[name] and time - latest.get(key, -np.inf) > 1.5 / header.sfreq:
            times.append(time)
            names.append(key)
            latest[key] = time
    return np.array(times), names


def inventory(header: Header) -> str:
    """List a recording's commonest markers, for an error message."""
    counts = Counter(header.marker_names).most_common()
    listed = ", ".join(f"{name!r} ({count})" for name, count in counts[:12])
    return (listed or "none") + (", ..." if len(counts) > 12 else "")


def trials_from_markers(header: Header, rules: MarkerSettings) -> pd.DataFrame:
    """Return one row per trial: ``onset``, and each column that `rules` define.

    ``label`` is 1 or 0, and ``deceiver`` is first or second. What no marker gives is missing.
    """
    starts = rules.onset or (*rules.lie, *rules.truth)
    onsets = select(header, starts)[0]
    onsets = onsets[np.diff(onsets, prepend=-np.inf) > _SAME_MOMENT]
    if not len(onsets):
        raise InputError(
            f"it has no marker {' or '.join(map(repr, starts))}. Its markers: {inventory(header)}."
        )
    trials = pd.DataFrame({"onset": onsets})
    if rules.define_trials:
        trials["label"] = _labels(header, onsets, rules)
    # A trigger port sends one code at a time, so a trial's other codes may come just after it.
    now = onsets + rules.tolerance
    if rules.block:
        trials["block"] = np.searchsorted(select(header, rules.block)[0], now).astype(str)
    roles = {str(place): names for place, names in rules.deceiver.items()}
    for column, values in {"deceiver": roles, **rules.columns}.items():
        if values:
            times, names = _merged(header, values)
            trials[column] = np.r_[[None], names][np.searchsorted(times, now)]
    for column, wanted in rules.times.items():
        trials[column] = first_within(select(header, wanted)[0], onsets)[0]
    return trials


def first_within(
    times: Values, onsets: Values, longest: float = np.inf
) -> tuple[Values, np.typing.NDArray[np.intp]]:
    """Return the first of `times` in each trial, or NaN, and its position, or -1."""
    ordered = np.r_[np.sort(onsets), np.inf]
    following = ordered[np.searchsorted(ordered, onsets, side="right").clip(max=len(onsets))]
    first = np.searchsorted(times, onsets - _SAME_MOMENT)
    found = np.r_[times, np.nan][first]
    inside = found < np.minimum(following - _SAME_MOMENT, onsets + longest)
    return np.where(inside, found, np.nan), np.where(inside, first, -1)


def _merged(header: Header, values: Mapping[str, Sequence[str]]) -> tuple[Values, Values]:
    found = sorted(
        (time, value) for value, names in values.items() for time in select(header, names)[0]
    )
    return np.array([time for time, _ in found]), np.array([v for _, v in found], dtype=object)


def _labels(header: Header, onsets: Values, rules: MarkerSettings) -> Values:
    times, words = _merged(header, {"lie": rules.lie, "truth": rules.truth})
    if ((np.diff(times) < _SAME_MOMENT) & (words[1:] != words[:-1])).any():
        raise InputError("a lie marker and a truth marker fall on the same sample.")
    labels = np.r_[words == "lie", np.nan].astype(float)  # position -1 is "no label"
    after = first_within(times, onsets)[1]
    latest = np.searchsorted(times, onsets + _SAME_MOMENT) - 1
    before = np.where(np.diff(latest, prepend=-1) > 0, latest, -1)
    position = rules.labelled or "after"
    found = {"after": after, "before": before, "block": latest}[position] if rules.onset else after
    # Cues read as answers would give every trial the next one's label.
    is_unclear = rules.onset and not rules.labelled and len(times) and times[0] < onsets[0]
    if (found < 0).mean() > 0.5 or (is_unclear and (before >= 0).sum() >= (after >= 0).sum()):
        raise InputError(
            f"of its {len(onsets)} trials, {(after >= 0).sum()} have a lie or truth marker after "
            f"the onset, and {(before >= 0).sum()} have one before it. Say which belongs to the "
            f"trial with markers: {{labelled: after, before or block}}. Its markers: "
            f"{inventory(header)}."
        )
    return np.asarray(labels[found])
