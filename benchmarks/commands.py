"""Time the commands in turn, start-up included, on simulated recordings of several shapes.

Run on idle cores: python benchmarks/commands.py [SHAPE ...]. Needs 10 GB of disk.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

# The options of `simulate`, and the epoch's length in seconds.
SHAPES = {
    "small": ("", 1),
    "card-game": ("--dyads 12 --trials 484 --blocks 11 --channels 32", 1),
    "wide": ("--channels 64", 15),
    "long": ("--dyads 3 --trials 2400 --blocks 60 --channels 32", 1),
}
COMMANDS = (
    "check features h1 h2 h3 timecourse importance synchrony compare report freeze preprocess"
)


def seconds(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "dyadecode", *arguments], check=True, capture_output=True)
    elapsed = time.perf_counter() - start
    print(f"{arguments[0]}: {elapsed:.1f} s", file=sys.stderr)
    return elapsed


def sweep(options, epoch):
    with TemporaryDirectory() as study:
        times = [seconds("simulate", study, *options.split())]
        path = Path(study, "data_manifest.yaml")
        path.write_text(yaml.dump(yaml.safe_load(path.read_text()) | {"epoch": {"tmax": epoch}}))
        return times + [seconds(command, study) for command in COMMANDS.split()]


def main(shapes):
    columns = [sweep(*SHAPES[shape]) for shape in shapes]
    print(f"| Command | {' | '.join(shapes)} |\n|---|{'---|' * len(shapes)}")
    for command, *times in zip(["simulate", *COMMANDS.split()], *columns, strict=True):
        cells = (f"{each:.{int(each < 10)}f} s" for each in times)
        print(f"| `{command}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(sys.argv[1:] or list(SHAPES))
