"""The card-game study's choice of C at full size, beside scikit-learn's grid search."""

import sys
from pathlib import Path

import numpy as np
from comparison import Comparison, peak_bytes, timed
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dyadecode.analyses.reproduce import tuning
from dyadecode.analyses.reproduce.population import outer_splits

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from support.cardgame_rows import eeg_features, study_trials

OUTER_FOLDS = 2  # of experiment 1's five, on both sides


def with_dyadecode(data, splits):
    scored = tuning.fit_tuned(data, splits, tuning.shuffled, "Grid search")
    return [(each.C, each.auroc) for each in scored.values()]


def with_scikit_learn(data, splits):
    search = GridSearchCV(
        make_pipeline(StandardScaler(), LogisticRegression(max_iter=5000)),
        {"logisticregression__C": tuning.GRIDS[tuning.PRIMARY]},
        scoring="roc_auc",
        cv=StratifiedKFold(3, shuffle=True, random_state=0),
        n_jobs=-1,
    )
    found = []
    for split in splits:
        search.fit(data.X[split.train], data.labels[split.train])
        auroc = search.score(data.X[split.test_rows], data.labels[split.test_rows])
        found.append((search.best_params_["logisticregression__C"], auroc))
    return found


def measure():
    data = eeg_features(study_trials())
    narrow = data.select(columns=np.arange(10))
    with_dyadecode(narrow, outer_splits(narrow, 1))  # compiles
    splits = outer_splits(data, 1)[:OUTER_FOLDS]
    ours, seconds = timed(with_dyadecode, data, splits)
    memory = peak_bytes()
    with_scikit_learn(narrow, splits)  # starts the workers
    theirs, peer_seconds = timed(with_scikit_learn, data, splits)
    other_c, worst = np.abs(np.subtract(ours, theirs)).max(axis=0)
    return Comparison(
        job=f"`reproduce`: choosing among 6 values of C and refitting, {OUTER_FOLDS} outer folds "
        f"of {len(data.labels):,} × {data.X.shape[1]:,} published features of simulated EEG",
        peer="scikit-learn's GridSearchCV, in float32 on every core",
        goal=10,
        seconds=seconds,
        peer_seconds=peer_seconds,
        agreement=f"{'another' if other_c else 'the same'} C; AUROCs differ by up to {worst:.0e}",
        agrees=bool(not other_c and worst < 1e-3),
        peak_bytes=memory,
    )


if __name__ == "__main__":
    print(measure())
