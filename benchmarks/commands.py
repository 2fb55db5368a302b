"""Time the commands in turn, start-up included, on a small study and a card-game-sized one.

Run on idle cores: python benchmarks/commands.py
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

SIZES = ("", "--dyads 12 --trials 484 --blocks 11 --channels 32")
COMMANDS = "simulate check features h1 h2 h3 timecourse importance synchrony compare report"


def seconds(command, study, size):
    options = size.split() if command == "simulate" else []
    arguments = [sys.executable, "-m", "dyadecode", command, study, *options]
    start = time.perf_counter()
    subprocess.run(arguments, check=True, capture_output=True)
    return time.perf_counter() - start


def main():
    print("| Command | Small | Card-game-sized |\n|---|---|---|")
    with TemporaryDirectory() as folder:
        for command in COMMANDS.split():
            times = [seconds(command, Path(folder, str(n)), size) for n, size in enumerate(SIZES)]
            print(f"| `{command}` | {times[0]:.1f} s | {times[1]:.0f} s |", flush=True)


if __name__ == "__main__":
    main()
