"""How often `synchrony` rejects, on simulated studies that go the whole way from raw files.

Run: python benchmarks/synchrony_rates.py [STUDIES [ROW ...]], with rows counted from 0.
"""

import logging
import sys
from tempfile import TemporaryDirectory

import numpy as np

import dyadecode
from dyadecode.evaluate.inference import ALPHA
from dyadecode.runtime.parallel import map_tasks

SIZE = {"dyads": 8, "trials": 24, "blocks": 1, "channels": 6, "sfreq": 128}
# The truth, and what is planted. All heads share stimuli and mains noise.
ROWS = [
    ("independent heads", {}),
    ("independent heads, lying changes the deceiver's", {"signature": "universal"}),
    ("coupled on every trial", {"coupling": 1.5}),
    ("coupled during lies", {"lie_coupling": 2}),
]


def one_study(row, seed):
    _, planted = ROWS[row]
    logging.disable()
    with TemporaryDirectory() as folder:
        dyadecode.simulate(
            folder, seed=1000 * row + seed, **SIZE, **{"signature": "none"} | planted
        )
        result = dyadecode.synchrony(folder, seed=seed)
    return {"difference": result.p} | {
        name: result.parts[name].p for name in ("coupling", "beyond_surrogates")
    }


if __name__ == "__main__":
    studies, *rows = [int(word) for word in sys.argv[1:]] or [100]
    for row in rows or range(len(ROWS)):
        truth = ROWS[row][0]
        found = map_tasks(one_study, row, range(studies), description=truth, processes=True)
        rates = [f"{name} {np.mean([p[name] <= ALPHA for p in found]):.2f}" for name in found[0]]
        print(f"{truth}: {', '.join(rates)}", flush=True)
