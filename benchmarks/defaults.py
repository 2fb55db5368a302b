"""Choose the default penalty, and how windows enter the model, by power at real width.

The noise is simulated 32-channel EEG after the default cleaning: 1,728 features. Each effect is a
source added to the signal. A study draws trials and labels at random, and takes a lie's features
from the version with the source. Run: python benchmarks/defaults.py [STUDIES]
"""

import sys
from itertools import product

import mne
import numpy as np
import pandas as pd
from scipy.signal.windows import tukey

import dyadecode
from dyadecode.analyses.transfer import transfer
from dyadecode.datasets.simulation.background import Cap, background, channel_names
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.strata import with_strata
from dyadecode.models.logistic import Logistic
from dyadecode.study.feature_io import make_data
from dyadecode.study.feature_table import FeatureTable

CAP = Cap(channel_names(32), 250.0)
PEOPLE, TRIALS, SAMPLES = 24, 160, 750
STRENGTHS = (0.03, 0.3, 3.0, 30.0)
WINDOWS = ("each", "mean", "both")
BRIEF = np.pad(np.hanning(100), (250, SAMPLES - 350))
SUSTAINED = tukey(SAMPLES, 0.1)
EFFECTS = {  # the time course, and the frequency of a rhythm or None for a deflection
    "brief wave": (BRIEF, None),
    "brief theta": (BRIEF, 6),
    "sustained alpha": (SUSTAINED, 10),
    "sustained beta": (SUSTAINED, 20),
}
# Dyads, trials a person, and the effect in standard deviations, which keeps power off its limits.
SIZES = {"H1": (8, 40, 0.9), "H2": (12, 120, 1.2)}


def features_of(epochs):
    info = mne.create_info(list(CAP.ch_names), CAP.sfreq, "eeg")
    return dyadecode.window_features(mne.EpochsArray(epochs, info, verbose="error"))


def simulate_person(person):
    """Return the features of every trial, and what each source would add to them."""
    rng = np.random.default_rng(person)
    info = mne.create_info(list(CAP.ch_names), CAP.sfreq, "eeg")
    raw = mne.io.RawArray(background(rng, CAP, TRIALS * SAMPLES), info, verbose="error")
    epochs = np.stack(np.split(dyadecode.preprocess(raw).get_data(), TRIALS, axis=1))
    plain = features_of(epochs)
    changes = {}
    for (effect, (course, peak)), test in product(EFFECTS.items(), SIZES):
        site = "CP1" if test == "H1" else rng.choice(CAP.ch_names)
        pattern = CAP.patch(site) - CAP.patch(site).mean()
        carrier = CAP.rhythm(rng, TRIALS * SAMPLES, peak, 1.5) if peak else np.ones(raw.n_times)
        source = np.tile(course, TRIALS) * carrier
        source = mne.filter.filter_data(source, CAP.sfreq, 1, 45, verbose="error")
        source = 4e-6 * source.reshape(TRIALS, 1, SAMPLES) * pattern[:, None]
        changes[effect, test] = np.float32(features_of(epochs + source) - plain)
    return np.float32(plain), changes, list(plain)


def to_unit_size(noise, changes):
    """Scale each person's effect to length 1, under a half-shrunk estimate of the covariance."""
    centred = np.concatenate(noise - noise.mean(axis=1, keepdims=True))
    spread = centred.std(axis=0) + 1e-9
    covariance = np.cov(centred / spread, rowvar=False) / 2 + np.eye(len(spread)) / 2
    means = changes.mean(axis=1) / spread
    lengths = np.sqrt((means * np.linalg.solve(covariance, means.T).T).sum(axis=1))
    return changes / np.float32(lengths)[:, None, None]


def draw_study(noise, changes, names, test, seed):
    dyads, trials, size = SIZES[test]
    rng = np.random.default_rng(seed)
    people = np.repeat(rng.permutation(PEOPLE)[: 2 * dyads], trials)
    picks = np.concatenate([rng.permutation(TRIALS)[:trials] for _ in range(2 * dyads)])
    labels = rng.integers(2, size=len(people))
    seat = np.arange(len(people)) // trials
    table = {"dyad": seat // 2, "session": seat % 2, "deceiver": people, "label": labels}
    X = noise[people, picks] + np.float32(size * labels)[:, None] * changes[people, picks]
    return make_data(pd.DataFrame(table), X, names)


def run_h1(data, windows):
    # The mean squared length of a scaled row, which "both" doubles, so that penalties share a fit.
    length = data.X.shape[1] * (2 if windows == "both" else 1)
    learner = Logistic(Preparation(windows=windows), [each * length for each in STRENGTHS])
    found = transfer(with_strata(data), learner, permutations=39, seed=0, jackknife=False)
    return [found.test("h1", lambda values, k=k: values[..., k]) for k in range(len(STRENGTHS))]


def run_h2(data, windows):
    preparation = Preparation(detrend=True, windows=windows)
    return [
        dyadecode.h2(FeatureTable(data), permutations=0, model=Logistic(preparation, None, each))
        for each in STRENGTHS
    ]


def main(n_studies=30):
    noise, changes, names = zip(*map(simulate_person, range(PEOPLE)), strict=True)
    noise, rows = np.array(noise), []
    for effect, (test, run) in product(EFFECTS, {"H1": run_h1, "H2": run_h2}.items()):
        unit = to_unit_size(noise, np.array([each[effect, test] for each in changes]))
        for seed in range(n_studies):
            data = draw_study(noise, unit, names[0], test, seed)
            for windows in WINDOWS:
                for strength, result in zip(STRENGTHS, run(data, windows), strict=True):
                    rows.append((test, effect, windows, strength, result.p <= 0.05, result.value))
        print(test, effect, file=sys.stderr)
    table = pd.DataFrame(rows, columns=["test", "effect", "windows", "strength", "power", "value"])
    for measure in ("power", "value"):
        means = table.pivot_table(
            measure, ["windows", "strength"], ["test", "effect"], margins=True
        )
        print(measure, means.round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
