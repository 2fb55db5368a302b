"""One session's cleaned epochs at a time, with the two people's trials paired by identity."""

from collections import defaultdict
from dataclasses import dataclass
from types import ModuleType

import numpy as np
import pandas as pd

from dyadecode.datasets.registry import adapter_for
from dyadecode.evaluate.data import Matrix, Rows
from dyadecode.pipeline.cleaning import Job
from dyadecode.pipeline.extraction import Extraction, extract
from dyadecode.pipeline.layout import lay_out
from dyadecode.pipeline.sources import load_sources
from dyadecode.runtime.errors import DesignError
from dyadecode.study.study import Study

TRIAL_KEYS = ["dyad", "session", "trial"]


@dataclass(frozen=True, eq=False)
class PairedEpochs:
    """The trials of one session that both people kept.

    Attributes
    ----------
    trials : DataFrame
        As `Data.trials`.
    deceiver, observer : ndarray of float32, shape (trials, channels, samples)
        Cleaned EEG in volts, of whoever has that role in each trial.
    deceiver_channels, observer_channels : list of str
    sfreq, tmin : float
    """

    trials: pd.DataFrame
    deceiver: Matrix
    observer: Matrix
    deceiver_channels: list[str]
    observer_channels: list[str]
    sfreq: float
    tmin: float


@dataclass(frozen=True, eq=False)
class _Cut:
    """Which of a recording's trials go where in one role's epochs."""

    role: str
    chosen: Rows
    places: Rows


@dataclass(frozen=True, eq=False)
class Pair:
    """One session, small enough to hand to a worker. `load` reads its signals.

    `trials` is indexed by position in the study's trials. `cuts` is None where the dataset's
    adapter supplies the epochs.
    """

    dyad: str
    session: str
    trials: pd.DataFrame
    study: Study
    channels: dict[str, list[str]]
    cuts: dict[Job, list[_Cut]] | None

    def load(self) -> PairedEpochs:
        """Cut the epochs from the cached signals, one recording at a time."""
        if self.cuts is None:
            return self._from_adapter()
        any_job = next(iter(self.cuts))
        epochs = {
            role: np.empty((len(self.trials), len(names), any_job.n_times), dtype=np.float32)
            for role, names in self.channels.items()
        }
        for job, cuts in self.cuts.items():
            cleaned = job.cleaned()
            for cut in cuts:
                epochs[cut.role][cut.places] = job.cut(cleaned, cut.chosen, self.channels[cut.role])
        return PairedEpochs(
            self.trials.reset_index(drop=True),
            epochs["deceiver"],
            epochs["observer"],
            self.channels["deceiver"],
            self.channels["observer"],
            any_job.sfreq,
            any_job.epoch.tmin,
        )

    def _from_adapter(self) -> PairedEpochs:
        adapter = cleaning_adapter(self.study)
        assert adapter is not None
        return PairedEpochs(**adapter.clean_epochs(self.study, self.trials.reset_index(drop=True)))


def paired_sessions(study: Study, trials: pd.DataFrame | None = None) -> list[Pair]:
    """Clean both people's recordings, and return each session that has trials from both.

    Parameters
    ----------
    study : Study
    trials : DataFrame | None
        Use only these, which are known by dyad, session and trial.
    """
    if not has_signals(study):
        raise DesignError("This needs two people's EEG recordings, which the study does not have.")
    sources = load_sources(study)
    if cleaning_adapter(study):
        listed = sources.trials if trials is None else trials
        assert listed is not None
        sessions = listed.groupby(["dyad", "session"], sort=False)
        return [Pair(dyad, session, rows, study, {}, None) for (dyad, session), rows in sessions]
    layout = lay_out(study, sources, observers=True)
    layout.require_sound()
    if "observer" not in layout.channels:
        raise DesignError("This needs both partners' EEG, but no observer has a recording.")
    return pair_up(study, extract(study, layout), trials)


def pair_up(study: Study, extraction: Extraction, trials: pd.DataFrame | None = None) -> list[Pair]:
    """Return the sessions of an extraction in which both people kept some of `trials`."""
    everything = extraction.layout.trials
    kept_by = np.zeros(len(everything), dtype=int)
    by_session = defaultdict(list)
    for part, job, measured in extraction.recordings:
        kept_by[part.rows] += measured["kept"] & (part.roles["deceiver"] | part.roles["observer"])
        by_session[job.source.recording.dyad, job.source.recording.session].append((part, job))
    paired = everything[(kept_by == 2) & is_among(everything, trials)]
    pairs = []
    for (dyad, session), rows in paired.groupby(["dyad", "session"], sort=False):
        cuts: dict[Job, list[_Cut]] = {}
        for part, job in by_session[dyad, session]:
            places = rows.index.get_indexer(part.rows)
            for role, plays in part.roles.items():
                if len(chosen := np.flatnonzero(plays & (places >= 0))):
                    cuts.setdefault(job, []).append(_Cut(role, chosen, places[chosen]))
        pairs.append(Pair(dyad, session, rows, study, extraction.channels, cuts))
    return pairs


def is_among(trials: pd.DataFrame, chosen: pd.DataFrame | None) -> np.typing.NDArray[np.bool_]:
    """Tell which of `trials` are in `chosen`. None chooses all."""
    if chosen is None:
        return np.ones(len(trials), dtype=bool)
    ours, theirs = (pd.MultiIndex.from_frame(table[TRIAL_KEYS]) for table in (trials, chosen))
    return np.asarray(ours.isin(theirs))


def has_signals(study: Study) -> bool:
    """Tell whether a study has EEG recordings, as opposed to features or images."""
    return study.table is None and study.manifest.modality == "eeg"


def cleaning_adapter(study: Study) -> ModuleType | None:
    """Return the study's adapter if it supplies epochs that the dataset's authors cleaned."""
    adapter = adapter_for(study)
    is_cleaned = getattr(adapter, "is_cleaned", None)
    return adapter if is_cleaned and is_cleaned(study) else None
