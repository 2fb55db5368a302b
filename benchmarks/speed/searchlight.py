"""One-component PLS in 50,000 spheres, leaving out each of 33 people, beside nilearn."""

import joblib
import numpy as np
from comparison import Comparison, peak_bytes, timed
from nilearn.decoding.searchlight import search_light
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import LeaveOneGroupOut
from voxels import PEOPLE, VOXELS, brain, study

from dyadecode.analyses.searchlight import maps
from dyadecode.evaluate.splits import leave_dyads_out
from dyadecode.models.searchlight import Searchlight

SAMPLED = 60


class OneComponent(ClassifierMixin, BaseEstimator):
    """The cheapest estimator that ranks as one-component PLS does; PLSRegression is slower."""

    def fit(self, X, y):
        self.classes_, self.coef_ = np.array([0, 1]), (y - y.mean()) @ X
        return self

    def decision_function(self, X):
        return X @ self.coef_


def with_dyadecode(data, grid):
    learner = Searchlight(grid.spheres(2))
    by_dyad = maps.aurocs(
        maps.centred(data), leave_dyads_out(data, singly=True), learner, ["deception"]
    )
    return by_dyad[0, 0].mean(axis=0)


def with_nilearn(data, spheres):
    """Run the loop inside nilearn's SearchLight. Masking and finding spheres are not charged."""
    members = sparse.lil_matrix((len(spheres), VOXELS), dtype=bool)
    for row, sphere in enumerate(spheres):
        members[row, sphere[sphere >= 0]] = True
    people, folds = data.codes("dyad"), LeaveOneGroupOut()
    return search_light(data.X, data.labels, OneComponent(), members, people, "roc_auc", folds, 1)


def measure():
    with_dyadecode(study(50), brain(50))  # compiles
    data, grid = study(), brain()
    ours, seconds = timed(with_dyadecode, data, grid)
    memory = peak_bytes()
    sample = np.linspace(0, VOXELS - 1, SAMPLED).astype(int)
    theirs, peer_seconds = timed(with_nilearn, data, grid.spheres(2)[sample])
    worst = np.abs(ours[sample] - theirs).max()
    return Comparison(
        job=f"Searchlight: {VOXELS:,} spheres, {len(data.labels):,} trials, {PEOPLE} folds",
        peer="nilearn, with the same closed form as its estimator",
        goal=1000,
        seconds=seconds,
        peer_seconds=peer_seconds * VOXELS / SAMPLED / joblib.cpu_count(),
        agreement=f"AUROC within {worst:.0e} in {SAMPLED} spheres",
        agrees=bool(worst < 1e-3),
        extrapolated=f"{SAMPLED} spheres on one core, as if it used all cores perfectly",
        peak_bytes=memory,
    )


if __name__ == "__main__":
    print(measure())
