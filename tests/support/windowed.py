"""Feature tables with windows, for people recorded alone, with effects planted cell by cell."""

import numpy as np
import pandas as pd


def trace_beside_a_confound():
    """Return a table with a trace at Pz in w2, and a higher AUROC from questions at Fz in w0."""
    table = windowed_table(repeats=5, channels=("Fz", "Pz"), windows=3)
    inviting = table["question"] - 3.5
    table["label"] = (np.random.default_rng(1).random(len(table)) < 0.5 + 0.17 * inviting) * 1
    table["x_Fz_mean_w0"] += 2 * inviting
    table["x_Pz_mean_w2"] += 0.6 * table["label"]
    return table


def windowed_table(
    planted=(),
    *,
    people=12,
    repeats=3,
    channels=("Fz", "Cz", "Pz", "Oz"),
    features=("mean",),
    windows=8,
    confounded=False,
    seed=0,
):
    """Return a table in which each person answers six questions, twice in each of `repeats` blocks.

    `planted` lists (channel, feature, windows, shift of lies in standard deviations). People
    have their own offsets, and noise carries over from window to window. In a `confounded` study
    some questions invite lies, lying grows over each block, both move the EEG, and each person
    has a trace of lying of their own.
    """
    rng = np.random.default_rng(seed)
    each = 12 * repeats
    person = np.repeat(np.arange(people), each)
    cells = np.concatenate([rng.permutation(12) for _ in range(people * repeats)])
    question, lie = cells // 2, cells % 2
    shape = (len(channels), len(features), windows)
    X = rng.standard_normal((len(cells), *shape))
    for window in range(1, windows):
        X[..., window] = 0.5 * X[..., window - 1] + np.sqrt(0.75) * X[..., window]
    X += rng.standard_normal((people, *shape))[person]
    if confounded:
        late = np.arange(len(cells)) % 12 / 11 - 0.5
        lie = (rng.random(len(cells)) < 0.5 + 0.1 * (question - 2.5) + 0.3 * late).astype(int)
        X += 0.5 * rng.standard_normal((6, *shape))[question]
        X += np.multiply.outer(late, 0.5 * rng.standard_normal(shape))
        X += 0.3 * rng.standard_normal((people, *shape))[person] * (lie - 0.5).reshape(-1, 1, 1, 1)
    for channel, feature, where, shift in planted:
        X[:, channels.index(channel), features.index(feature), list(where)] += shift * lie[:, None]
    names = [f"x_{c}_{f}_w{k}" for c in channels for f in features for k in range(windows)]
    ids = [f"p{index:02}" for index in person]
    trials = {"dyad": ids, "session": "1", "deceiver": ids, "label": lie}
    trials |= {"block": np.arange(len(cells)) % each // 12 + 1, "question": question + 1}
    return pd.DataFrame(trials).join(pd.DataFrame(X.reshape(len(X), -1), columns=names))
