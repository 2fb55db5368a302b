"""Sequences whose label lies in the order of two events, and in nothing that is linear."""

import numpy as np
import pandas as pd


def event_sequences(n_trials, *, n_windows=16, n_features=4, signal=True, seed=0):
    """Return (trials, windows, features) and labels: in a lie, event A comes before event B.

    The pair falls anywhere in the trial, one to three windows apart, so each window's mean is
    the same in lies and truths except near the trial's two ends.
    """
    rng = np.random.default_rng(seed)
    labels = rng.permutation(n_trials) % 2
    a_first = labels if signal else rng.permutation(labels)
    gap = rng.integers(1, 4, n_trials)
    first = rng.integers(0, n_windows - gap)
    sequences = rng.standard_normal((n_trials, n_windows, n_features))
    trials = np.arange(n_trials)
    sequences[trials, first, 1 - a_first] += 5
    sequences[trials, first + gap, a_first] += 5
    return sequences.astype(np.float32), labels


def event_study(people, trials, **events):
    """Return the same as a feature table of people recorded alone."""
    sequences, labels = event_sequences(people * trials, **events)
    _, windows, features = sequences.shape
    names = [f"x_E{feature}_mean_w{k}" for k in range(windows) for feature in range(features)]
    person = np.repeat(np.arange(people), trials)
    table = pd.DataFrame({"dyad": person, "session": 1, "deceiver": person, "label": labels})
    return table.join(pd.DataFrame(sequences.reshape(len(table), -1), columns=names))
