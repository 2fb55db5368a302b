"""Set the power that `power` predicts beside the rejection rate of the real tests.

Each design is simulated afresh at its full size, and analysed by the public h1, h2 or h3. The
prediction is read at the effect that those studies measured on average.

    python benchmarks/power.py [STUDIES]
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

import dyadecode
from dyadecode.analyses.power.curve import Curve
from dyadecode.analyses.power.studies import Imagined
from dyadecode.datasets.feature_simulation import Scenario, simulate_features

SIZES = [(8, 160), (12, 484), (32, 120)]
PILOT = Scenario(dyads=8, trials=120, features=30, windows=4, factors=10)
PILOT_NOISE = np.sqrt(2)  # its factors double each column's variance
TRACES = {"h1": "universal", "h2": "person", "h3": "dyad"}
FRESH_SEEDS = 10**6


def without_a_study(hypothesis, n_studies):
    """Check the size that was asked for, and two that the table reaches by extrapolation."""
    result = dyadecode.power(hypothesis=hypothesis, dyads=12, trials=484)
    print(result.conclusion, np.round(result.parts["smallest_effect"].ci, 3), flush=True)
    simulated = result.tables["simulations"]
    for dyads, trials in SIZES:
        nearest = simulated["dyads"][(simulated["dyads"] - dyads).abs().idxmin()]
        typical = uncertain(simulated).query("dyads == @nearest").iloc[0]
        strength = typical["strength"] * np.sqrt(nearest * typical["trials"] / (dyads * trials))
        source = Imagined(hypothesis, dyads, trials)
        fresh = (source.draw(strength, FRESH_SEEDS + seed) for seed in range(n_studies))
        yield {"study": False, **compare(hypothesis, simulated, fresh, dyads, trials)}


def with_a_study(hypothesis, n_studies):
    """Predict from one pilot without an effect, and check on new people with one."""
    result = dyadecode.power(simulate_features(PILOT), hypothesis=hypothesis)
    simulated = result.tables["simulations"]
    strength = PILOT_NOISE * uncertain(simulated)["strength"].iloc[0]
    planted = replace(PILOT, **{TRACES[hypothesis]: strength})
    fresh = (simulate_features(planted, FRESH_SEEDS + seed) for seed in range(n_studies))
    yield {"study": True, **compare(hypothesis, simulated, fresh, PILOT.dyads, PILOT.trials)}


def uncertain(simulated):
    """Put first the studies with a power near 70%: a prediction near 100% is hardly tested."""
    power = Curve.fit(simulated).power(*simulated[["effect", "dyads", "trials"]].to_numpy().T)[0]
    return simulated.iloc[np.abs(power - 0.7).argsort()]


def compare(hypothesis, simulated, fresh, dyads, trials):
    """Return one design's predicted power and observed rejection rate."""
    test = getattr(dyadecode, hypothesis)
    options = {} if hypothesis == "h1" else {"permutations": 0}
    results = [test(study, seed=seed, **options) for seed, study in enumerate(fresh)]
    value = np.mean([result.value for result in results])
    rate = np.mean([result.p <= 0.05 for result in results])
    predicted = Curve.fit(simulated).power(value - 0.5 * (hypothesis == "h1"), dyads, trials)[:, 0]
    error = np.sqrt(predicted[0] * (1 - predicted[0]) / len(results) + predicted[1:].var())
    return {
        "dyads": dyads,
        "trials": trials,
        "effect": value,
        "predicted": predicted[0],
        "observed": rate,
        "z": (rate - predicted[0]) / error,
    }


def main(n_studies=80):
    for hypothesis in TRACES:
        rows = [*without_a_study(hypothesis, n_studies), *with_a_study(hypothesis, n_studies)]
        print(pd.DataFrame(rows).round(3).to_string(index=False), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
