"""Time and memory from 12 to 120 dyads, through Python, on feature tables read from Parquet.

Run on idle cores: python benchmarks/scaling.py [JOB ...]
"""

import logging
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

import dyadecode
from dyadecode.fmri.grid import Grid
from dyadecode.fmri.images import write_map
from dyadecode.study.columns import feature_name, voxel_names

TRIALS, CHANNELS, WINDOWS, FACTORS, QUESTIONS = 440, 32, 6, 60, 20
FEATURES = "skewness kurtosis zero_crossings sample_entropy mean theta alpha beta gamma"
GAME_TRIALS, BRAIN = 40, (20, 25, 20)


def card_game(folder, dyads, roles=("deceiver",), questions=False):
    rng = np.random.default_rng(0)
    names = [
        feature_name(f"E{channel:02}", feature, window, role=role)
        for role in roles
        for channel in range(CHANNELS)
        for feature in FEATURES.split()
        for window in range(WINDOWS)
    ]
    person = np.arange(2 * dyads * TRIALS) // TRIALS
    trials = pd.DataFrame({"dyad": person // 2, "session": person % 2, "deceiver": person})
    if questions:
        trials["question"] = rng.integers(QUESTIONS, size=len(trials))
    return write_table(folder, trials, names, TRIALS)


def both_brains(folder, dyads):
    return card_game(folder, dyads, roles=("deceiver", "observer"))


def repeated_questions(folder, dyads):
    return card_game(folder, dyads, questions=True)


def signalling_game(folder, people):
    grid = Grid(np.ones(BRAIN, bool), np.eye(4))
    write_map(np.ones(grid.mask.size), grid, folder / "mask.nii.gz")
    run = np.arange(2 * people * GAME_TRIALS) // GAME_TRIALS
    trials = pd.DataFrame({"dyad": run // 2, "session": 1, "deceiver": run // 2, "block": run % 2})
    trials["task"] = np.where(run % 2, "control", "deception")
    _, size = write_table(folder, trials, voxel_names(grid.voxels), GAME_TRIALS)
    manifest = "modality: fmri\ntable: table.parquet\nmask: mask.nii.gz\n"
    (folder / "data_manifest.yaml").write_text(manifest)
    return folder, size


def write_table(folder, trials, names, rows_at_once):
    """Write noise plus shared factors, and return the file and the bytes of its features."""
    rng = np.random.default_rng(1)
    X = rng.standard_normal((len(trials), len(names)), dtype=np.float32)
    loadings = rng.standard_normal((FACTORS, len(names)), dtype=np.float32) / FACTORS**0.5
    for rows in X.reshape(-1, rows_at_once, len(names)):
        rows += rng.standard_normal((len(rows), FACTORS), dtype=np.float32) @ loadings
    table = trials.assign(label=rng.integers(2, size=len(X))).join(pd.DataFrame(X, columns=names))
    table.to_parquet(folder / "table.parquet", use_dictionary=False)
    return folder / "table.parquet", X.nbytes


@dataclass(frozen=True)
class Job:
    function: str
    study: object = card_game
    options: dict = field(default_factory=dict)


JOBS = {
    "check": Job("check"),
    "features": Job("features"),
    "h1": Job("h1"),
    "h2": Job("h2"),
    "h2-questions": Job("h2", repeated_questions),
    "h3": Job("h3"),
    "timecourse": Job("timecourse"),
    "importance": Job("importance"),
    "compare": Job("compare", both_brains),
    "searchlight": Job("searchlight", signalling_game, {"permutations": 19}),
    "confound": Job("confound", signalling_game, {"permutations": 0}),
}


def measure(job, warm_up, study):
    """Return the seconds, and the most memory taken while the job ran."""
    logging.disable()
    run, process, done = getattr(dyadecode, job.function), psutil.Process(), threading.Event()
    quick = {} if job.function in ("check", "features") else {"permutations": 1}
    run(warm_up, **quick)  # load the libraries and kernels
    held = [process.memory_info().rss]

    def watch():
        while not done.wait(0.02):
            held.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    run(study, **job.options)
    done.set()
    return time.perf_counter() - start, max(held) - held[0]


def main(names):
    print("| Job | 12 dyads | 120 dyads | Ratio | Table | Peak memory beyond it |")
    print("|---|---|---|---|---|---|")
    with TemporaryDirectory() as root, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        studies = {}
        for name in names:
            job = JOBS[name]
            for dyads in (3, 12, 120) if job.study not in studies else ():
                (folder := Path(root, job.study.__name__, str(dyads))).mkdir(parents=True)
                written = pool.submit(job.study, folder, dyads).result()
                studies.setdefault(job.study, []).append(written)
            (tiny, _), *sized = studies[job.study]
            found = [pool.submit(measure, job, tiny, study).result() for study, _ in sized]
            (small, large), peaks = zip(*found, strict=True)
            tables = np.array([size for _, size in sized])
            memory = " | ".join(
                "{:.2f}, {:.2f} GB".format(*sizes / 1e9) for sizes in (tables, peaks - tables)
            )
            times = f"{small:.1f} s | {large:.1f} s | {large / small:.1f}×"
            print(f"| `{name}` | {times} | {memory} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or JOBS)
