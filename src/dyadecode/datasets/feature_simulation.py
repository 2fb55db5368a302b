"""Simulated feature tables, with chosen effects and confounds, for calibration and power."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from dyadecode.evaluate.data import Rows, Values
from dyadecode.study.columns import feature_name
from dyadecode.study.feature_io import make_data
from dyadecode.study.feature_table import FeatureTable

_TRIALS_PER_BLOCK = 40
_WARM_UP_TRIALS = 10
_N_QUESTIONS = 20


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """The design and the truth of a simulated study.

    Each deceiver has an offset in every feature and a lie rate between .3 and .7. Noise has unit
    variance. Effects are the distance between the means of lies and truths, in units of that noise;
    `separation` converts an AUROC.

    Attributes
    ----------
    dyads, trials, features : int
        `trials` is per deceiver, and `features` is per window.
    windows : int
        With more than one, an effect's direction spreads over `effect_windows`, by default all.
    factors : int
        Sources of noise that all features share, beside their own.
    universal, person, dyad : float
        The effect whose direction is everyone's, the deceiver's own, or the pair's.
    growing : bool
        Effects grow from nothing over each deceiver's trials.
    uneven : bool
        The strength of the effect and of the noise differ by person.
    trend : "session" | "personal" | "block" | None
        The lie rate and the features trend together: over the session, the same with each person's
        features in their own direction, or inside every block.
    questions : bool
        Some questions invite lies, and each has its own response in the features.
    favourites : "person" | "dyad" | None
        With `questions`, whose preference decides which invite lies. By default everyone's.
    uneven_blocks : bool
        Each block ends up to eight trials early or late.
    warm_up : bool
        The first block has only ten trials.
    alternating : bool
        Partners take turns in one session, with shared slow noise and shared runs of lying.
    one_label : bool
        People are recorded alone, in one lie and one truth session. Most start with the truth,
        and the second session differs from the first.
    round_robin : bool
        People form groups of four, in which each plays each other: six dyads a group.
    reaction_time : bool
        Lies are slower, and the features follow the column ``rt``.
    dropped : float
        The share of trials that are lost at random.
    """

    dyads: int = 12
    trials: int = 240
    features: int = 40
    windows: int = 1
    effect_windows: tuple[int, ...] | None = None
    factors: int = 0
    universal: float = 0.0
    person: float = 0.0
    dyad: float = 0.0
    growing: bool = False
    uneven: bool = False
    trend: Literal["session", "personal", "block"] | None = None
    questions: bool = False
    favourites: Literal["person", "dyad"] | None = None
    uneven_blocks: bool = False
    warm_up: bool = False
    alternating: bool = False
    one_label: bool = False
    round_robin: bool = False
    reaction_time: bool = False
    dropped: float = 0.0


def separation(auroc: float) -> float:
    """Return the effect at which a model that knows the true direction scores `auroc`."""
    return float(np.sqrt(2) * ndtri(auroc))


def simulate_features(scenario: Scenario, seed: int = 0) -> FeatureTable:
    """Draw one study. What a fixed design shares, such as its questions, ignores the seed."""
    rng, fixed = np.random.default_rng([seed, 1]), np.random.default_rng(0)
    trials = _schedule(scenario)
    people, dyads = (pd.factorize(trials[name])[0] for name in ("deceiver", "dyad"))
    n_people, width = people.max() + 1, scenario.features * scenario.windows
    turn = trials.groupby(["dyad", "deceiver"]).cumcount().to_numpy()
    elapsed = (turn + 0.5) / scenario.trials

    X = rng.standard_normal((len(trials), width), dtype=np.float32)
    if scenario.factors:
        loadings = fixed.standard_normal((scenario.factors, width), dtype=np.float32)
        sources = rng.standard_normal((len(trials), scenario.factors), dtype=np.float32)
        X += sources @ (loadings / np.float32(np.sqrt(scenario.factors)))
    strength = np.ones(n_people)
    if scenario.uneven:
        X *= rng.lognormal(0, 0.3, n_people)[people, None]
        strength = rng.uniform(0, 2, n_people)
    X += rng.standard_normal((n_people, width), dtype=np.float32)[people]

    odds = logit(rng.uniform(0.3, 0.7, n_people))[people]
    in_block = (turn % _TRIALS_PER_BLOCK + 0.5) / _TRIALS_PER_BLOCK
    if scenario.uneven_blocks or scenario.warm_up:
        trials["block"] = _own_blocks(rng, scenario, people, turn)
        blocks = trials.groupby(["dyad", "deceiver", "block"])["block"]
        in_block = ((blocks.cumcount() + 0.5) / blocks.transform("size")).to_numpy()
    if scenario.trend:
        ramp = 2 * (in_block if scenario.trend == "block" else elapsed) - 1
        own = people if scenario.trend == "personal" else np.zeros_like(people)
        odds += 1.5 * ramp
        X += 2 * ramp[:, None] * _directions(rng, n_people, width)[own]
    if scenario.questions:
        asked = np.concatenate(
            [rng.permutation(_N_QUESTIONS) for _ in range(-(-len(trials) // _N_QUESTIONS))]
        )[: len(trials)]
        trials["question"] = asked.astype(str)
        if scenario.favourites:
            choosers = people if scenario.favourites == "person" else dyads
            odds += rng.normal(0, 1, (choosers.max() + 1, _N_QUESTIONS))[choosers, asked]
        else:
            odds += fixed.normal(0, 1, _N_QUESTIONS)[asked]
        X += 2 * _directions(fixed, _N_QUESTIONS, width)[asked]
    if scenario.alternating:
        odds += 1.5 * _slow_noise(rng, len(trials), 1)[:, 0]
        X += 0.5 * _slow_noise(rng, len(trials), width)
    labels = rng.random(len(trials)) < expit(odds)
    if scenario.one_label:
        second = (trials["session"] == "2").to_numpy()
        labels = second ^ (rng.random(n_people) < 0.2)[people]
        X += second[:, None] * _directions(rng, 1, width)
        X += 0.2 * rng.standard_normal((2 * n_people, width))[2 * people + second]
    if scenario.reaction_time:
        trials["rt"] = 1 + 0.2 * (labels + rng.standard_normal(len(trials)))
        X += 5 * (trials["rt"].to_numpy()[:, None] - 1) * _directions(rng, 1, width)

    size = (labels - 0.5) * strength[people] * (2 * elapsed if scenario.growing else 1)
    for effect, owners, source in (
        (scenario.universal, np.zeros_like(people), fixed),
        (scenario.person, people, rng),
        (scenario.dyad, dyads, rng),
    ):
        if effect:
            patterns = _patterns(source, owners.max() + 1, scenario).astype(np.float32)
            X += (effect * size).astype(np.float32)[:, None] * patterns[owners]

    names = [
        feature_name(f"E{feature + 1}", "mean", window)
        for feature in range(scenario.features)
        for window in range(scenario.windows)
    ]
    data = make_data(trials.assign(label=labels.astype(int)), X, names, overwrite=True)
    return FeatureTable(data.select(rows=rng.random(len(trials)) >= scenario.dropped))


def _schedule(scenario: Scenario) -> pd.DataFrame:
    """List who deceives whom, and when."""
    n_trials = scenario.trials
    turn = np.arange(n_trials)
    if scenario.one_label:
        seat, session = np.zeros(n_trials, int), 2 * turn // n_trials
    elif scenario.alternating:
        seat, session = np.tile([0, 1], n_trials), np.zeros(2 * n_trials, int)
    else:
        seat = session = np.repeat([0, 1], n_trials)
    dyads: Rows = np.arange(scenario.dyads, dtype=np.intp)
    pairs = 2 * dyads[:, None] + np.arange(2)
    if scenario.round_robin:
        games = np.array([(0, 1), (2, 3), (2, 0), (3, 1), (0, 3), (1, 2)])
        pairs = 4 * (dyads // 6)[:, None] + games[dyads % 6]
    names = np.array([f"p{person + 1:02}" for person in range(pairs.max() + 1)])
    columns = {
        "dyad": np.repeat([f"d{dyad + 1:02}" for dyad in dyads], len(seat)),
        "session": np.tile((session + 1).astype(str), scenario.dyads),
        "deceiver": names[pairs[:, seat].ravel()],
    }
    return pd.DataFrame(columns)


def _own_blocks(rng: np.random.Generator, scenario: Scenario, people: Rows, turn: Rows) -> Rows:
    first = _WARM_UP_TRIALS if scenario.warm_up else _TRIALS_PER_BLOCK
    ends = np.arange(first, scenario.trials, _TRIALS_PER_BLOCK)
    shifts = rng.integers(-8, 9, (people.max() + 1, len(ends))) * scenario.uneven_blocks
    return np.asarray(1 + (turn[:, None] >= (ends + shifts)[people]).sum(axis=1))


def _directions(rng: np.random.Generator, count: int, width: int) -> Values:
    directions = rng.standard_normal((count, width))
    return np.asarray(directions / np.linalg.norm(directions, axis=1, keepdims=True))


def _patterns(rng: np.random.Generator, count: int, scenario: Scenario) -> Values:
    """Draw unit directions that are the same in every window that they reach."""
    course = np.zeros(scenario.windows)
    course[list(scenario.effect_windows or range(scenario.windows))] = 1
    directions = _directions(rng, count, scenario.features)
    return np.asarray(np.kron(directions, course / np.linalg.norm(course)), dtype=float)


def _slow_noise(rng: np.random.Generator, length: int, width: int) -> Values:
    """Draw unit-variance noise that takes about ten trials to change."""
    from scipy.signal import lfilter

    memory = 0.9
    steps = np.sqrt(1 - memory**2) * rng.standard_normal((length, width))
    return np.asarray(lfilter([1], [1, -memory], steps, axis=0))
