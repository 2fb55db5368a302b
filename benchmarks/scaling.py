"""Time and memory from 12 to 120 dyads, on card-game-sized feature tables.

Run on idle cores: python benchmarks/scaling.py [ANALYSIS ...]
"""

import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import psutil

import dyadecode
from dyadecode.study.columns import feature_name
from dyadecode.study.feature_io import make_data
from dyadecode.study.feature_table import FeatureTable

TRIALS, CHANNELS, WINDOWS = 440, 32, 6
FEATURES = "skewness kurtosis zero_crossings sample_entropy mean theta alpha beta gamma"


def make_study(dyads):
    rng = np.random.default_rng(0)
    names = [
        feature_name(f"E{channel:02}", feature, window)
        for channel in range(CHANNELS)
        for feature in FEATURES.split()
        for window in range(WINDOWS)
    ]
    person = np.arange(2 * dyads * TRIALS) // TRIALS
    X = rng.standard_normal((len(person), len(names)), dtype=np.float32)
    loadings = rng.standard_normal((60, len(names)), dtype=np.float32) / np.float32(60**0.5)
    for rows in X.reshape(2 * dyads, TRIALS, -1):
        rows += rng.standard_normal((TRIALS, 60), dtype=np.float32) @ loadings
    ids = {"dyad": person // 2, "session": person % 2, "deceiver": person}
    trials = pd.DataFrame(ids).assign(label=rng.integers(2, size=len(person)))
    return FeatureTable(make_data(trials, X, names))


def measure(analysis, dyads):
    """Return the seconds, the table's bytes, and the most memory taken beyond it."""
    run = getattr(dyadecode, analysis)
    run(make_study(3), permutations=1)  # load the libraries and kernels
    study, process, done = make_study(dyads), psutil.Process(), threading.Event()
    held = [process.memory_info().rss]

    def watch():
        while not done.wait(0.05):
            held.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    run(study)
    done.set()
    return time.perf_counter() - start, study.data.X.nbytes, max(held) - held[0]


def main(analyses):
    print("| Analysis | 12 dyads | 120 dyads | Ratio | Memory beyond the table, 12 and 120 dyads |")
    print("|---|---|---|---|---|")
    for analysis in analyses:
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            small, large = (pool.submit(measure, analysis, dyads).result() for dyads in (12, 120))
        times = f"{small[0]:.1f} s | {large[0]:.1f} s | {large[0] / small[0]:.1f}×"
        memory = f"{small[2] / 1e9:.2f} and {large[2] / 1e9:.2f} GB"
        print(f"| `{analysis}` | {times} | {memory} |", flush=True)
    print(f"\nThe tables take {small[1] / 1e9:.2f} and {large[1] / 1e9:.2f} GB.")


if __name__ == "__main__":
    main(sys.argv[1:] or ["h1", "h2", "h3", "timecourse"])
