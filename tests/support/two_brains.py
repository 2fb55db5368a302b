"""Feature tables with both brains, an eye channel, reaction times and the observer's guess."""

import numpy as np

from dyadecode.datasets.feature_simulation import Scenario, simulate_features
from dyadecode.study.feature_io import to_frame

WIDTH = 10
EYES = "x_periph_EOG_mean"


def two_brains(seed=0, *, dyads=8, trials=80, trend="session", **effects):
    """Add effects to noise with personal offsets and lie rates, and a trend that all share.

    ``deceiver``, ``observer``, ``eyes`` and ``rt`` follow the label. The guess is right on 75% of
    trials, and with ``guess`` the observer's EEG follows it.
    """
    scenario = Scenario(dyads=dyads, trials=trials, features=2 * WIDTH + 1, trend=trend)
    frame = to_frame(simulate_features(scenario, seed))
    names = [f"x_{role}f{column}" for role in ("", "obs_") for column in range(WIDTH)]
    frame = frame.rename(columns=dict(zip(frame.filter(like="x_"), [*names, EYES], strict=True)))
    rng, lie = np.random.default_rng([seed, 2]), frame["label"] == "lie"
    guess = lie ^ (rng.random(len(frame)) < 0.25)
    frame = frame.assign(rt=rng.normal(5, 1, len(frame)), guess=np.where(guess, "lie", "truth"))
    columns = {"deceiver": "x_f0", "observer": "x_obs_f0", "eyes": EYES, "rt": "rt"}
    for name, size in effects.items():
        frame[columns.get(name, "x_obs_f1")] += size * (guess if name == "guess" else lie)
    return frame
