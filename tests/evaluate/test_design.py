import numpy as np
import pandas as pd
import pytest
from scipy.signal import detrend
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler
from support.tables import simulated_data

from dyadecode.evaluate import design
from dyadecode.evaluate.data import Data
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.splits import leave_dyads_out
from dyadecode.evaluate.strata import STRATUM


def centred(data, values):
    table = pd.DataFrame(np.asarray(values, dtype=float))
    return (table - table.groupby(data.codes(STRATUM)).transform("mean")).to_numpy()


def check(preparation, data, expected):
    split = leave_dyads_out(data)[0]
    found, scaler = preparation.fit(data, split), StandardScaler().fit(expected[split.train])
    np.testing.assert_allclose(found.train(), scaler.transform(expected[split.train]), atol=1e-4)
    np.testing.assert_allclose(found.test(), scaler.transform(expected[split.test_rows]), atol=1e-4)


@pytest.mark.parametrize("cells_in_memory", [0, 2**25])
def test_features_are_centred_within_strata_and_scaled_by_training_rows(
    cells_in_memory, monkeypatch
):
    monkeypatch.setattr(design, "CELLS_KEPT_IN_MEMORY", cells_in_memory)
    data = simulated_data(dyads=16)
    check(Preparation(), data, centred(data, data.X))


def test_detrending_equals_scipys():
    data = simulated_data(trend="block")
    expected = np.vstack([detrend(data.X[rows], axis=0) for rows in data.groups(STRATUM)])
    check(Preparation(detrend=True), data, expected)


def test_a_covariate_is_fitted_on_training_rows():
    data = simulated_data(reaction_time=True)
    X, rt = centred(data, data.X), centred(data, data.trials[["rt"]])
    train = leave_dyads_out(data)[0].train
    expected = X - LinearRegression().fit(rt[train], X[train]).predict(rt)
    check(Preparation(adjust=("rt",)), data, expected)


def test_a_constant_and_a_copy_of_the_covariate_get_no_weight():
    data = simulated_data(reaction_time=True)
    X = data.X.copy()
    X[:, 0], X[:, 1] = 7, 3 * data.trials["rt"]
    data = Data(data.trials, X, data.columns)
    weights = Preparation(adjust=("rt",)).fit(data, leave_dyads_out(data)[0]).weights
    np.testing.assert_array_equal(np.flatnonzero(weights == 0), [0, 1])


def test_both_is_the_windows_beside_their_sum():
    data = simulated_data(dyads=2, features=3, windows=4)
    split = leave_dyads_out(data)[0]
    each, both = (Preparation(windows=way).fit(data, split).train() for way in ("each", "both"))
    beside = np.hstack([each, each.reshape(-1, 3, 4).sum(axis=2)])
    np.testing.assert_allclose(both @ both.T, beside @ beside.T, atol=1e-3)


@pytest.mark.parametrize("held_out_scale", [1, 1e5])
def test_the_gram_matrix_is_right_however_it_is_reached(held_out_scale):
    data = simulated_data(windows=3)
    split = leave_dyads_out(data)[0]
    data.X[split.test_rows, 0] *= held_out_scale
    found = Preparation(windows="both").fit(data, split)
    train = np.float64(found.train())
    np.testing.assert_allclose(found.gram(), train.T @ train, atol=1e-5 * len(train))
