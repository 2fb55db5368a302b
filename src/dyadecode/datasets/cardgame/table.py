"""Features from the Preprocessed epochs, which the authors have cleaned already."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dyadecode.datasets.cardgame.epochs import CHANNELS, MILLISECONDS, SFREQ, read_epochs
from dyadecode.datasets.cardgame.features import Signals, after_reveal, published_features
from dyadecode.datasets.cardgame.layout import Session
from dyadecode.datasets.cardgame.matching import LOST
from dyadecode.datasets.cardgame.sessions import Copy, match_session, open_copy
from dyadecode.datasets.cardgame.sources import load, wants_published
from dyadecode.evaluate.data import Matrix, Rows
from dyadecode.runtime import cache
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.parallel import map_tasks
from dyadecode.study import exclusions
from dyadecode.study.applicable import refuse_inapplicable
from dyadecode.study.columns import column_order
from dyadecode.study.feature_io import make_data
from dyadecode.study.feature_table import FeatureTable
from dyadecode.study.problems import Problems
from dyadecode.study.sources import Sources
from dyadecode.study.study import Study
from dyadecode.study.trials import prepare_trials

logger = logging.getLogger(__name__)

_ROLES = ("deceiver", "observer", "interbrain")
_VOLTS = 1e-6
_REVEAL_NOTE = (
    "The published features include the feedback epoch, whose screen shows whether the observer "
    "was right. Together with the guess, that gives the label away: do not select or adjust by it."
)


def is_cleaned(study: Study) -> bool:
    """Whether the study reads the authors' cleaned epochs, and not the Raw recordings."""
    return not open_copy(study).raw


def feature_table(
    study: Study, *, roles: Sequence[str], vet: Callable[[pd.DataFrame], None]
) -> FeatureTable | None:
    """Return the features of the Preprocessed route, or None on the Raw route."""
    copy = open_copy(study)
    if copy.raw:
        return None
    _refuse_other_settings(study)
    sources = _without_excluded(study)
    assert sources.trials is not None
    trials = sources.trials.reset_index(drop=True)
    vet(trials)
    wanted = [role for role in _ROLES if role == "deceiver" or role in roles]
    groups = trials.groupby(["deceiver", "observer"], sort=False)
    sessions = [Session(*people) for people, _ in groups]
    found = map_tasks(
        _session_features, (copy, wanted), sessions, description="Features", task_bytes=6e8
    )
    names = [name for part in found[0] for name in part["names"]]
    recorded = set(sources.recordings[["session", "person"]].itertuples(index=False, name=None))
    X = np.empty((len(trials), len(names)), np.float32)
    for (_, observer), own in groups:
        parts = found.pop(0)  # frees each session as it is copied
        rows = parts[0]["trials"].searchsorted(own["trial"])
        X[own.index] = np.hstack([part["X"][rows] for part in parts])
        if (own["session"].iloc[0], observer) not in recorded:
            X[own.index, len(parts[0]["names"]) :] = np.nan
    notes = sources.notes
    details: dict[str, Any] = {"sfreq": SFREQ, "epoch": study.manifest.epoch.model_dump()}
    if wants_published(study):
        details = {"after_reveal": after_reveal(names)}
        if "guess" in (*study.manifest.where, *study.manifest.adjust):
            notes = [*notes, _REVEAL_NOTE]
    data = make_data(trials, X, names, overwrite=True)
    return FeatureTable(data, sources.excluded, notes, sources.input_hashes, details=details)


def _without_excluded(study: Study) -> Sources:
    listed, rules = load(study), study.manifest.exclude
    listed = replace(listed, trials=prepare_trials(listed.trials))
    Problems(exclusions.unused_rules(rules, listed.trials, listed.recordings)).raise_any()
    kept = exclusions.without_excluded(listed, rules)
    if kept.trials is None or kept.trials.empty:
        raise InputError("The manifest excludes every trial.")
    return kept


def clean_epochs(study: Study, trials: pd.DataFrame) -> dict[str, Any]:
    """Return both people's epochs in volts, cut to the manifest's, for trials of one session."""
    copy = open_copy(study)
    session = Session(trials["deceiver"].iloc[0], trials["observer"].iloc[0])
    logged = match_session(copy, session).trials
    assert logged is not None
    positions = logged.set_index("trial").loc[trials["trial"], "decision"].to_numpy()
    signals = _cut(study, _read(copy, session, "decision", positions))
    channels = {f"{role}_channels": list(CHANNELS) for role in signals}
    tmin = MILLISECONDS["decision"][_epoch_samples(study)][0] / 1000
    return {"trials": trials, **signals, **channels, "sfreq": SFREQ, "tmin": float(tmin)}


