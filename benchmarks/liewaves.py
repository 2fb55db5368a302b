"""LieWaves scored in the usual way, beside H1: python benchmarks/liewaves.py FOLDER

The forest sees each trial's log band powers, unfiltered and with no trial rejected.
"""

import sys
import tempfile

import numpy as np
import pandas as pd
from scipy.signal import welch
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, StratifiedKFold, cross_val_predict

import dyadecode
from dyadecode.pipeline.sources import load_sources
from dyadecode.study.study import open_study

SFREQ, TRIAL_SECONDS = 128, 3
BANDS = ((1, 4), (4, 8), (8, 13), (13, 30), (30, 45))


def band_powers(file):
    signal = pd.read_csv(file).to_numpy()
    trials = signal.reshape(-1, SFREQ * TRIAL_SECONDS, signal.shape[1])
    freqs, power = welch(trials, SFREQ, nperseg=SFREQ, axis=1)
    return np.log(
        np.hstack([power[:, (low <= freqs) & (freqs < high)].mean(1) for low, high in BANDS])
    )


def forest_auroc(X, y, cv, groups=None):
    forest = RandomForestClassifier(random_state=0)
    scores = cross_val_predict(forest, X, y, groups=groups, cv=cv, method="predict_proba")
    return roc_auc_score(y, scores[:, 1])


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        study = open_study(dyadecode.init(folder, scratch))
        sources, result = load_sources(study), dyadecode.h1(study)
    X = np.vstack([band_powers(file) for file in sources.recordings["file"]])
    y, people = sources.trials["label"].to_numpy(), pd.factorize(sources.trials["deceiver"])[0]
    tossed = y ^ np.random.default_rng(0).integers(2, size=people.max() + 1)[people]
    shuffled = StratifiedKFold(5, shuffle=True, random_state=0)
    print(f"forest, shuffled folds: {forest_auroc(X, y, shuffled):.3f}")
    print(f"the same, labels swapped by a coin toss: {forest_auroc(X, tossed, shuffled):.3f}")
    print(f"forest, new people: {forest_auroc(X, y, LeaveOneGroupOut(), people):.3f}")
    print(f"session order alone: {result.baselines['trial_order']:.3f}")
    print(f"{result.conclusion}\n{result.n_trials} of {len(y)} trials; interval {result.ci}")


if __name__ == "__main__":
    main(sys.argv[1])
