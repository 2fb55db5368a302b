"""Small feature tables, and an independent stratified AUROC to check ours against."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from dyadecode.datasets.feature_simulation import Scenario, simulate_features
from dyadecode.evaluate.strata import with_strata


def simulated(seed=0, **settings):
    small = {"dyads": 8, "trials": 80, "features": 10}
    return simulate_features(Scenario(**small | settings), seed)


def simulated_data(seed=0, **settings):
    return with_strata(simulated(seed, **settings).data)


def simulated_frame(seed=0, **settings):
    """The same study as the DataFrame that a user would bring."""
    data = simulated(seed, **settings).data
    return pd.concat([data.trials, pd.DataFrame(data.X, columns=data.columns["name"])], axis=1)


def auroc_within(labels, scores, strata):
    values, pairs = [], []
    for stratum in np.unique(strata):
        y, own = labels[strata == stratum], scores[strata == stratum]
        if 0 < y.sum() < len(y):
            values.append(roc_auc_score(y, own))
            pairs.append(y.sum() * (len(y) - y.sum()))
    return np.average(values, weights=pairs) if values else np.nan
