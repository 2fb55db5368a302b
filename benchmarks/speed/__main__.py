"""Time every job beside its peer, and print the table in docs/performance.md.

Run on idle cores: python benchmarks/speed [JOB ...]
"""

import pickle
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

JOBS = "h1 features preprocessing synchrony timecourse grid_search tpls searchlight"


def measure_alone(job):
    """Give each job a process of its own, so that its peak memory is its own."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "comparison"
        command = [sys.executable, __file__, "--into", path, job]
        subprocess.run(command, check=True, stdout=sys.stderr)
        return pickle.loads(path.read_bytes())


def main(jobs):
    print("| Job | Beside | Ours | Peer | Ratio | Goal | Our peak memory | Answers |")
    print("|---|---|---|---|---|---|---|---|")
    failed = False
    for found in map(measure_alone, jobs):
        scaled = f", extrapolated from {found.extrapolated}" if found.extrapolated else ""
        cells = [
            found.job,
            found.peer,
            f"{found.seconds:.3g} s",
            f"{found.peer_seconds:,.{0 if found.peer_seconds > 100 else 1}f} s{scaled}",
            f"**{found.ratio:,.{0 if found.ratio > 20 else 1}f}×**",
            f"{found.goal:,g}×" + " (missed)" * (found.ratio < found.goal),
            f"{found.peak_bytes / 1e9:.1f} GB",
            found.agreement + " (differ)" * (not found.agrees),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
        failed |= not found.agrees
    return int(failed)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--into", path, job]:
            Path(path).write_bytes(pickle.dumps(import_module(job).measure()))
        case jobs:
            sys.exit(main(jobs or JOBS.split()))
