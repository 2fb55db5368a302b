"""How often the published pooled test and H1 reject on full-size replicas with no lie signal.

A replica has the study's 10,642 rows, each player's real lie count, and 1,770 features in which
each player has a fingerprint. Labels are dealt at random within each player and condition.
Replicas with the same features share the work that needs no labels: the pooled test's folds and
null, and H1's factorisations.

Run: python benchmarks/cardgame_null.py [ROW ...], with rows counted from 0.
"""

import sys
from pathlib import Path

import numpy as np
from calibration import PERMUTATIONS, decide

from dyadecode.analyses.context import open_analysis
from dyadecode.analyses.reproduce import tuning
from dyadecode.analyses.reproduce.population import fixed_penalty_null, outer_splits
from dyadecode.analyses.transfer import transfer
from dyadecode.evaluate.core import Learner, evaluate
from dyadecode.evaluate.inference import ALPHA, p_values
from dyadecode.evaluate.relabel import Given, Shuffle
from dyadecode.evaluate.scores import Auroc
from dyadecode.evaluate.tuning import Tuned
from dyadecode.study.feature_table import FeatureTable

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.cardgame_rows import eeg_features, factor_features, study_trials

FEATURE_DRAWS, LABEL_DRAWS = 2, 20
ROWS = [
    ("simulated EEG, through the published features", eeg_features),
    ("an offset in every feature, as large as the noise", factor_features),
]


class PreparedOnce(Learner):
    """Keep each split's preparation, for data that differ only in their labels."""

    def __init__(self, learner):
        self.learner, self.prepared = learner, {}

    def prepare(self, data, split):
        if (key := tuple(split.tests)) not in self.prepared:
            self.prepared[key] = self.learner.prepare(data, split)
        return self.prepared[key]

    def seconds(self, data, split, n_labellings):
        return self.learner.seconds(data, split, n_labellings)


def pooled_test(data, labellings, seed):
    """Return each labelling's AUROC by experiment 1, and whether it rejects."""
    splits = outer_splits(data, 1)
    (learner,) = tuning.learners(tuning.PRIMARY, tuning.GRIDS[tuning.PRIMARY])
    tuned = Tuned(learner, tuning.shuffled, Auroc(None))
    found = evaluate(data, splits, tuned, Auroc(None), Given(labellings), description="Pooled")
    values = found.stack().mean(axis=0)[found.blocks[0], 0]
    null = fixed_penalty_null(data, splits, 1, PERMUTATIONS, seed)
    return np.column_stack([values, p_values(values, null[:, None]) <= ALPHA])


def h1_test(data, labellings, seed):
    """Return the same for H1, on the trials that the manifest selects."""
    numbered = FeatureTable(data.assign(row=np.arange(len(labellings))))
    with open_analysis(numbered, {"where": {"condition": "spontaneous"}}) as analysis:
        data, learner = analysis.data, PreparedOnce(analysis.learner())

    def answer(labels):
        own, found = data.assign(label=labels[data.trials["row"]]), {}

        def p(n):
            tested = transfer(own, learner, permutations=n, seed=seed, jackknife=False).test("h1")
            found["value"] = tested.value
            return tested.p

        rejects = decide(p)
        return found["value"], rejects

    return np.array([answer(labels) for labels in labellings.T])


def main(*rows):
    print("| Fingerprints | Pooled test rejects | Its mean AUROC | `h1` rejects | Its mean AUROC |")
    print("|---|---|---|---|---|")
    for row in rows or range(len(ROWS)):
        name, simulate = ROWS[row]
        found = {pooled_test: [], h1_test: []}
        for seed in range(FEATURE_DRAWS):
            data = simulate(study_trials(seed), seed)
            data = data.assign(cell=data.codes("deceiver", "condition"))
            labellings = Shuffle(LABEL_DRAWS, seed, "cell")(data)
            for test, answers in found.items():
                answers.extend(test(data, labellings, seed))
        cells = [
            f"{rejects.sum():.0f} of {len(rejects)} | {values.mean():.3f}"
            for values, rejects in map(np.transpose, found.values())
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
