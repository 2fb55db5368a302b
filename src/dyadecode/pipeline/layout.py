"""Everything that headers can settle about an EEG study, before any signal is cleaned."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from dyadecode.eeg.recording import Recording
from dyadecode.evaluate.result import Exclusion
from dyadecode.pipeline import timing
from dyadecode.pipeline.alignment import NOT_ALIGNED, Alignment, UnalignedError, align
from dyadecode.pipeline.comparable import common_channels, common_rate
from dyadecode.pipeline.duplicates import copies, shared_channels
from dyadecode.pipeline.headers import Source, list_recordings, open_recordings
from dyadecode.pipeline.placement import Part, fit_epoch, name_trials, place
from dyadecode.pipeline.sources import complete_trials
from dyadecode.runtime.errors import InputError
from dyadecode.study.problems import Problems, listing
from dyadecode.study.recording_settings import EpochSettings
from dyadecode.study.sources import Sources
from dyadecode.study.study import Study

_Key: TypeAlias = tuple[str, ...]


@dataclass(eq=False)
class Layout:
    """A study's trials, placed in the recordings that are needed.

    Attributes
    ----------
    trials : DataFrame
        Every trial, with times on its session's clock.
    parts : list of Part
    channels : dict of str to list of str
        The EEG channels of the ``deceiver`` and, if asked for, of the ``observer``.
    sfreq : float
        The rate of every cleaned signal.
    problems : list of str
        What stops the study. The other fields hold what could be settled all the same.
    unaligned : list of str
        Why some observers' files cannot be used. No trial has a place in them.
    messages : list of str
        For the log.
    """

    trials: pd.DataFrame
    epoch: EpochSettings
    parts: list[Part] = field(default_factory=list)
    channels: dict[str, list[str]] = field(default_factory=dict)
    sfreq: float = 0.0
    excluded: list[Exclusion] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    input_hashes: dict[str, str] = field(default_factory=dict)
    problems: Problems = field(default_factory=Problems)
    unaligned: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)

    def require_sound(self) -> None:
        """Raise what stops the study, or else what stops the use of its observers."""
        self.problems.raise_any()
        if self.unaligned:
            others = len(self.unaligned) - 1
            rest = f" {others} more recordings cannot be aligned either." if others else ""
            raise UnalignedError(self.unaligned[0] + rest)

    def channels_of(self, part: Part) -> list[str]:
        """Return the EEG channels that a recording is cleaned with."""
        return self.channels["deceiver" if part.roles["deceiver"].any() else "observer"]


@dataclass(eq=False)
class _Session:
    """The recordings that share a clock, as listed."""

    recordings: list[Recording] = field(default_factory=list)
    clock: Recording | None = None
    deceiver: str | None = None


def lay_out(study: Study, sources: Sources, *, observers: bool) -> Layout:
    """Read the headers that are needed, find the trials, align partners and place the epochs."""
    layout = Layout(pd.DataFrame(), study.manifest.epoch)
    sessions = _sessions(study, sources)
    opened: dict[Recording, Source] = {}
    if from_markers := sources.trials is None:
        clocks = [session.clock for session in sessions.values() if session.clock]
        opened |= _open(study, clocks, layout)
        found = _trials_from_markers(study, sessions, opened, layout)
        if found is None:
            return layout
        sources = complete_trials(study, sources, found)
    assert sources.trials is not None
    layout.excluded[:0], layout.notes[:0] = sources.excluded, sources.notes
    layout.input_hashes |= sources.input_hashes
    layout.trials = sources.trials.reset_index(drop=True)
    if "onset" not in layout.trials:
        layout.problems.append("The trials table needs an onset column, in seconds.")
        return layout

    keys = ["dyad", "session", *(["run"] if "run" in sources.recordings else [])]
    groups = [(sessions.get(key), rows) for key, rows in layout.trials.groupby(keys, sort=False)]
    work = [
        (session, rows, _needed(session, rows, observers)) for session, rows in groups if session
    ]
    wanted = [each for session, _, used in work for each in (session.clock, *used) if each]
    opened |= _open(study, [each for each in dict.fromkeys(wanted) if each not in opened], layout)
    listed = [recording for session in sessions.values() for recording in session.recordings]
    layout.problems += [*shared_channels(opened.values(), listed), *copies(opened.values())]
    layout.epoch, notes = fit_epoch(layout.epoch, [source.header for source in opened.values()])
    layout.notes += notes
    timed = []
    for session, rows, used in work:
        if all(each is None or each in opened for each in (session.clock, *used)):
            with layout.problems.collect():
                clock = opened[session.clock] if session.clock else None
                if clock and not from_markers:
                    rows = _match_log(study, rows, clock, layout)
                timed.append(_add_session(study, rows, clock, [opened[r] for r in used], layout))
    if layout.parts:
        unrecorded = [rows for session, rows in groups if session is None]
        layout.trials = pd.concat([*timed, *unrecorded]).sort_index()
        with layout.problems.collect():
            _make_comparable(study, layout, observers)
        _note_overruns(timed, layout)
    elif not layout.problems:
        layout.problems.append("No trial has a recording of its deceiver.")
    return layout


def _sessions(study: Study, sources: Sources) -> dict[_Key, _Session]:
    table, rules = sources.recordings, study.manifest.markers
    roles = table["role"].fillna("") if "role" in table else [""] * len(table)
    sessions: dict[_Key, _Session] = defaultdict(_Session)
    for recording, is_clock, role in zip(
        list_recordings(table), table["clock"], roles, strict=True
    ):
        run = () if recording.run is None else (recording.run,)
        session = sessions[(recording.dyad, recording.session, *run)]
        session.recordings.append(recording)
        deceives = sources.trials is None and str(role).strip().casefold() == "deceiver"
        if deceives and session.deceiver and not rules.deceiver:
            raise InputError(
                f"Dyad {recording.dyad}, session {recording.session}: two people have the role "
                "deceiver. If roles change, name the markers that say so in markers.deceiver."
            )
        if deceives or (is_clock and session.clock is None):
            session.clock = recording
        session.deceiver = recording.person if deceives else session.deceiver
    people = table.groupby("dyad")["person"].nunique()
    for (dyad, *_), session in sessions.items():
        if people[dyad] == 1 and "role" not in table and not study.manifest.exclude:
            session.deceiver = session.recordings[0].person
        elif session.recordings[0].person == dyad:  # a table without dyads
            session.deceiver = dyad
    return dict(sessions)


def _open(study: Study, recordings: list[Recording], layout: Layout) -> dict[Recording, Source]:
    opened, problems = open_recordings(study, recordings)
    layout.problems += problems
    for source in opened.values():
        layout.input_hashes |= {study.relative(path): text for path, text in source.hashes.items()}
    return opened


def _needed(session: _Session, trials: pd.DataFrame, observers: bool) -> list[Recording]:
    people = set(trials["deceiver"])
    if observers and "observer" in trials:
        people |= set(trials["observer"].dropna())
    return [recording for recording in session.recordings if recording.person in people]


def _trials_from_markers(
    study: Study, sessions: dict[_Key, _Session], opened: dict[Recording, Source], layout: Layout
) -> pd.DataFrame | None:
    rules, found = study.manifest.markers, []
    if not rules.define_trials:
        layout.problems.append(
            "The study has no trials. Name a trials table in the manifest, or the markers that "
            "give them, as in markers: {lie: S 11, truth: S 12}."
        )
        return None
    for key, session in sessions.items():
        if session.clock is None:
            what = f"dyad {key[0]}, session {key[1]}"
            layout.excluded.append({"what": what, "reason": "its first recording is excluded"})
        elif session.clock in opened:
            people = [recording.person for recording in session.recordings]
            with layout.problems.collect():
                clock = opened[session.clock]
                found.append(timing.marker_trials(clock, people, session.deceiver, rules))
    if not (found or layout.problems):
        layout.problems.append("The manifest excludes every file that the trials would come from.")
    if layout.problems:
        return None
    trials = pd.concat(found, ignore_index=True)
    trials["trial"] = trials.groupby(["dyad", "session"]).cumcount() + 1
    whole = trials["label"].notna() & trials["deceiver"].notna()
    for (dyad, name), numbers in trials[~whole].groupby(["dyad", "session"])["trial"]:
        what = f"dyad {dyad}, session {name}: {name_trials(numbers)}"
        layout.excluded.append({"what": what, "reason": "no marker gives the label or deceiver"})
    return trials[whole].astype({"label": int})


def _match_log(study: Study, trials: pd.DataFrame, clock: Source, layout: Layout) -> pd.DataFrame:
    rules = study.manifest.markers
    if not (rules.onset or rules.define_trials):
        return trials
    trials, match = timing.match_log(trials, clock, study.manifest)
    layout.messages.append(f"{clock.recording.name}: log {match.describe()}")
    return trials


def _add_session(
    study: Study, trials: pd.DataFrame, clock: Source | None, used: list[Source], layout: Layout
) -> pd.DataFrame:
    """Add a part for each recording of one session, and return its trials with their answers."""
    aligned = []
    for source in used:
        name = source.recording.name
        try:
            alignment = align(clock, source, study.manifest)
        except UnalignedError as error:
            if (trials["deceiver"] == source.recording.person).any():
                raise InputError(str(error)) from error
            layout.unaligned.append(str(error))
            alignment = NOT_ALIGNED
        aligned.append((source, alignment))
        if alignment.clock.residual is not None:
            layout.messages.append(f"{name}: {alignment.describe()}")
        if alignment.warning:
            layout.notes.append(f"In {name}, {alignment.warning}")
    if study.manifest.answers:
        trials = _with_answers(study, trials, clock, aligned)
    layout.parts += [place(trials, *each, layout.epoch) for each in aligned]
    return trials


def _with_answers(
    study: Study,
    trials: pd.DataFrame,
    clock: Source | None,
    aligned: list[tuple[Source, Alignment]],
) -> pd.DataFrame:
    """Time each answer by the deceiver's own channel, or else by that of the session's clock."""
    settings = study.manifest.answers
    assert settings is not None
    onsets, times = trials["onset"].to_numpy(float), np.full((len(trials), 2), np.nan)
    for source, alignment in aligned:
        own = (trials["deceiver"] == source.recording.person).to_numpy()
        spans = clock.header.answers if clock else None
        if source.header.answers is not None:
            spans = (source.header.answers - alignment.clock.offset) / alignment.clock.slope
        if own.any() and spans is None:
            raise InputError(
                f"answers.channel: {source.recording.file.name} ({source.recording.name}) has no "
                f"channel {settings.channel!r}. Those that are not EEG: "
                f"{listing(set(source.header.types) - set(source.header.eeg)) or 'none'}."
            )
        if spans is not None:
            times[own] = timing.answer_times(spans, onsets, settings)[own]
    return trials.assign(response_start=times[:, 0], response_end=times[:, 1])


def _make_comparable(study: Study, layout: Layout, observers: bool) -> None:
    roles = ("deceiver", "observer") if observers else ("deceiver",)
    groups = {role: [p.source for p in layout.parts if p.roles[role].any()] for role in roles}
    everyone = [part.source for part in layout.parts]
    if sum(map(len, groups.values())) > len(everyone):  # some play both roles, and are cleaned once
        groups = dict.fromkeys(groups, everyone)
    for role, group in groups.items():
        if group:
            layout.channels[role], uncommon = common_channels(group, study.manifest)
            what = f"channel{'s' * (len(uncommon) > 1)} {', '.join(uncommon)}"
            exclusion = Exclusion(what=what, reason="not in every recording")
            if uncommon and exclusion not in layout.excluded:
                layout.excluded.append(exclusion)
                layout.notes.append(f"Left out {what}, which not every recording has.")
    layout.sfreq, notes = common_rate(everyone, study.manifest)
    layout.notes += notes


def _note_overruns(sessions: list[pd.DataFrame], layout: Layout) -> None:
    epoch = layout.epoch
    counts, longest = zip(
        *(
            timing.count_overruns(
                trials["onset"].to_numpy(float), timing.time_column(trials, epoch.lock) + epoch.tmax
            )
            for trials in sessions
        ),
        strict=True,
    )
    if sum(counts):
        tmax = np.floor((epoch.tmax - max(longest)) * 100 + 1e-6) / 100
        remedy = f" To avoid it, lower epoch.tmax to {tmax:g}." if tmax > epoch.tmin else ""
        layout.notes.append(
            f"{sum(counts):,} of {len(layout.trials):,} epochs run into the next trial, by up to "
            f"{max(longest):.2f} s, so their last windows also hold that trial's EEG.{remedy}"
        )
