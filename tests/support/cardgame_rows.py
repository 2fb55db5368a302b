"""The card-game study's 10,642 rows with the real lie counts, and features with no lie signal."""

import numpy as np
import pandas as pd
from scipy.signal import butter, sosfiltfilt
from support import cardgame_replica as replica

from dyadecode.datasets.cardgame.epochs import CHANNELS
from dyadecode.datasets.cardgame.features import published_features
from dyadecode.datasets.simulation.background import Cap, background
from dyadecode.study.feature_io import make_data
from dyadecode.study.trials import prepare_trials


def logged_trials(seed=0):
    """Return the trials of the 22 sound sessions. The study loses those marked `lost`."""
    tables = [
        game.log[["trial", "label", "guess", "rt"]].assign(
            dyad="_".join(sorted((game.player, game.observer))),
            session=game.order,
            deceiver=game.player,
            observer=game.observer,
            block=game.log["round"],
            condition=np.where(game.log["type"] == "S", "spontaneous", "instructed"),
            lost=game.played["lost"] | game.played["lost"].shift(fill_value=False),
        )
        for game in replica.games(seed=seed)
        if game.name != replica.MISPLACED_LOG
    ]
    return pd.concat(tables, ignore_index=True)


def study_trials(seed=0):
    logged = logged_trials(seed)
    return prepare_trials(logged[~logged["lost"]].drop(columns="lost")).reset_index(drop=True)


def eeg_features(trials, seed=0):
    """Return the 1,770 published features of simulated EEG, filtered and average-referenced.

    Each player has their own amplitudes, spectral slope, alpha frequency and scalp patterns.
    """
    rng, cap, blocks = np.random.default_rng([seed, 1]), Cap(CHANNELS, 100), []
    band = butter(2, (1, 49), "bandpass", fs=100, output="sos").astype(np.float32)
    for n_trials in trials.groupby("deceiver", sort=False).size():
        eeg = 1e6 * sosfiltfilt(band, background(rng, cap, 470 * n_trials))
        eeg = (eeg - eeg.mean(axis=0)).reshape(30, n_trials, 470).swapaxes(0, 1)
        epochs = {
            kind: {"deceiver": x - x[..., :baseline].mean(axis=-1, keepdims=True)}
            for kind, x, baseline in (
                ("decision", eeg[..., :350], 50),
                ("feedback", eeg[..., 350:], 20),
            )
        }
        X, names = published_features(epochs, ["deceiver"])["deceiver"]
        blocks.append(X)
    return make_data(trials, np.vstack(blocks), names)


def factor_features(trials, seed=0, *, width=1770, prefixes=("x_",)):
    """Return noise, plus 60 factors that all features share, plus each player's own offset."""
    rng, people = np.random.default_rng([seed, 2]), pd.factorize(trials["deceiver"])[0]
    names = [f"{prefix}f{column}" for prefix in prefixes for column in range(width)]

    def normal(n_rows, n_columns=None):
        return rng.standard_normal((n_rows, n_columns or len(names)), np.float32)

    X = normal(len(trials)) + normal(len(trials), 60) @ (normal(60) / 60**0.5)
    return make_data(trials, X + normal(people.max() + 1)[people], names)
