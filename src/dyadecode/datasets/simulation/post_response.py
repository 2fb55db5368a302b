"""People who answer questions aloud, alone, with a trace of lying planted long after the answer."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import yaml
from numpy.typing import NDArray

from dyadecode.datasets.simulation.background import (
    Cap,
    Signal,
    background,
    channel_names,
    save_raw,
)
from dyadecode.datasets.simulation.designs import TRUTH_FILE
from dyadecode.runtime.errors import InputError, suggest
from dyadecode.runtime.files import write_text
from dyadecode.runtime.memory import require_memory
from dyadecode.runtime.parallel import map_tasks

SIGNATURES = ("none", "universal", "person")
EPOCH = {"lock": "response", "tmin": -3.0, "tmax": 15.0}
PLANTED_SECONDS = (6.0, 10.0)
PLANTED_SITE = "Cz"
PLANTED_FEATURES = ("skewness", "kurtosis", "sample_entropy")

_QUESTIONS = 6
_TRIAL_SECONDS = 19.5
_THINKING_SECONDS = (2.2, 2.8)
_SPEAKING_SECONDS = (0.95, 1.05)
_MARGIN_SECONDS = 4.0
_SOURCE_VOLTS = 16e-6
_WAVE_SECONDS = 0.05
_WAVES_PER_SECOND = 5.0
_LIMITS = {"dyads": (1, 500), "blocks": (1, 100), "sfreq": (100, 2048), "effect": (0, 1)}


@dataclass(frozen=True)
class Interview:
    """The size of a simulated study and what is planted in it; see `simulate`."""

    signature: str = "universal"
    dyads: int = 12
    seed: int = 0
    blocks: int = 3
    channels: int = 64
    sfreq: float = 200.0
    effect: float = 1.0

    def __post_init__(self) -> None:
        if self.signature not in SIGNATURES:
            raise InputError(
                f"People in the post-response design answer alone, and have no signature "
                f"{self.signature!r}. {suggest(self.signature, SIGNATURES)}"
            )
        for name, (low, high) in _LIMITS.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(f"{name} must be from {low} to {high}, not {getattr(self, name)}.")
        require_memory(self.person_bytes, "Simulating one person", "Lower blocks or sfreq.")

    @property
    def cap(self) -> Cap:
        """The channels and sampling rate."""
        return Cap(channel_names(self.channels), self.sfreq)

    @property
    def n_times(self) -> int:
        """The samples in each recording."""
        seconds = 2 * _QUESTIONS * self.blocks * _TRIAL_SECONDS + 2 * _MARGIN_SECONDS
        return round(seconds * self.sfreq)

    @property
    def person_bytes(self) -> float:
        """The memory that simulating one person takes."""
        return 28.0 * (len(self.cap.ch_names) + 8) * self.n_times

    def samples(self, times: pd.Series, start: float, stop: float) -> NDArray[np.intp]:
        """Return the samples from `start` to `stop` seconds after each time, one row for each."""
        first = np.round((times.to_numpy() + start) * self.sfreq).astype(np.intp)
        return np.asarray(first[:, None] + np.arange(round((stop - start) * self.sfreq)))


def simulate(
    out: Path,
    *,
    signature: str = "universal",
    dyads: int | None = None,
    seed: int = 0,
    blocks: int = Interview.blocks,
    channels: int = Interview.channels,
    sfreq: float = Interview.sfreq,
    effect: float = Interview.effect,
) -> Path:
    """Write one recording per person: six questions, each answered with lies and with the truth.

    A source under Cz is always active. From 6 to 10 s after a lie it turns from Gaussian noise
    into sparse sharp waves with the same spectrum, so its shape changes and its power does not.

    Parameters
    ----------
    out : Path
    signature : "none" | "universal" | "person"
        Under ``person``, each person has their own site, and waves that follow either their lies
        or their truths.
    dyads : int | None
        The number of people, 12 unless given.
    seed : int
    blocks : int
        In each, every question is asked once under each condition.
    channels : int
        Up to 64.
    sfreq : float
    effect : float
        The share of the source's variance that becomes sharp waves, from 0 to 1.
    """
    count = Interview.dyads if dyads is None else dyads
    study = Interview(signature, count, seed, blocks, channels, sfreq, effect)
    written = map_tasks(
        _write_person,
        (study, out),
        range(study.dyads),
        description="Simulating people",
        task_bytes=study.person_bytes,
    )
    for name, tables in zip(("recordings", "trials"), zip(*written, strict=True), strict=True):
        write_text(out / f"{name}.csv", pd.concat(tables).to_csv(index=False, lineterminator="\n"))
    truth = {"simulated": True, "design": "post-response", **asdict(study)}
    if signature != "none" and effect:
        truth |= {"interval": PLANTED_SECONDS, "features": PLANTED_FEATURES}
        truth |= {"site": PLANTED_SITE if signature == "universal" else None}
    write_text(out / TRUTH_FILE, json.dumps(truth, indent=2) + "\n")
    manifest = {
        "name": f"simulated-post-response-{signature}",
        "recordings": "recordings.csv",
        "trials": "trials.csv",
        "epoch": EPOCH,
    }
    path = out / "data_manifest.yaml"
    header = f"# Simulated data. {TRUTH_FILE} says what was planted.\n"
    write_text(path, header + yaml.safe_dump(manifest, sort_keys=False))
    return path


def interview(study: Interview, person: int) -> tuple[pd.DataFrame, Signal]:
    """Return one person's trials table and signal."""
    rng = np.random.default_rng([study.seed, 1, person])
    trials = _schedule(rng, study, f"p{person + 1:0{max(2, len(str(study.dyads)))}}")
    signal = background(rng, study.cap, study.n_times)
    _add_task(signal, rng, study, trials)
    site, marked = PLANTED_SITE, "lie"
    if study.signature == "person":
        site, marked = rng.choice(study.cap.ch_names), rng.choice(["lie", "truth"])
    during = study.samples(trials["response"][trials["label"] == marked], *PLANTED_SECONDS)
    signal += np.outer(study.cap.patch(site, 0.03) * _SOURCE_VOLTS, _source(rng, study, during))
    return trials, signal


