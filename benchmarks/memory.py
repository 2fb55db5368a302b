"""Peak memory of `dyadecode features --jobs 1` on a long study and on a wide one.

Run: python benchmarks/memory.py. Needs 3 GB of disk and Linux or macOS.
"""

import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

CHANNELS = 64
# People, seconds, sampling rate, seconds between trials, and the epoch.
STUDIES = {
    "long": (2, 7200, 500, 6, "{tmax: 3}"),
    "wide": (2, 900, 250, 18, "{tmax: 15}"),
    "wider": (8, 900, 250, 18, "{tmax: 15}"),
}


def write_study(folder: Path, people: int, seconds: int, sfreq: int, step: int, epoch: str) -> None:
    """Write each person's EEG as a repeated minute of mixed sparse sources."""
    import mne
    import numpy as np

    names = mne.channels.make_standard_montage("biosemi64").ch_names
    info = mne.create_info(names, sfreq, "eeg")
    recordings, trials = ["session,person,file"], ["session,deceiver,label,onset"]
    for person in range(people):
        rng = np.random.default_rng(person)
        minute = rng.normal(0, 2e-6, (CHANNELS, CHANNELS)) @ rng.laplace(
            size=(CHANNELS, 60 * sfreq)
        )
        raw = mne.io.RawArray(np.tile(minute, seconds // 60), info, verbose="error")
        raw.save(folder / f"p{person}_raw.fif", verbose="error")
        recordings.append(f"1,p{person},p{person}_raw.fif")
        trials += [f"1,p{person},{rng.integers(2)},{onset}" for onset in range(1, seconds, step)]
    (folder / "recordings.csv").write_text("\n".join(recordings))
    (folder / "trials.csv").write_text("\n".join(trials))
    manifest = f"recordings: recordings.csv\ntrials: trials.csv\nepoch: {epoch}\n"
    (folder / "data_manifest.yaml").write_text(manifest)


def measure(folder: Path) -> tuple[float, float]:
    """Return the command's peak resident bytes and its processor seconds."""
    command = [sys.executable, "-m", "dyadecode", "-q", "features", str(folder), "--jobs", "1"]
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status:
        raise SystemExit("The command failed.")
    scale = 1 if sys.platform == "darwin" else 1024
    return usage.ru_maxrss * scale, usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        people, seconds, sfreq, *_ = STUDIES[name]
        with TemporaryDirectory() as scratch:
            # A child's peak starts from its parent's, so the parent must stay small.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_study, Path(scratch), *STUDIES[name]).result()
            (peak, cpu), (cached_peak, cached_cpu) = measure(Path(scratch)), measure(Path(scratch))
        print(
            f"{name}: {people} recordings of {8 * CHANNELS * seconds * sfreq / 1e9:.2f} GB each. "
            f"Peak {peak / 1e9:.2f} GB in {cpu:.0f} s; cached, {cached_peak / 1e9:.2f} GB in "
            f"{cached_cpu:.0f} s."
        )
