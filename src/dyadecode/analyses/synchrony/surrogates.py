"""Each trial's synchrony, beside that of surrogates who share its stimulus but not its moment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from dyadecode.eeg.synchrony import MEASURES, Pairs, channel_pairs, synchrony_chunks, usable_bands
from dyadecode.eeg.synchrony.mains import remove_mains
from dyadecode.evaluate.data import Data, Matrix, Rows, Values
from dyadecode.pipeline.epochs import Pair
from dyadecode.runtime.memory import require_memory
from dyadecode.runtime.parallel import map_tasks

KINDS = ("partner", "other_trials", "stranger", "stranger_other_trials")
"""Whose EEG the deceiver's is compared with. A stranger is the observer of another dyad."""

_NONE = -1
_SHARE_WITH_A_MATE = 0.5
_GOOD_MATCH = 2 / 3
_ROLES_IN_MEMORY = 3  # the deceiver's epochs stay while the stranger's dyad is read


@dataclass(frozen=True, eq=False)
class _Task:
    """A session, the group of each of its trials by trial number, and its stranger's session."""

    session: Pair
    groups: pd.Series
    stranger: Pair | None


def alike_trials(data: Data, alike: Sequence[str]) -> Rows:
    """Number the groups of trials that may stand in for each other.

    They share the session, deceiver, label, any condition and the columns `alike`. They share
    the question, and then the block, where most trials still have a mate.
    """
    condition = ["condition"] * ("condition" in data.trials)
    keys = list(dict.fromkeys(["dyad", "session", "deceiver", "label", *condition, *alike]))
    for name in ("question", "block"):
        if name in data.trials and name not in keys:
            finer = data.codes(*keys, name)
            keys += [name] * bool((np.bincount(finer)[finer] > 1).mean() >= _SHARE_WITH_A_MATE)
    return data.codes(*keys)


def measure_trials(
    data: Data, sessions: Sequence[Pair], groups: Rows, pairs: Pairs, bands: Sequence[str]
) -> Values:
    """Return the mean over channel pairs, shape (trials of `data`, `KINDS`, bands, measures).

    What does not exist, such as a band above the Nyquist frequency, is NaN.
    """
    rows_of = data.trials.groupby(["dyad", "session"], sort=False).indices
    numbers = data.trials["trial"].to_numpy()
    places = [rows_of[session.dyad, session.session] for session in sessions]
    tasks = [
        _Task(session, pd.Series(groups[rows], numbers[rows]), stranger)
        for session, rows, stranger in zip(sessions, places, _strangers(sessions), strict=True)
    ]
    n_bytes = max(map(_n_bytes, sessions))
    require_memory(n_bytes, "One dyad's synchrony", "Shorten `epoch`, or choose fewer channels.")
    measured = map_tasks(
        _measure, (pairs, bands), tasks, description="Synchrony", task_bytes=n_bytes
    )
    values = np.full((len(groups), len(KINDS), len(bands), len(MEASURES)), np.nan)
    for rows, (trials, found) in zip(places, measured, strict=True):
        values[rows[pd.Index(numbers[rows]).get_indexer(trials)]] = found
    return values


def _n_bytes(session: Pair) -> float:
    samples = max((len(job.channels) * job.n_times for job in session.cuts or ()), default=0)
    return 4.0 * _ROLES_IN_MEMORY * len(session.trials) * samples


def _strangers(sessions: Sequence[Pair]) -> Iterator[Pair | None]:
    """For each session, yield the next dyad's that follows the same script, or the best match."""
    keys = [_key(session.trials) for session in sessions]
    shares = {key: _shares_matched(sessions, key) for key in set(keys)}
    dyads, names = np.array([(session.dyad, session.session) for session in sessions]).T
    for index, key in enumerate(keys):
        others = np.roll(np.arange(len(sessions)), -index)
        others = others[np.argsort(names[others] != names[index], kind="stable")]
        share = shares[key][index, others] * (dyads[others] != dyads[index])
        is_good = share > _GOOD_MATCH
        best = others[np.argmax(is_good if is_good.any() else share)]
        yield sessions[best] if share.any() else None


