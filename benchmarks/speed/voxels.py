"""A study of the size of Lee et al. (2024): 33 people, 40 trials each and 50,000 voxels."""

import numpy as np
import pandas as pd

from dyadecode.evaluate.data import Data
from dyadecode.evaluate.strata import STRATUM
from dyadecode.fmri.grid import Grid

PEOPLE, TRIALS, VOXELS = 33, 40, 50_000


def brain(n_voxels=VOXELS):
    """Return the voxels nearest the middle of a grid of 3 mm."""
    distance = ((np.indices((48, 48, 48)) - 23.4) ** 2).sum(axis=0)
    mask = np.zeros(distance.shape, bool)
    mask.flat[np.argsort(distance, axis=None, kind="stable")[:n_voxels]] = True
    return Grid(mask, np.diag([3.0, 3.0, 3.0, 1.0]))


def study(n_voxels=VOXELS):
    """Return noise, 30 shared factors and a weak trace of lying, centred within each person."""
    rng = np.random.default_rng(0)
    people = np.repeat(np.arange(PEOPLE), TRIALS)
    labels = (rng.random(len(people)) < 0.55).astype(np.int8)
    factors = np.column_stack([rng.normal(0, 0.1, (len(people), 30)), 0.015 * labels])
    X = rng.standard_normal((len(people), n_voxels), np.float32)
    X += factors.astype(np.float32) @ rng.standard_normal((31, n_voxels), np.float32)
    for own in X.reshape(PEOPLE, TRIALS, -1):
        own -= own.mean(axis=0)
    names = people.astype(str)
    trials = pd.DataFrame({"dyad": names, "deceiver": names, STRATUM: people, "label": labels})
    return Data(trials, X, pd.DataFrame(index=range(n_voxels)))
