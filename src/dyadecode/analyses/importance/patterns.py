"""Activation patterns: what a model's score reflects, which its weights do not show."""

import numpy as np
import pandas as pd

from dyadecode.evaluate.data import Data, Matrix, Split
from dyadecode.evaluate.design import Preparation


def activation_patterns(data: Data, scores: Matrix, preparation: Preparation) -> pd.DataFrame:
    """Correlate every column with held-out `scores`, shape (trials,), and with the labels.

    Haufe et al. (2014) define the pattern as cov(X, s) / var(s). Standardising both sides puts
    features of different units on one scale. Both are taken within strata, as the model sees them.

    Returns
    -------
    DataFrame
        The table of columns, with ``pattern`` and ``label_correlation``. Positive means more
        in lies.
    """
    rows = np.arange(len(scores))
    everything = Split(rows, {})
    targets = Data(data.trials, np.column_stack([scores, data.labels]), data.columns[:0])
    standard = preparation.fit(targets, everything).train()
    blocks = preparation.fit(data, everything).blocks()
    products = sum((standard[span].T @ block for span, block in blocks), np.zeros((2, 1)))
    pattern, with_label = products / len(rows)
    described = data.columns[["role", "channel", "feature", "band", "window"]]
    return described.assign(
        pattern=pattern.astype(float).round(4), label_correlation=with_label.astype(float).round(4)
    )
