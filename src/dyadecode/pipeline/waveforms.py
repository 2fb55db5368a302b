"""Each recording's mean EEG in lie trials and in truth trials."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dyadecode.evaluate.data import Matrix, Values
from dyadecode.pipeline.cleaning import Job
from dyadecode.pipeline.epochs import Pair, cleaning_adapter, has_signals, is_among, paired_sessions
from dyadecode.pipeline.extraction import extract
from dyadecode.pipeline.layout import lay_out
from dyadecode.pipeline.sources import load_sources
from dyadecode.runtime.parallel import map_tasks
from dyadecode.study.study import Study


@dataclass(frozen=True, eq=False)
class Waveforms:
    """Event-related potentials, without baseline correction.

    Attributes
    ----------
    times : ndarray, shape (samples,)
        Seconds from the time that epochs are locked to.
    ch_names : list of str
    recordings : DataFrame
        ``dyad``, ``session``, ``person``, ``n_lie`` and ``n_truth``.
    lie, truth : ndarray, shape (recordings, channels, samples)
        In µV. NaN where a recording has no such trial.
    """

    times: Values
    ch_names: list[str]
    recordings: pd.DataFrame
    lie: Values
    truth: Values


def mean_waveforms(
    study: Study, trials: pd.DataFrame | None = None, role: str = "deceiver"
) -> Waveforms | None:
    """Average the cleaned epochs by label, or return None if the study has none for `role`.

    Parameters
    ----------
    study : Study
    trials : DataFrame | None
        Use only these, such as an analysis's selection. Trials that cleaning dropped stay out.
    role : "deceiver" | "observer"
    """
    if not has_signals(study) or role not in ("deceiver", "observer"):
        return None
    if cleaning_adapter(study):
        pairs = paired_sessions(study, trials)
        means = map_tasks(_average_pair, role, pairs, description="Averaging epochs")
        return _stack([mean for session in means for mean in session])
    extraction = extract(study, lay_out(study, load_sources(study), observers=role == "observer"))
    everything = extraction.layout.trials
    wanted, labels = is_among(everything, trials), everything["label"].to_numpy()
    tasks = []
    for part, job, measured in extraction.recordings:
        if (chosen := part.roles[role] & measured["kept"] & wanted[part.rows]).any():
            tasks.append((job, chosen, labels[part.rows][chosen]))
    channels = extraction.channels.get(role, [])
    task_bytes = max((job.n_bytes for job, _, _ in tasks), default=0)
    return _stack(
        map_tasks(_average, channels, tasks, description="Averaging epochs", task_bytes=task_bytes)
    )


def _average(channels: list[str], task: tuple[Job, Any, Any]) -> Waveforms:
    job, chosen, labels = task
    recording, epochs = job.source.recording, job.cut(job.cleaned(), chosen, channels)
    ids = {"dyad": recording.dyad, "session": recording.session, "person": recording.person}
    return _by_label(epochs, labels, channels, job.sfreq, job.epoch.tmin, ids)


def _average_pair(role: str, pair: Pair) -> list[Waveforms]:
    loaded = pair.load()
    epochs, channels = getattr(loaded, role), getattr(loaded, f"{role}_channels")
    return [
        _by_label(
            epochs[rows],
            loaded.trials["label"].to_numpy()[rows],
            channels,
            loaded.sfreq,
            loaded.tmin,
            {"dyad": pair.dyad, "session": pair.session, "person": person},
        )
        for person, rows in loaded.trials.groupby(role, sort=False).indices.items()
    ]


def _by_label(
    epochs: Matrix, labels: Any, channels: list[str], sfreq: float, tmin: float, ids: dict[str, str]
) -> Waveforms:
    lie, truth = (
        1e6 * epochs[labels == label].mean(axis=0, dtype=np.float64)
        if (labels == label).any()
        else np.full(epochs.shape[1:], np.nan)
        for label in (1, 0)
    )
    counts = {"n_lie": int((labels == 1).sum()), "n_truth": int((labels == 0).sum())}
    times = (round(tmin * sfreq) + np.arange(epochs.shape[2])) / sfreq
    return Waveforms(times, channels, pd.DataFrame([ids | counts]), lie[None], truth[None])


def _stack(parts: list[Waveforms]) -> Waveforms | None:
    if not parts:
        return None
    return Waveforms(
        parts[0].times,
        parts[0].ch_names,
        pd.concat([part.recordings for part in parts], ignore_index=True),
        np.concatenate([part.lie for part in parts]),
        np.concatenate([part.truth for part in parts]),
    )
