"""A two-person deception game as raw EEG, with a trace of lying planted where it is asked for."""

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

FOUND_BY = {
    "none": (),
    "universal": ("h1",),
    "person": ("h2",),
    "dyad": ("h2", "h3"),
    "history": ("h2", "h3", "history"),
}
"""The tests that should reject under each signature."""

EPOCH_SECONDS = 1.0
_TRIAL_SECONDS = 1.5
_JITTER_SECONDS = 0.1
_MARGIN_SECONDS = 4.0
_RHYTHMS = ((6.0, 1.2), (20.0, 4.0))  # peak and width in Hz
_RHYTHM_SITES = ("Fz", "C3", "C4", "Pz")
_RHYTHM_VOLTS = 4e-6
_EVOKED_VOLTS = 6e-6
_LOG_GAIN = 0.5
_COUPLED_VOLTS = 8e-6
_COUPLED_LAG = 0.025  # seconds: a quarter of an alpha cycle, which every measure can see
_LIMITS = {
    "dyads": (1, 500),
    "trials": (2, 10_000),
    "blocks": (1, 100),
    "sfreq": (64, 2048),
    "effect": (0, 100),
    "coupling": (0, 100),
    "lie_coupling": (0, 100),
}


@dataclass(frozen=True)
class Game:
    """The size of a simulated game and what is planted in it; see `simulate`."""

    signature: str = "universal"
    dyads: int = 8
    seed: int = 0
    trials: int = 96
    blocks: int = 4
    channels: int = 16
    sfreq: float = 250.0
    effect: float = 1.0
    coupling: float = 0.0
    lie_coupling: float = 0.0

    def __post_init__(self) -> None:
        if self.signature not in FOUND_BY:
            raise InputError(
                f"There is no signature {self.signature!r}. {suggest(self.signature, FOUND_BY)}"
            )
        for name, (low, high) in _LIMITS.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(f"{name} must be from {low} to {high}, not {getattr(self, name)}.")
        if self.trials < 2 * self.blocks:
            raise InputError(
                f"{self.trials} trials cannot fill {self.blocks} blocks with two each. "
                "Raise trials, or lower blocks."
            )
        require_memory(self.dyad_bytes, "Simulating one dyad", "Lower trials, channels or sfreq.")

    @property
    def cap(self) -> Cap:
        """The channels and sampling rate."""
        return Cap(channel_names(self.channels), self.sfreq)

    @property
    def n_times(self) -> int:
        """The samples in each recording."""
        return round((2 * self.trials * _TRIAL_SECONDS + 2 * _MARGIN_SECONDS) * self.sfreq)

    @property
    def dyad_bytes(self) -> float:
        """The memory that simulating one dyad takes."""
        return 32.0 * (len(self.cap.ch_names) + 8) * self.n_times


def simulate(
    out: Path,
    *,
    signature: str = "universal",
    dyads: int | None = None,
    seed: int = 0,
    trials: int = Game.trials,
    blocks: int = Game.blocks,
    channels: int = Game.channels,
    sfreq: float = Game.sfreq,
    effect: float = Game.effect,
    coupling: float = Game.coupling,
    lie_coupling: float = Game.lie_coupling,
) -> Path:
    """Write one session per dyad, in which the partners take turns to deceive for a block.

    Parameters
    ----------
    out : Path
    signature, dyads, seed
        See `dyadecode.simulate`.
    trials, blocks : int
        For each deceiver.
    channels : int
        For each person, up to 64.
    sfreq : float
    effect : float
        Scales the signature. 1 is far stronger than any real trace of lying.
    coupling, lie_coupling : float
        The strength of an alpha rhythm that both heads share: on every trial, and on lies alone.
        1 is about as strong as each person's own alpha.
    """
    size = (trials, blocks, channels, sfreq)
    count = Game.dyads if dyads is None else dyads
    game = Game(signature, count, seed, *size, effect, coupling, lie_coupling)
    written = map_tasks(
        _write_dyad,
        (game, out),
        range(game.dyads),
        description="Simulating dyads",
        task_bytes=game.dyad_bytes,
    )
    for name, tables in zip(("recordings", "trials"), zip(*written, strict=True), strict=True):
        write_text(out / f"{name}.csv", pd.concat(tables).to_csv(index=False, lineterminator="\n"))
    found = FOUND_BY[signature] if effect else ()
    expected = {test: test in found for test in ("h1", "h2", "h3", "history")}
    truth = {"simulated": True, "design": "game", **asdict(game), "expected": expected}
    write_text(out / TRUTH_FILE, json.dumps(truth, indent=2) + "\n")
    manifest = {
        "name": f"simulated-{signature}",
        "recordings": "recordings.csv",
        "trials": "trials.csv",
        "synchronized": True,
        "epoch": {"tmin": 0.0, "tmax": EPOCH_SECONDS},
    }
    path = out / "data_manifest.yaml"
    header = f"# Simulated data. {TRUTH_FILE} says what was planted.\n"
    write_text(path, header + yaml.safe_dump(manifest, sort_keys=False))
    return path


