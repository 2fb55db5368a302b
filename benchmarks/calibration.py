"""How often each test rejects, on simulated studies whose truth is known.

Run: python benchmarks/calibration.py [STUDIES [ROW ...]], with rows counted from 0.
"""

import sys

import numpy as np

import dyadecode
from dyadecode.datasets.feature_simulation import Scenario, simulate_features
from dyadecode.evaluate.core import evaluate
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.inference import ALPHA, p_value
from dyadecode.evaluate.relabel import Shuffle
from dyadecode.evaluate.scores import Auroc
from dyadecode.evaluate.splits import shuffled_folds
from dyadecode.models.logistic import Logistic
from dyadecode.runtime.parallel import map_tasks

PERMUTATIONS = 200
TESTS = ("H1", "H2", "H3", "history")
TREND = "no signal; lie rate and EEG trend over the session"
IN_BLOCKS = "no signal; the trend is inside every block"
QUESTIONS = "no signal; some questions invite lies"
ALTERNATING = "no signal; alternating roles, shared noise, runs of lying"
ONE_LABEL = "no signal; one label a recording, tied to session order"
CONFOUNDS = {
    TREND: {"trend": "session"},
    "the same, each person's EEG in its own direction": {"trend": "personal"},
    IN_BLOCKS: {"trend": "block"},
    QUESTIONS: {"questions": True},
    ALTERNATING: {"alternating": True},
    ONE_LABEL: {"one_label": True, "dyads": 24},
}
# The truth, its scenario, the tests that should reject, and any options.
ROWS = [
    ("no signal", {}, (), {}),
    *((name, scenario, (), {}) for name, scenario in CONFOUNDS.items()),
    ("universal", {"universal": 0.6}, ("H1",), {}),
    ("universal and weak", {"universal": 0.25}, ("H1",), {}),
    (
        "universal; strength and noise differ by person",
        {"universal": 1, "uneven": True},
        ("H1",),
        {},
    ),
    ("universal, growing with practice", {"universal": 0.6, "growing": True}, ("H1",), {}),
    ("person-specific", {"person": 0.8}, ("H2",), {}),
    ("dyad-specific", {"dyad": 0.8}, ("H2", "H3"), {}),
    ("dyad-specific, growing with history", {"dyad": 0.8, "growing": True}, TESTS[1:], {}),
    ("people in several dyads: no signal", {"round_robin": True}, (), {}),
    ("people in several dyads: person-specific", {"round_robin": True, "person": 0.8}, ("H2",), {}),
    (
        "people in several dyads: dyad-specific",
        {"round_robin": True, "dyad": 0.8},
        ("H2", "H3"),
        {},
    ),
    *(
        (
            f"a fifth dropped: {name.removeprefix('no signal; ')}",
            {**scenario, "dropped": 0.2},
            (),
            {},
        )
        for name, scenario in CONFOUNDS.items()
    ),
    ("only reaction time links them; --adjust rt", {"reaction_time": True}, (), {"adjust": "rt"}),
    (f"{IN_BLOCKS}, of uneven length", {"trend": "block", "uneven_blocks": True}, (), {}),
    (
        "no signal; each pair has favourite questions",
        {"questions": True, "favourites": "dyad"},
        (),
        {},
    ),
    (
        "person-specific; some questions invite lies",
        {"questions": True, "person": 1.5},
        ("H2",),
        {},
    ),
    ("person-specific; a short first block", {"person": 0.8, "warm_up": True}, ("H2",), {}),
    (
        "universal; the trend is inside every block",
        {"universal": 0.6, "trend": "block"},
        ("H1",),
        {},
    ),
    (f"{QUESTIONS}, and so does position", {"questions": True, "trend": "block"}, (), {}),
]


def decide(test):
    """Tell whether `test(n)`, a p-value from n labellings, rejects at 200.

    The first labellings are the same for any n, so ten of 30 above the observed value settle it.
    """
    for n in (30, PERMUTATIONS):
        p = test(n)
        if p * (1 + n) / (1 + PERMUTATIONS) > ALPHA:
            return False
    return True


def usual_p(data, permutations, seed):
    learner, null = Logistic(Preparation(center=None)), Shuffle(permutations, seed, within=None)
    values = evaluate(data, shuffled_folds(data, seed=seed), learner, Auroc(None), null).stack()
    means = values.mean(axis=0)[:, 0]
    return p_value(means[0], means[1:])


def run_study(row, seed):
    _, settings, _, options = ROWS[row]
    scenario = Scenario(**settings)
    study = simulate_features(scenario, 1000 * row + seed)
    found = {}

    def h1_p(permutations):
        result = dyadecode.h1(study, permutations=permutations, seed=seed, **options)
        found.update(auroc=result.value, low=result.ci[0], high=result.ci[1])
        return result.p

    found["H1"] = decide(h1_p)
    if not scenario.one_label:
        # The gains' tests flip signs; permutations would only add each model's own p.
        h2 = dyadecode.h2(study, permutations=0, seed=seed, **options)
        h3 = dyadecode.h3(study, permutations=0, seed=seed, **options)
        for name, result in zip(TESTS[1:], (h2, h3, h3.parts["history"]), strict=True):
            found[name] = result.p <= ALPHA
    found["pooled"] = usual_p(study.data, 19, seed) <= ALPHA
    return found


def main(n_studies=200, *rows):
    print("| The truth | H1 | H2 | H3 | history | pooled | mean AUROC | `ci` covers it |")
    print("|---|---|---|---|---|---|---|---|")
    null_rates = []
    for row in rows or range(len(ROWS)):
        name, _, planted, _ = ROWS[row]
        studies = map_tasks(run_study, row, range(n_studies), description=name, processes=True)
        values = {key: np.array([study[key] for study in studies]) for key in studies[0]}
        cells = []
        for test in (*TESTS, "pooled"):
            cell = f"{values[test].mean():.3f}" if test in values else ""
            cells.append(f"**{cell}**" if test in planted else cell)
            if cell and test in TESTS and test not in planted:
                null_rates.append(values[test].mean())
        mean = values["auroc"].mean()
        covered = ((values["low"] <= mean) & (mean <= values["high"])).mean()
        print(f"| {name} | {' | '.join(cells)} | {mean:.3f} | {covered:.3f} |", flush=True)
    print(f"\nNull cells: mean {np.mean(null_rates):.3f}, largest {max(null_rates):.3f}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
