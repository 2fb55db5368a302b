"""Set the power that `power` predicts beside the rejection rate of the real tests.

Each design is simulated afresh at its full size, and analysed by the public h1, h2 or h3. The
prediction is read at the effect that those studies measured on average.

    python benchmarks/power.py [STUDIES]
"""

import sys

import numpy as np
import pandas as pd

import dyadecode
from dyadecode.analyses.power.curve import Curve, interval
from dyadecode.analyses.power.studies import Imagined

DESIGNS = {
    "h1": [(6, 160), (12, 484), (32, 60)],
    "h2": [(6, 160), (12, 484), (32, 60)],
    "h3": [(8, 160), (12, 484)],
}
FRESH_SEEDS = 10**6


def compare(hypothesis, simulated, dyads, trials, n_studies):
    """Return one design's predicted power and observed rejection rate."""
    # A typical strength of the nearest simulated size, which leaves both outcomes common.
    nearest = simulated["dyads"][(simulated["dyads"] - dyads).abs().idxmin()]
    typical = simulated[simulated["dyads"] == nearest].median(numeric_only=True)
    strength = typical["strength"] * np.sqrt(typical["trials"] / trials)
    test, source = getattr(dyadecode, hypothesis), Imagined(hypothesis, dyads, trials)
    options = {} if hypothesis == "h1" else {"permutations": 0}
    results = [
        test(source.draw(strength, FRESH_SEEDS + seed), seed=seed, **options)
        for seed in range(n_studies)
    ]
    value = np.mean([result.value for result in results])
    rate = np.mean([result.p <= 0.05 for result in results])
    predicted = Curve.fit(simulated).power(value - 0.5 * (hypothesis == "h1"), dyads, trials)[:, 0]
    error = np.sqrt(predicted[0] * (1 - predicted[0]) / n_studies + predicted[1:].var())
    return {
        "test": hypothesis,
        "dyads": dyads,
        "trials": trials,
        "effect": value,
        "predicted": predicted[0],
        **dict(zip(("low", "high"), interval(predicted), strict=True)),
        "observed": rate,
        "z": (rate - predicted[0]) / error,
    }


def main(n_studies=80):
    for hypothesis, designs in DESIGNS.items():
        result = dyadecode.power(hypothesis=hypothesis, dyads=12, trials=484)
        rows = [
            compare(hypothesis, result.tables["simulations"], *design, n_studies)
            for design in designs
        ]
        print(result.conclusion, result.parts["smallest_effect"].ci)
        print(pd.DataFrame(rows).round(3).to_string(index=False), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