def play(game: Game, dyad: int) -> tuple[pd.DataFrame, dict[str, Signal]]:
    """Return one dyad's trials table, and each partner's signal by name."""
    rng = np.random.default_rng([game.seed, 1, dyad])
    name = f"d{dyad + 1:0{max(2, len(str(game.dyads)))}}"
    people = [f"{name}a", f"{name}b"]
    trials = _schedule(rng, game, name, people)
    starts = np.round(trials["onset"].to_numpy() * game.sfreq).astype(int)
    during = starts[:, None] + np.arange(round(EPOCH_SECONDS * game.sfreq))
    lies = trials["label"].to_numpy() == "lie"

    shared = game.cap.rhythm(rng, game.n_times, 10.0, 1.5)
    strength = np.full(game.n_times, game.coupling, dtype=np.float32)
    strength[during[lies]] += game.lie_coupling
    signals = {}
    for seat, person in enumerate(people):
        signal = background(rng, game.cap, game.n_times)
        signal[:, during] += _stimulus_response(game.cap, during.shape[1])[:, None]
        lagged = np.roll(shared, seat * round(_COUPLED_LAG * game.sfreq))
        signal += np.outer(game.cap.patch("Cz") * _COUPLED_VOLTS, strength * lagged)
        own = (trials["deceiver"] == person).to_numpy()
        amounts = _signature_amounts(game, lies[own])
        _plant(signal, rng, game.cap, _owner(game, dyad, seat), during[own], amounts)
        _add_mishaps(signal, rng, game.cap)
        signals[person] = signal
    return trials, signals


def _write_dyad(shared: tuple[Game, Path], dyad: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    game, out = shared
    trials, signals = play(game, dyad)
    files = [f"eeg/{person}_raw.fif" for person in signals]
    for file, signal in zip(files, signals.values(), strict=True):
        save_raw(out / file, signal, game.cap, mne.Annotations(trials["onset"], 0.0, "trial"))
    recordings = {"dyad": trials["dyad"][0], "session": 1, "person": list(signals), "file": files}
    return pd.DataFrame(recordings), trials


def _schedule(rng: np.random.Generator, game: Game, dyad: str, people: list[str]) -> pd.DataFrame:
    """Each person has their own lie rate, and everyone lies more as the session goes on."""
    turn = np.arange(game.trials) * game.blocks // game.trials
    block = np.sort(np.concatenate([2 * turn, 2 * turn + 1]))
    seat = block % 2
    rate = rng.uniform(0.35, 0.6, 2)[seat] + np.linspace(-0.08, 0.08, len(block))
    onsets = _MARGIN_SECONDS + _TRIAL_SECONDS * np.arange(len(block))
    onsets += rng.uniform(-_JITTER_SECONDS, _JITTER_SECONDS, len(block))
    return pd.DataFrame(
        {
            "dyad": dyad,
            "session": 1,
            "block": block + 1,
            "deceiver": np.array(people)[seat],
            "label": np.where(rng.random(len(block)) < rate, "lie", "truth"),
            "onset": (np.round(onsets * game.sfreq) / game.sfreq).round(6),
        }
    )


def _stimulus_response(cap: Cap, n_samples: int) -> NDArray[np.float64]:
    """Both partners see each card, so both heads answer it at the same moment."""
    times = np.arange(n_samples) / cap.sfreq
    early = np.sin(2 * np.pi * 8 * times) * np.exp(-0.5 * ((times - 0.15) / 0.06) ** 2)
    late = np.exp(-0.5 * ((times - 0.35) / 0.08) ** 2)
    return np.asarray(
        1e-6 * (np.outer(10 * cap.patch("Oz"), early) + np.outer(6 * cap.patch("Pz"), late))
    )


def _owner(game: Game, dyad: int, seat: int) -> np.random.Generator:
    """Return the generator of this person's signature: equal for those who share one."""
    key = {"universal": [], "person": [dyad, seat + 1]}.get(game.signature, [dyad])
    return np.random.default_rng([game.seed, 2, *key])


def _signature_amounts(game: Game, lies: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Truths get the opposite of lies: adding to lies alone would raise everyone's power alike."""
    amounts = game.effect * (game.signature != "none") * (lies - 0.5)
    if game.signature == "history":
        return np.asarray(amounts * 1.5 * np.linspace(0, 1, len(lies)) ** 1.5)
    return np.asarray(amounts)


def _plant(
    signal: Signal,
    rng: np.random.Generator,
    cap: Cap,
    owner: np.random.Generator,
    during: NDArray[np.intp],
    amounts: NDArray[np.float64],
) -> None:
    """Add theta and beta rhythms; the signature shifts their gains and adds a slow wave."""
    n_times = signal.shape[1]
    patterns, courses = [], []
    for peak, width in _RHYTHMS:
        for site in _RHYTHM_SITES:
            course = cap.rhythm(rng, n_times, peak, width)
            course[during] *= np.exp(owner.choice([-_LOG_GAIN, _LOG_GAIN]) * amounts)[:, None]
            patterns.append(cap.patch(site, 0.04) * _RHYTHM_VOLTS)
            courses.append(course)
    signal += np.array(patterns).T @ np.array(courses)
    scalp = owner.standard_normal(len(cap.ch_names)) @ [cap.patch(n, 0.04) for n in cap.ch_names]
    scalp *= _EVOKED_VOLTS / np.sqrt(np.mean(scalp**2))
    times = np.arange(during.shape[1]) / cap.sfreq
    wave = np.exp(-0.5 * ((times - 0.3) / 0.1) ** 2)
    signal[:, during] += scalp[:, None, None] * np.outer(amounts, wave)


def _add_mishaps(signal: Signal, rng: np.random.Generator, cap: Cap) -> None:
    """Add a head movement about every two minutes, and a loose electrode to one person in five."""
    n_channels, n_times = signal.shape
    jolt = np.hanning(round(0.4 * cap.sfreq))
    for start in rng.integers(n_times - len(jolt), size=rng.poisson(n_times / cap.sfreq / 120)):
        signal[:, start : start + len(jolt)] += np.outer(rng.normal(0, 300e-6, n_channels), jolt)
    if n_channels >= 16 and rng.random() < 0.2:
        signal[rng.integers(n_channels)] += 150e-6 * cap.pink(rng, 1, n_times, 1.0)[0]