def _refuse_other_settings(study: Study) -> None:
    """Never ignore a setting silently."""
    manifest = study.manifest
    refuse_inapplicable(manifest)
    for key in ("preprocess", "reject"):
        value, default = getattr(manifest, key), type(manifest).model_fields[key].default
        switched_off = not (any(dict(value).values()) if key == "preprocess" else value)
        if value != default and not switched_off:
            raise InputError(
                f"The manifest sets `{key}`, but the Preprocessed epochs are clean and are used as "
                f"they are. Remove `{key}`, or set dataset.options.route to raw."
            )
    if manifest.channels.use:
        raise InputError(
            "channels.use does not apply to the Preprocessed epochs. Remove it, or set "
            "dataset.options.route to raw."
        )
    if not wants_published(study):
        _epoch_samples(study)


def _epoch_samples(study: Study) -> slice:
    epoch, times = study.manifest.epoch, MILLISECONDS["decision"]
    start = round(epoch.tmin * SFREQ - times[0] * SFREQ / 1000)
    stop = start + round((epoch.tmax - epoch.tmin) * SFREQ)
    if start < 0 or stop > len(times) or epoch.lock != "onset":
        raise InputError(
            f"The manifest's epoch runs from {epoch.tmin:g} to {epoch.tmax:g} s around "
            f"{epoch.lock}, but the Preprocessed epochs cover -0.5 to 3 s around the card's onset. "
            "Keep within that, or set dataset.options.route to raw."
        )
    return slice(start, stop)


def _session_features(job: tuple[Copy, list[str]], session: Session) -> list[dict[str, Any]]:
    """Return, for each role, ``X`` and ``names`` for the ``trials`` that have the epochs needed."""
    copy, roles = job
    manifest, matched = copy.study.manifest, match_session(copy, session)
    key = [list(matched.hashes.values()), manifest.features, manifest.epoch, manifest.windows]
    folder = copy.cache("features")
    parts = {role: cache.load(folder, f"{session.name} {role}", key) for role in roles}
    if missing := [role for role, part in parts.items() if part is None]:
        assert matched.trials is not None
        kinds = ["decision", "feedback"] if wants_published(copy.study) else ["decision"]
        trials = matched.trials[(matched.trials[kinds] != LOST).all(axis=1)]
        epochs = {kind: _read(copy, session, kind, trials[kind].to_numpy()) for kind in kinds}
        if wants_published(copy.study):
            computed = published_features(epochs, missing)
        else:
            computed = _ordinary_features(copy.study, session, epochs["decision"], missing)
        for role, (X, names) in computed.items():
            order = column_order(names)
            parts[role] = {
                "trials": trials["trial"].to_numpy(),
                "X": X.take(order, axis=1),
                "names": [names[column] for column in order],
            }
            cache.store(folder, f"{session.name} {role}", key, parts[role])
    return list(parts.values())


def _read(copy: Copy, session: Session, kind: str, positions: Rows) -> Signals:
    stored = read_epochs(copy.signals(session)[kind], kind)
    return {role: signals[positions] for role, signals in stored.signals.items()}


def _cut(study: Study, signals: Signals) -> dict[str, Matrix]:
    samples = _epoch_samples(study)
    return {role: (x[..., samples] * _VOLTS).astype(np.float32) for role, x in signals.items()}


def _ordinary_features(
    study: Study, session: Session, signals: Signals, roles: list[str]
) -> dict[str, tuple[Matrix, list[str]]]:
    from dyadecode.eeg.features import compute_features
    from dyadecode.eeg.synchrony import interbrain_features

    manifest, volts, computed = study.manifest, _cut(study, signals), {}
    for role in roles:
        if role == "interbrain":
            first, second = volts.values()
            computed[role] = interbrain_features(first, second, SFREQ, CHANNELS, CHANNELS)
            continue
        found = compute_features(
            volts[role], SFREQ, features=manifest.features, **manifest.windows.model_dump()
        )
        for note in found.notes:
            logger.info("%s, %s: %s", session.name, role, note)
        computed[role] = found.matrix, found.column_names(CHANNELS, role)
    return computed
