"""Where channels lie on the head, and the scalp region of each."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dyadecode.eeg.channels import standard_montage, standard_name
from dyadecode.evaluate.data import Values

REGIONS = {
    "frontal": r"(N|Fp|AF|AFp|AFF|F|FFC|FFT)[0-9z].*",
    "central": r"(FC|FCC|C|CCP|CP)[0-9z].*",
    "temporal": r"(FT|FTT|TTP|TP|TPP)[0-9].*|T(3|4|7|8|9|10)h?|[AM][12]",
    "parietal": r"(CPP|P|PPO)[0-9z].*|T[56]",
    "occipital": r"(PO|POO|O|OI|I)[0-9z].*",
}
"""The sites of the 10-05 system in each region."""


def locate(channels: Sequence[str], montage: Any = None) -> pd.DataFrame:
    """Return ``region``, ``x`` and ``y`` by channel, for those whose place is known.

    `x` points right and `y` to the nose, with the crown at 0 and the equator at distance 1. A
    channel that `montage` places takes the region of the nearest 10-05 site, whatever its name.
    """
    sites = _directions(standard_montage())
    own = {} if montage is None else _directions(montage)
    names, directions = list(sites), np.array(list(sites.values()))
    rows = {}
    for channel in channels:
        site = standard_name(channel)
        if (direction := own.get(site, sites.get(site))) is None:
            continue
        if site in own:
            site = names[np.argmax(directions @ direction)]
        region = next(name for name, pattern in REGIONS.items() if re.fullmatch(pattern, site))
        radius, angle = np.arccos(direction[2]) / (np.pi / 2), np.arctan2(*direction[1::-1])
        rows[channel] = (region, radius * np.cos(angle), radius * np.sin(angle))
    return pd.DataFrame.from_dict(rows, orient="index", columns=["region", "x", "y"])


def _directions(montage: Any) -> dict[str, Values]:
    """Return unit vectors to the channels from the centre of the sphere that fits them best."""
    from mne.channels import transform_to_head

    positions = transform_to_head(montage).get_positions()["ch_pos"]
    positions = {name: place for name, place in positions.items() if np.isfinite(place).all()}
    points = np.array(list(positions.values()))
    design = np.column_stack([2 * points, np.ones(len(points))])
    points -= np.linalg.lstsq(design, np.square(points).sum(axis=1))[0][:3]
    return dict(zip(positions, points / np.linalg.norm(points, axis=1)[:, None], strict=True))
