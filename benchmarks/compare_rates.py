"""How often `compare` rejects, on simulated feature tables whose truth is known.

Run: python benchmarks/compare_rates.py [STUDIES]
"""

import sys
from pathlib import Path

import numpy as np

import dyadecode
from dyadecode.evaluate.inference import ALPHA
from dyadecode.runtime.parallel import map_tasks

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.two_brains import two_brains

ROWS = {
    "no signal": {"trend": None},
    "no signal; lie rate and EEG trend over the session": {"trend": "session"},
    "the same effect in both brains": {"trend": None, "deceiver": 0.6, "observer": 0.6},
    "the observer's EEG holds only their guess": {"trend": None, "guess": 1},
    "the same, with the trend": {"trend": "session", "guess": 1},
}
COLUMNS = ("any source", "any difference", "observer − deceiver, uncorrected", "within guess")


def run_study(row, seed):
    frame = two_brains(1000 * list(ROWS).index(row) + seed, dyads=12, **ROWS[row])
    parts = dyadecode.compare(frame, permutations=39, seed=seed).parts
    within = parts.pop("observer_within_guess")
    return [
        min(part.p for name, part in parts.items() if "minus" not in name),
        min(part.p for name, part in parts.items() if "minus" in name),
        parts["observer_minus_deceiver"].p_uncorrected,
        within.p,
    ]


def main(n_studies=100):
    print(f"| The truth | {' | '.join(COLUMNS)} |\n|---|---|---|---|---|")
    for row in ROWS:
        p = map_tasks(run_study, row, range(n_studies), description=row, processes=True)
        rates = (np.array(p) <= ALPHA).mean(axis=0)
        print(f"| {row} | {' | '.join(f'{rate:.3f}' for rate in rates)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
