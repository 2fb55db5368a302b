"""The archive as a study's two tables."""

import numpy as np
import pandas as pd

from dyadecode.datasets.cardgame import logs
from dyadecode.datasets.cardgame.layout import PARTICIPANTS, PREPROCESSED
from dyadecode.datasets.cardgame.matching import LOST
from dyadecode.datasets.cardgame.sessions import (
    Copy,
    Matched,
    match_sessions,
    number_sessions,
    open_copy,
)
from dyadecode.evaluate.result import Exclusion
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import file_hash
from dyadecode.study.renaming import with_constants
from dyadecode.study.signal_settings import PUBLISHED
from dyadecode.study.sources import Sources
from dyadecode.study.study import Study

_CARRIED = ("trial", "block", "label", "condition", "card", "reported", "rt", "observer_rt")
_RAW_TIMES = ("onset", "response_time", "feedback_time")
_CUE_NOTE = (
    "The manifest does not say `where: {condition: spontaneous}`. On instructed trials the cue's "
    "colour gives the label away, so decoding them shows nothing about lying."
)


def wants_published(study: Study) -> bool:
    """Whether the study asks for the published features, and so for the published rows."""
    return study.manifest.features == (PUBLISHED,)


def load(study: Study) -> Sources:
    """Return the recordings and trials of the sessions that are there and match their logs."""
    copy = open_copy(study)
    if copy.raw and wants_published(study):
        raise InputError(
            f"The published features come from the authors' own epochs, in {PREPROCESSED}, but "
            "this study reads Raw. Fetch that file and set dataset.options.route to preprocessed."
        )
    matched = match_sessions(copy)
    numbers, notes = number_sessions(matched)
    recordings, tables, excluded = [], [], []
    hashes: dict[str, str] = {}
    for found in matched:
        session = found.session
        trials, lost = _usable_trials(found, wants_published(study))
        excluded += lost
        hashes |= found.hashes
        if trials is None:
            continue
        notes += [*found.notes, *_remarks(found, trials)]
        ids = {"dyad": session.dyad, "session": str(numbers[session])}
        recordings += [ids | row for row in _recordings(copy, found)]
        tables.append(
            trials[[*_CARRIED, *(_RAW_TIMES if copy.raw else ())]].assign(
                **ids,
                deceiver=session.player,
                observer=session.observer,
                guess=np.where(trials["guess"] == 1, "lie", "truth"),
            )
        )
    if not tables:
        reasons = "".join(f"\n{entry['what']}: {entry['reason']}." for entry in excluded[:10])
        raise InputError(f"{study.data_root} holds no session with both EEG and a log.{reasons}")
    trials = pd.concat(tables, ignore_index=True)
    if path := copy.layout.named.get(PARTICIPANTS):
        trials = trials.merge(logs.read_participants(path), on="deceiver", how="left")
        hashes[study.relative(path)] = file_hash(path)
    if "condition" not in study.manifest.where:
        notes.append(_CUE_NOTE)
    trials = with_constants(trials, study.manifest, "The card game's log")
    return Sources(pd.DataFrame(recordings), trials, excluded, notes, hashes)


def logged_trials(study: Study) -> pd.DataFrame:
    """Return every logged trial, with or without EEG, of the sessions that match their logs."""
    matched = match_sessions(open_copy(study))
    numbers, _ = number_sessions(matched)
    tables = [
        found.trials[["trial", "label", "guess"]].assign(
            dyad=found.session.dyad, session=numbers[found.session], deceiver=found.session.player
        )
        for found in matched
        if found.trials is not None
    ]
    return pd.concat(tables, ignore_index=True)


def _usable_trials(found: Matched, published: bool) -> tuple[pd.DataFrame | None, list[Exclusion]]:
    name, trials = found.session.name, found.trials
    if trials is None:
        return None, [Exclusion(what=name, reason=str(found.problem))]
    if published and "feedback" not in trials:
        return None, [Exclusion(what=name, reason="its Feedback epochs are absent")]
    kept = (
        (trials[["decision", "feedback"]] != LOST).all(axis=1) if published else trials["certain"]
    )
    reason = "its EEG is incomplete or lost, or cannot be told from a neighbouring trial's"
    lost = [Exclusion(what=f"{name}, trial {n}", reason=reason) for n in trials["trial"][~kept]]
    return trials[kept] if kept.any() else None, lost


def _remarks(found: Matched, kept: pd.DataFrame) -> list[str]:
    assert found.trials is not None
    name, remarks = found.session.name, []
    if len(found.trials) != logs.TRIALS_PER_SESSION:
        remarks.append(
            f"{name} has {len(found.trials)} logged trials, not the archive's "
            f"{logs.TRIALS_PER_SESSION}."
        )
    if doubtful := kept["trial"][~kept["certain"]].tolist():
        remarks.append(
            f"{name}: the published rule keeps trials {doubtful}. Their labels are right, but "
            "their EEG may be that of a neighbouring trial with the same label."
        )
    return remarks


def _recordings(copy: Copy, found: Matched) -> list[dict[str, str]]:
    files = copy.signals(found.session)
    people = {"player": found.session.player, "observer": found.session.observer}
    if copy.raw:
        return [{"person": people[role], "file": str(path)} for role, path in files.items()]
    return [
        {"person": person, "file": str(files["decision"]), "stream": struct}
        for struct, person in people.items()
    ]
