"""Remove each person's response to each question, where questions repeat.

A person who prefers to lie on certain questions would otherwise seem to have a signature.
"""

from collections.abc import Sequence

import numpy as np

from dyadecode.evaluate.data import Data, Rows

_FEWEST_REPEATS = 2

REMOVED = (
    "Each person's mean response to each question was removed first, so a preference for lying on "
    "certain questions adds nothing."
)


def without_questions(data: Data, groups: Sequence[Rows], covariates: Sequence[str]) -> Data:
    """Centre features and covariates on each question within each group of rows.

    Returns `data` itself where the typical trial's question is not repeated within its group.
    """
    if "question" not in data.trials:
        return data
    questions = data.codes("question")
    cells = [
        rows[questions[rows] == question]
        for rows in groups
        for question in np.unique(questions[rows])
    ]
    sizes = [len(cell) for cell in cells]
    if np.median(np.repeat(sizes, sizes)) < _FEWEST_REPEATS:
        return data
    X, values = data.X.copy(), np.array(data.trials[list(covariates)], dtype=float)
    for cell in cells:
        X[cell] -= X[cell].mean(axis=0, dtype=np.float64)
        values[cell] -= values[cell].mean(axis=0)
    trials = data.trials.assign(**dict(zip(covariates, values.T, strict=True)))
    return Data(trials, X, data.columns)
