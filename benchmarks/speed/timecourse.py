"""The whole `timecourse` analysis, beside only the curve and its nulls from SlidingEstimator."""

import numpy as np
import pandas as pd
from comparison import Comparison, peak_bytes, timed
from joblib import Parallel, cpu_count, delayed
from mne.decoding import SlidingEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dyadecode
from dyadecode.models.logistic import STRENGTH

PEOPLE, TRIALS, CHANNELS, WINDOWS = 12, 36, 64, 31
PERMUTATIONS = 200
LABELLINGS = 1 + 2 * PERMUTATIONS  # the observed one, and two nulls
PEER_LABELLINGS = 6


def simulated():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(PEOPLE), TRIALS)
    labels = np.concatenate([rng.permutation(TRIALS) % 2 for _ in range(PEOPLE)])
    sources = rng.standard_normal((len(person), 10, WINDOWS))
    X = rng.standard_normal((CHANNELS, 10)) @ sources / 3
    X += rng.standard_normal(X.shape)
    X[:, :8, 12:20] += 0.5 * labels[:, None, None]
    names = [f"x_E{channel}_mean_w{k}" for channel in range(CHANNELS) for k in range(WINDOWS)]
    ids = {"dyad": person, "session": 1, "block": 1, "deceiver": person, "label": labels}
    table = pd.DataFrame(ids).join(pd.DataFrame(X.reshape(len(X), -1), columns=names))
    centred = X.reshape(PEOPLE, TRIALS, CHANNELS, WINDOWS)
    centred = (centred - centred.mean(axis=1, keepdims=True)).reshape(X.shape)
    return table, centred, labels, person


def peer_curve(X, labels, person):
    model = make_pipeline(StandardScaler(), LogisticRegression(C=1 / (STRENGTH * CHANNELS)))
    curves = []
    for held_out in range(PEOPLE):
        test = person == held_out
        sliding = SlidingEstimator(model, verbose=False).fit(X[~test], labels[~test])
        truth = np.tile(labels[test, None], WINDOWS)
        curves.append(roc_auc_score(truth, sliding.decision_function(X[test]), average=None))
    return np.mean(curves, axis=0)


def measure():
    table, X, labels, person = simulated()
    dyadecode.timecourse(table, permutations=1)
    result, seconds = timed(dyadecode.timecourse, table, permutations=PERMUTATIONS)
    peak = peak_bytes()

    cores = cpu_count()
    count = cores * -(-PEER_LABELLINGS // cores)
    swaps = np.random.default_rng(1).integers(2, size=(count, PEOPLE))
    swaps[0] = 0
    with Parallel(cores) as parallel:
        parallel(delayed(peer_curve)(X, labels, person) for _ in range(cores))
        curves, peer_seconds = timed(
            parallel, (delayed(peer_curve)(X, labels ^ swap[person], person) for swap in swaps)
        )
    gap = np.abs(result.tables["windows"]["auroc"] - curves[0]).max()
    return Comparison(
        job=f"time course, {WINDOWS} windows × {CHANNELS} channels, {len(labels)} trials",
        peer="MNE's SlidingEstimator with scikit-learn",
        goal=50,
        seconds=seconds,
        peer_seconds=peer_seconds * LABELLINGS / count,
        agreement=f"every window's AUROC within {gap:.1e}",
        agrees=bool(gap < 2e-3),
        extrapolated=f"{count} of {LABELLINGS} labellings; the peer chooses no interval",
        peak_bytes=peak,
    )


if __name__ == "__main__":
    comparison = measure()
    print(comparison, f"{comparison.ratio:.0f}×")
