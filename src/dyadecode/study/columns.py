"""Column names: the only place where they are built and parsed.

A feature column is ``x_[obs_|ib_|periph_]<channel>_<feature>[_<band>][_w<window>]``. Band power
is named by its band alone, and a voxel is ``x_voxel_<index>``. A user's may be any ``x_`` name.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import pandas as pd

from dyadecode.study.order import natural_key

PREFIXES = {
    "deceiver": "x_",
    "observer": "x_obs_",
    "interbrain": "x_ib_",
    "peripheral": "x_periph_",
}
BANDS = ("delta", "theta", "alpha", "beta", "gamma")
TRIAL_COLUMNS = (
    *("dyad", "session", "run", "trial", "block", "deceiver", "observer", "label", "onset"),
    *("duration", "response", "question", "condition", "task"),
)
RECORDING_COLUMNS = ("dyad", "session", "run", "person", "file", "channels", "sfreq", "unit")

_STANDARD = {*TRIAL_COLUMNS, *RECORDING_COLUMNS, "confounds", "trials", "stream", "bads", "role"}
_ROLES = {prefix: role for role, prefix in PREFIXES.items()}
_ROLE_RANKS = {role: rank for rank, role in enumerate(PREFIXES)}
# Knowing the features lets a channel's name hold an underscore too.
_FEATURE = re.compile(
    r"(.+?)_(skewness|kurtosis|zero_crossings|mean|variance|hjorth_[a-z]+|[a-z]+_entropy|[a-z]+_fd)"
)
_WINDOW = re.compile(r"(.+)_w([0-9]{1,9})")
_VOXEL = re.compile(r"voxel_([0-9]{1,12})")


def feature_name(
    channel: str,
    feature: str,
    window: int | None = None,
    *,
    role: str = "deceiver",
    band: str | None = None,
) -> str:
    """Name a column, such as ``x_Fz_mean_w0``, ``x_obs_Fz_alpha_w2`` or ``x_ib_Fz_plv_alpha``."""
    words = [channel, None if feature == "band_power" and band else feature, band]
    ending = "" if window is None else f"_w{window}"
    return PREFIXES[role] + "_".join(word for word in words if word) + ending


def voxel_names(voxels: Iterable[int]) -> list[str]:
    """Name the columns of voxels, given their indices."""
    return [f"x_voxel_{voxel}" for voxel in voxels]


def is_feature(name: str) -> bool:
    """Whether a column holds a feature."""
    return name.startswith("x_")


def standard_name(header: object) -> str:
    """Tidy a header cell. The columns that have a meaning here are recognised in any case."""
    name = str(header).strip()
    if name.startswith(("x_", "X_")):
        return "x_" + name[2:]
    return name.casefold() if name.casefold() in _STANDARD else name


def describe_columns(names: Iterable[str]) -> pd.DataFrame:
    """Say what each feature column is, in the order given. See `Data.columns`."""
    fields = ["name", "role", "channel", "feature", "band", "window", "voxel"]
    table = pd.DataFrame([(name, *_parse(name)) for name in names], columns=fields, dtype=object)
    return table.astype({"window": "Int64", "voxel": "Int64"})


def column_order(names: list[str]) -> list[int]:
    """Return the positions that sort feature columns by role, then by name (w2 before w10)."""
    keys = [(_ROLE_RANKS[_role(name)], natural_key(name)) for name in names]
    return sorted(range(len(names)), key=keys.__getitem__)


def _role(name: str) -> str:
    return _ROLES.get(name[: name.find("_", 2) + 1], "deceiver")


def _parse(name: str) -> tuple[Any, ...]:
    role = _role(name)
    stem = name.removeprefix(PREFIXES[role])
    if voxel := _VOXEL.fullmatch(stem):
        return role, None, None, None, None, int(voxel[1])
    if windowed := _WINDOW.fullmatch(stem):
        return role, *_parse_stem(windowed[1], role, True), int(windowed[2]), None
    return role, *_parse_stem(stem, role, False), None, None


@lru_cache(maxsize=4096)
def _parse_stem(stem: str, role: str, windowed: bool) -> tuple[str | None, str, str | None]:
    rest, _, last = stem.rpartition("_")
    if last in BANDS:
        if role != "interbrain":
            return rest or None, "band_power", last
        channel, _, measure = rest.partition("_")
        return (channel, measure, last) if measure else (None, rest or last, last)
    if known := _FEATURE.fullmatch(stem):
        return known[1], known[2], None
    channel, _, feature = stem.partition("_")
    return (channel, feature, None) if feature and windowed else (None, stem, None)