def _shares_matched(sessions: Sequence[Pair], key: str) -> Values:
    """Return the share of each session's trials that `_match` finds in each session."""
    sizes = np.array([len(session.trials) for session in sessions])
    owners = np.repeat(np.arange(len(sessions)), sizes)
    codes, _ = pd.factorize(pd.concat([session.trials[key] for session in sessions]))
    known = codes != _NONE
    shape = len(sessions), codes.max() + 1
    counts = csr_array((np.ones(known.sum()), (owners[known], codes[known])), shape)
    return np.asarray((counts @ counts.sign().T).toarray() / sizes[:, None])


def _key(trials: pd.DataFrame) -> str:
    return "question" if "question" in trials and trials["question"].notna().any() else "trial"


def _match(own: pd.DataFrame, other: pd.DataFrame) -> Rows:
    """Return the other's row for each trial: by question and its repetition, or else by trial."""
    key = _key(own)
    rows = other.groupby(key, sort=False).indices
    repeats = own.groupby(key, sort=False, dropna=False).cumcount()
    return np.array(
        [
            rows[value][repeat % len(rows[value])] if value in rows else _NONE
            for value, repeat in zip(own[key], repeats, strict=True)
        ],
        dtype=np.intp,
    )


def _measure(shared: tuple[Pairs, Sequence[str]], task: _Task) -> tuple[Rows, Values]:
    """Return the session's trial numbers, and their values."""
    pairs, wanted = shared
    own = task.session.load()
    trials, deceiver, sfreq, names = own.trials, own.deceiver, own.sfreq, own.observer_channels
    positions = channel_pairs(pairs, own.deceiver_channels, names)
    bands = [band for band in wanted if band in usable_bands(sfreq, deceiver.shape[2])]
    columns = [wanted.index(band) for band in bands]
    groups = task.groups[trials["trial"]].to_numpy()
    values = np.full((len(trials), len(KINDS), len(wanted), len(MEASURES)), np.nan)

    def against(observer: Matrix, matches: Rows) -> Values:
        remove_mains(observer, sfreq)
        return _beside_neighbours(deceiver, observer, sfreq, positions, bands, matches, groups)

    if bands:
        remove_mains(deceiver, sfreq)
        values[:, :2, columns] = against(own.observer, np.arange(len(trials)))
    del own
    if bands and task.stranger is not None:
        other = task.stranger.load()
        if other.observer_channels == names and other.observer.shape[2] == deceiver.shape[2]:
            values[:, 2:, columns] = against(other.observer, _match(trials, other.trials))
    return trials["trial"].to_numpy(), values


def _beside_neighbours(
    a: Matrix, b: Matrix, sfreq: float, pairs: Rows, bands: list[str], matches: Rows, groups: Rows
) -> Values:
    """Compare each trial with its match, and with the matches of its two neighbours in its group.

    Every trial of `b` is then as often a surrogate as a match, so whatever one head does alone,
    the expected difference is zero.
    """
    values = np.full((len(a), 2, len(bands), len(MEASURES)), np.nan)
    rows = np.flatnonzero(matches != _NONE)
    if not len(rows):
        return values
    rows = rows[np.argsort(groups[rows], kind="stable")]
    runs = np.split(rows, np.flatnonzero(np.diff(groups[rows])) + 1)
    neighbours = [np.concatenate([np.roll(run, shift) for run in runs]) for shift in (0, 1, -1)]
    chunks = synchrony_chunks(
        a, b, sfreq, pairs=pairs, bands=bands, rows=rows, partners=matches[np.array(neighbours).T]
    )
    means = np.concatenate([chunk.mean(axis=-1, dtype=np.float64) for chunk in chunks])
    values[rows, 0] = means[:, 0]
    values[rows, 1] = means[:, 1:].mean(axis=1)
    values[rows[neighbours[1] == rows], 1] = np.nan
    return values
