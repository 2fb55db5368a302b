"""Recordings as a lab keeps them, in which trial k stands 100 k µV high."""

import numpy as np
import pandas as pd
from support.recordings import irregular, make_raw, numbered, save

N_TRIALS = 12
SECONDS = 45


def onsets_of(dyad):
    return irregular(N_TRIALS, seed=dyad)


def head(dyad, seat, *, late=0.0, markers=None):
    """One person's EEG. Its amplifier started `late` seconds after the first person's."""
    onsets = onsets_of(dyad) - late
    names = ["Stimulus/S  1"] * N_TRIALS if markers is None else markers
    data = numbered(onsets, SECONDS, seed=10 * dyad + seat)
    return make_raw(data, markers=list(zip(onsets, names, strict=False)))


def trials_of(dyad):
    """The first person deceives in the first half."""
    return pd.DataFrame(
        {
            "dyad": dyad,
            "deceiver": np.repeat(["A", "B"], N_TRIALS // 2),
            "label": np.random.default_rng(dyad).permutation(["lie", "truth"] * (N_TRIALS // 2)),
            "onset": onsets_of(dyad),
        }
    )


def write_pairs(folder, name="dyad{:02}_{}.vhdr", dyads=(1, 2)):
    """Write two files for each dyad, and return their trials."""
    folder.mkdir(exist_ok=True)
    for dyad in dyads:
        for seat, person in enumerate("AB"):
            save(head(dyad, seat, late=0.7 * seat), folder / name.format(dyad, person))
    return pd.concat(map(trials_of, dyads), ignore_index=True)
