"""Experiment 6's nulls, which shuffle the labels under scores that stay as they are."""

import numpy as np
import pandas as pd

from dyadecode.analyses.reproduce.population import with_null
from dyadecode.analyses.reproduce.rows import Game, thirds
from dyadecode.evaluate.core import Learner, Predict, evaluate
from dyadecode.evaluate.data import Data, Rows, Split, Values
from dyadecode.evaluate.inference import p_value
from dyadecode.evaluate.relabel import Shuffle
from dyadecode.evaluate.result import Result
from dyadecode.evaluate.scores import Auroc
from dyadecode.study.columns import describe_columns

_SHUFFLES_PER_PERMUTATION = 50  # the study's 10,000 beside its 200 refits
_MOST_SHUFFLES = 10_000


class _Unchanged(Learner):
    """Give the only column as the score, whatever the labels."""

    def prepare(self, data: Data, split: Split) -> Predict:
        scores = data.X[split.test_rows, None]
        return lambda labels: np.repeat(scores, labels.shape[1], axis=1)


def observer_nulls(
    game: Game, scores: Values, permutations: int, seed: int
) -> tuple[Result, pd.DataFrame]:
    """Test the scores of all dyads together, and those of each dyad's thirds."""
    shuffle = Shuffle(min(_SHUFFLES_PER_PERMUTATION * permutations, _MOST_SHUFFLES), seed, None)

    def test(rows: Rows) -> tuple[float, Values]:
        column = scores[rows, None].astype(np.float32)
        data = Data(game.data.trials.iloc[rows], column, describe_columns(["score"]))
        everything = np.arange(len(rows))
        splits = [Split(everything, {"all": everything})]
        found = evaluate(data, splits, _Unchanged(), Auroc(None), shuffle, description="Shuffling")
        return float(found.values["all"][0, 0]), found.values["all"][1:, 0]

    played = {dyad: game.played(dyad) for dyad in game.whole_dyads}
    by_third = [
        (dyad, third, p_value(*test(rows)))
        for dyad in played
        for third, rows in thirds(played[dyad]).items()
    ]
    together = np.concatenate(list(played.values()))
    value, null = test(together)
    result = Result(
        analysis="observer_concatenated", statistic="auroc", value=value, n_trials=len(together)
    )
    return with_null(result, null, "exp6"), pd.DataFrame(by_third, columns=["dyad", "third", "p"])
