"""Remove each person's response to each question, where questions repeat.

A person who prefers to lie on certain questions would otherwise seem to have a signature.
"""

from collections.abc import Sequence

import numpy as np

from dyadecode.evaluate.centring import centre_groups
from dyadecode.evaluate.data import Data, Matrix, Rows
from dyadecode.evaluate.features import Features

_FEWEST_REPEATS = 2

REMOVED = (
    "Each person's mean response to each question was removed first, so a preference for lying on "
    "certain questions adds nothing."
)


def without_questions(data: Data, groups: Sequence[Rows], covariates: Sequence[str]) -> Data:
    """Centre features and covariates on each question within each group. Groups cover the rows.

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
    values = np.array(data.trials[list(covariates)], dtype=float)
    numbers = np.empty_like(questions)
    for number, cell in enumerate(cells):
        values[cell] -= values[cell].mean(axis=0)
        numbers[cell] = number
    trials = data.trials.assign(**dict(zip(covariates, values.T, strict=True)))
    return Data(trials, _LessMeans(data.features, numbers), data.columns)


class _LessMeans(Features):
    """Features less the mean of each row's cell. Every row is in one of the numbered cells."""

    def __init__(self, source: Features, cells: Rows) -> None:
        self._source, self._cells = source, cells
        self._members = np.argsort(cells, kind="stable")
        self._edges = np.concatenate([[0], np.cumsum(np.bincount(cells))])
        self._places = np.argsort(self._members) - self._edges[cells]

    @property
    def shape(self) -> tuple[int, int]:
        return self._source.shape

    def fill(self, out: Matrix, rows: Rows, columns: Rows | None) -> None:
        cells, own = np.unique(self._cells[rows], return_inverse=True)
        starts, sizes = self._edges[cells], self._edges[cells + 1] - self._edges[cells]
        offsets = np.cumsum(sizes) - sizes
        members = self._members[np.repeat(starts - offsets, sizes) + np.arange(sizes.sum())]
        block = self._source.read(members, columns)
        centre_groups(block, self._cells[members], np.zeros(len(members), np.float32))
        np.take(block, offsets[own] + self._places[rows], axis=0, out=out, mode="clip")