def _write_person(shared: tuple[Interview, Path], person: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    study, out = shared
    trials, signal = interview(study, person)
    name = trials["deceiver"][0]
    file = f"eeg/{name}_raw.fif"
    save_raw(out / file, signal, study.cap, mne.Annotations(trials["onset"], 0.0, "question"))
    return pd.DataFrame([{"dyad": name, "session": 1, "person": name, "file": file}]), trials


def _schedule(rng: np.random.Generator, study: Interview, person: str) -> pd.DataFrame:
    """Each person gets their own order: a shared one could not be told from lying."""
    cells = np.concatenate([rng.permutation(2 * _QUESTIONS) for _ in range(study.blocks)])
    onsets = _MARGIN_SECONDS + _TRIAL_SECONDS * np.arange(len(cells))
    starts = onsets + rng.uniform(*_THINKING_SECONDS, len(cells))
    ends = starts + rng.uniform(*_SPEAKING_SECONDS, len(cells))
    return pd.DataFrame(
        {
            "dyad": person,
            "session": 1,
            "block": np.arange(len(cells)) // (2 * _QUESTIONS) + 1,
            "deceiver": person,
            "question": [f"q{cell // 2 + 1}" for cell in cells],
            "label": np.where(cells % 2, "lie", "truth"),
            "onset": onsets,
            "response_start": starts.round(3),
            "response": ends.round(3),
        }
    )


def _add_task(
    signal: Signal, rng: np.random.Generator, study: Interview, trials: pd.DataFrame
) -> None:
    """Add what lies and truths share: a response to the question, speech, and a wave after it."""
    cap = study.cap
    wave = np.hanning(round(0.5 * study.sfreq)).astype(np.float32)
    sizes = 4e-6 + 1.5e-6 * pd.factorize(trials["question"], sort=True)[0]
    courses = np.zeros((3, study.n_times), dtype=np.float32)
    courses[0, study.samples(trials["onset"], 0, 0.5)] = np.outer(sizes, wave)
    courses[1, study.samples(trials["response"], 0, 0.5)] = -10e-6 * wave
    for start, end in np.round(trials[["response_start", "response"]].to_numpy() * study.sfreq):
        courses[2, int(start) : int(end)] = 15e-6
    courses[2] *= cap.rhythm(rng, study.n_times, 50, 25)
    jaw = cap.patch("FT7", 0.03) + cap.patch("FT8", 0.03)
    signal += np.column_stack([cap.patch("Pz"), cap.patch("Fz"), jaw]) @ courses


def _source(rng: np.random.Generator, study: Interview, during: NDArray[np.intp]) -> Signal:
    """Filter white noise and sparse impulses alike: both are white, so the spectra are equal."""
    drive = rng.standard_normal(study.n_times)
    rate = _WAVES_PER_SECOND / study.sfreq
    impulses = ((rng.random(during.shape) < rate) - rate) / np.sqrt(rate * (1 - rate))
    share = study.effect * (study.signature != "none")
    drive[during] = np.sqrt(1 - share) * drive[during] + np.sqrt(share) * impulses
    wave = np.hanning(round(_WAVE_SECONDS * study.sfreq) + 1)
    return np.convolve(drive, wave / np.linalg.norm(wave), "same").astype(np.float32)
