"""H1 with its permutations, on a table the size of the card-game study's."""

import time

import numpy as np
import pandas as pd
from comparison import Comparison, peak_bytes, timed
from joblib import Parallel, cpu_count, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dyadecode
from dyadecode.models.logistic import STRENGTH

TRIALS, FEATURES, FACTORS, DYADS, SESSIONS = 10_642, 1_770, 60, 12, 22
PEER_LABELLINGS = 2


def make_table(n_trials=TRIALS, n_sessions=SESSIONS, n_dyads=DYADS):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_trials, FEATURES), dtype=np.float32)
    loadings = rng.standard_normal((FACTORS, FEATURES), dtype=np.float32) / np.float32(FACTORS**0.5)
    labels = rng.integers(2, size=n_trials)
    effect = rng.standard_normal(FEATURES, dtype=np.float32) * np.float32(0.01)
    for rows in np.array_split(np.arange(n_trials), n_sessions):
        X[rows] += rng.standard_normal((len(rows), FACTORS), dtype=np.float32) @ loadings
        X[rows] += np.float32(labels[rows, None]) * effect
    person = np.arange(n_trials) * n_sessions // n_trials
    table = pd.DataFrame(X, columns=[f"x_{column}" for column in range(FEATURES)], copy=False)
    ids = {"dyad": person % n_dyads, "session": person // n_dyads, "deceiver": person}
    return table.assign(**ids, label=labels)


def peer_fit(X, y, test, strata):
    model = make_pipeline(StandardScaler(), LogisticRegression(C=1 / (STRENGTH * FEATURES)))
    scores, y, strata = (
        model.fit(X[~test], y[~test]).decision_function(X[test]),
        y[test],
        strata[test],
    )
    groups = [strata == stratum for stratum in np.unique(strata)]
    pairs = [y[rows].sum() * (1 - y[rows]).sum() for rows in groups]
    return np.average([roc_auc_score(y[rows], scores[rows]) for rows in groups], weights=pairs)


def measure():
    table = make_table()
    dyadecode.h1(table.iloc[::20, -30:], permutations=20)  # load the compiled kernels
    result, seconds = timed(dyadecode.h1, table)
    peak = peak_bytes()
    n_labellings = 1 + sum(part.n_permutations for part in result.parts.values()) + DYADS

    # The peer gets its features centred for nothing, in float32, and one process a core.
    rows = table.sort_values(["dyad", "session"], kind="stable")
    strata = result.tables["scores"].groupby(["dyad", "session", "block"]).ngroup().to_numpy()
    features = rows.filter(like="x_")
    X = np.ascontiguousarray(features - features.groupby(strata).transform("mean"), np.float32)
    y, dyads = rows["label"].to_numpy(), rows["dyad"].to_numpy()
    rng = np.random.default_rng(0)
    swapped = [y ^ rng.integers(2, size=DYADS)[dyads] for _ in range(PEER_LABELLINGS)]
    with Parallel(cpu_count()) as parallel:

        def fit(labellings):
            folds = [(labels, dyads == dyad) for labels in labellings for dyad in range(DYADS)]
            return parallel(delayed(peer_fit)(X, *fold, strata) for fold in folds)

        gap = abs(np.mean(fit([y])) - result.value)  # also starts the workers
        start = time.perf_counter()
        fit(swapped)
        peer_seconds = (time.perf_counter() - start) * n_labellings / PEER_LABELLINGS
    return Comparison(
        job=f"H1 with its permutations, {TRIALS:,} × {FEATURES:,}",
        peer="scikit-learn scaler + logistic regression",
        goal=100,
        seconds=seconds,
        peer_seconds=peer_seconds,
        agreement=f"AUROC within {gap:.0e}",
        agrees=gap < 1e-3,
        extrapolated=f"{PEER_LABELLINGS} of {n_labellings} labellings",
        peak_bytes=peak,
    )
