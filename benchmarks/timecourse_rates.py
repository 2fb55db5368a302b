"""How often `timecourse` and `importance` report what is not there, on feature-level studies.

Run: python benchmarks/timecourse_rates.py [STUDIES [ROW ...]], with rows counted from 0.
"""

import sys
from pathlib import Path

import numpy as np

import dyadecode
from dyadecode.evaluate.inference import ALPHA
from dyadecode.runtime.parallel import map_tasks

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.windowed import windowed_table

PERMUTATIONS = 99
SIZE = {"people": 8, "windows": 10}
# Three windows lie before the answer, two in it, and four after it.
TIMES = {"tmin": -2.5, "answer": (-1.0, 0.0)}


def any_significant(parts):
    return any(part.p <= ALPHA for part in parts)


def when(table, seed, planted=(), **options):
    result = dyadecode.timecourse(table, permutations=PERMUTATIONS, seed=seed, **TIMES, **options)
    comparisons = [result.parts[name] for name in ("post_vs_pre", "post_vs_response")]
    windows = result.parts["windows"].parts
    return {
        "any other window" if planted else "any window": any_significant(
            windows[name] for name in windows if name not in planted
        ),
        "best interval": result.p <= ALPHA,
        "either comparison": any_significant(comparisons),
    }


def where(table, seed, planted=()):
    result = dyadecode.importance(table, permutations=PERMUTATIONS, seed=seed)
    sets = [part for kind in result.parts.values() for part in kind.parts.values()]
    empty = [part for part in sets if part.analysis not in planted]
    return {
        "any empty set alone": any_significant(empty),
        "any empty set left out": any_significant(part.parts["left_out"] for part in empty),
    }


THROUGHOUT = {"planted": [("Cz", "mean", range(10), 0.6)]}
LATE = {"planted": [("Cz", "mean", [7, 8], 1.0)]}
# The truth, its study, the analysis and its options.
ROWS = [
    ("no trace", {}, when, {}),
    ("no universal trace, confounded", {"confounded": True}, when, {}),
    ("no trace, --split question", {}, when, {"split": "question"}),
    ("the same trace in every window", THROUGHOUT, when, {}),
    ("a trace in w7 and w8", LATE, when, {"planted": ("w7", "w8")}),
    ("no trace", {}, where, {}),
    ("no universal trace, confounded", {"confounded": True}, where, {}),
    ("a trace at Cz", THROUGHOUT, where, {"planted": ("Cz", "central")}),
]


def one_study(row, seed):
    _, study, analyse, options = ROWS[row]
    return analyse(windowed_table(**study, **SIZE, seed=[row, seed]), seed, **options)


if __name__ == "__main__":
    studies, *rows = [int(word) for word in sys.argv[1:]] or [200]
    for row in rows or range(len(ROWS)):
        truth = ROWS[row][0]
        found = map_tasks(one_study, row, range(studies), description=truth, processes=True)
        rates = [f"{name} {np.mean([each[name] for each in found]):.3f}" for name in found[0]]
        print(f"{truth}: {', '.join(rates)}", flush=True)
