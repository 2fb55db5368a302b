"""The manifest's keys for cleaning EEG and for turning it into features."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from dyadecode.runtime.errors import InputError, suggest
from dyadecode.study.settings import Settings

BANDS = {"theta": (4.0, 8.0), "alpha": (8.0, 13.0), "beta": (13.0, 30.0), "gamma": (30.0, 45.0)}
"""Each band holds its lower edge and not its upper one, in Hz."""

STATISTICS = ("skewness", "kurtosis", "zero_crossings", "sample_entropy", "mean", "variance")
ANTROPY_FEATURES = (
    "hjorth_mobility",
    "hjorth_complexity",
    "permutation_entropy",
    "spectral_entropy",
    "svd_entropy",
    "approximate_entropy",
    "lempel_ziv",
    "petrosian_fd",
    "katz_fd",
    "higuchi_fd",
    "detrended_fluctuation",
)
FEATURE_GROUPS = {"band_power": tuple(BANDS), "hjorth": ("hjorth_mobility", "hjorth_complexity")}
FEATURE_NAMES = (*STATISTICS, *FEATURE_GROUPS, *BANDS, *ANTROPY_FEATURES)
DEFAULT_FEATURES = (*STATISTICS[:5], "band_power")
PUBLISHED = "published"
"""Stands for the feature set of a dataset's own paper, which its adapter computes."""

_ANTROPY_SPELLINGS = {
    "perm_entropy": "permutation_entropy",
    "app_entropy": "approximate_entropy",
    "lziv_complexity": "lempel_ziv",
    "hjorth_params": "hjorth",
    "num_zerocross": "zero_crossings",
}


def standard_features(names: Iterable[str]) -> tuple[str, ...]:
    """Return the names in their standard spelling, each once. An unknown one is an error."""
    standard = tuple(dict.fromkeys(_ANTROPY_SPELLINGS.get(name, name) for name in names))
    for name in standard:
        if name not in FEATURE_NAMES:
            raise InputError(f"There is no feature {name!r}. {suggest(name, FEATURE_NAMES)}")
    return standard


def _is_positive(value: Any) -> bool:
    return not isinstance(value, bool | str) and _is_number(value) and 0 < value < float("inf")


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and not hasattr(value, "__len__")


def _positive_or(value: Any, unit: str, *words: str) -> Any:
    """Check a setting that is a positive number, false, or one of `words`."""
    if value is False or (isinstance(value, str) and value in words):
        return value
    if not _is_positive(value):
        choices = ", ".join([f"a positive number of {unit}", *words])
        raise ValueError(f"give {choices} or false, not {value!r}")
    return float(value)


class PreprocessSettings(Settings):
    """How each person's recording is cleaned. False switches a step off.

    Attributes
    ----------
    bandpass : (float | None, float | None) | False
        The pass band in Hz. None leaves that side open.
    notch : "auto" | float | False
        The mains frequency. ``auto`` takes it from the file, or else from the spectrum.
    bad_channels : bool
        Look for flat and noisy channels. Those that the file marks are interpolated regardless.
    ica : bool
        Remove eye and muscle components.
    reference : "average" | tuple of str | False
        The channels whose mean is subtracted.
    resample : float | False
        The highest sampling rate to keep, in Hz.
    """

    bandpass: tuple[float | None, float | None] | Literal[False] = (1.0, 45.0)
    notch: Literal["auto", False] | float = "auto"
    bad_channels: bool = True
    ica: bool = True
    reference: Literal["average", False] | tuple[str, ...] = "average"
    resample: float | Literal[False] = 250.0

    @field_validator("bandpass", mode="before")
    @classmethod
    def _band_has_two_edges(cls, value: Any) -> Any:
        if value is False:
            return value
        if not isinstance(value, list | tuple) or len(value) != 2:
            raise ValueError(f"give two edges in Hz, as in [1, 45], or false, not {value!r}")
        low, high = (None if value[0] == 0 else value[0]), value[1]
        if not all(edge is None or _is_positive(edge) for edge in (low, high)):
            raise ValueError(f"each edge is a positive number of Hz, or null, not {value!r}")
        if low and high and low >= high:
            raise ValueError(f"the lower edge ({low:g} Hz) must be below the upper ({high:g} Hz)")
        return (low, high) if low or high else False

    @field_validator("notch", mode="before")
    @classmethod
    def _notch_is_a_frequency(cls, value: Any) -> Any:
        value = _positive_or("auto" if value is True else value, "Hz", "auto")
        if isinstance(value, float) and value < 10:
            raise ValueError(f"give the mains frequency, such as 50 or 60, not {value:g}")
        return value

    @field_validator("resample", mode="before")
    @classmethod
    def _rate_is_positive(cls, value: Any) -> Any:
        return _positive_or(value, "Hz")

    @field_validator("reference", mode="before")
    @classmethod
    def _reference_names_channels(cls, value: Any) -> Any:
        if value is False or value == "average":
            return value
        names = [value] if isinstance(value, str) else value
        if not isinstance(names, list | tuple) or not names:
            raise ValueError(f"give average, channel names or false, not {value!r}")
        return tuple(map(str, names))


class WindowSettings(Settings):
    """The windows that an epoch is cut into: their length and overlap, in seconds."""

    length: float = Field(default=0.5, gt=0, le=3600)
    overlap: float = Field(default=0.025, ge=0, le=3600)

    @model_validator(mode="after")
    def _windows_advance(self) -> Self:
        if self.overlap >= self.length:
            raise ValueError(
                f"overlap ({self.overlap:g} s) must be less than length ({self.length:g} s); "
                "both are in seconds"
            )
        return self


class SignalKeys(Settings):
    """The top-level keys that lead from a recording to its features.

    ``reject`` is ``auto`` for a limit that follows each recording's own amplitude, a peak-to-peak
    limit in µV, or false.
    """

    preprocess: PreprocessSettings = PreprocessSettings()
    reject: Literal["auto", False] | float = "auto"
    windows: WindowSettings = WindowSettings()
    features: tuple[str, ...] = DEFAULT_FEATURES

    @field_validator("preprocess", mode="before")
    @classmethod
    def _one_switch_for_every_step(cls, value: Any) -> Any:
        if isinstance(value, bool):
            return {} if value else dict.fromkeys(PreprocessSettings.model_fields, False)
        return value

    @field_validator("reject", mode="before")
    @classmethod
    def _limit_is_in_microvolts(cls, value: Any) -> Any:
        value = _positive_or("auto" if value is True else value, "µV", "auto")
        if isinstance(value, float) and value < 1:
            raise ValueError(f"the limit is in µV, as in 150, not {value:g}")
        return value

    @field_validator("features", mode="before")
    @classmethod
    def _features_are_known(cls, value: Any) -> Any:
        names = [value] if isinstance(value, str) else value
        if not isinstance(names, list | tuple) or not names:
            raise ValueError("list at least one feature, as in [mean, band_power]")
        if PUBLISHED not in names:
            return standard_features(map(str, names))
        if len(set(map(str, names))) > 1:
            raise ValueError(f"{PUBLISHED} is a whole set, and cannot be listed with others")
        return (PUBLISHED,)
