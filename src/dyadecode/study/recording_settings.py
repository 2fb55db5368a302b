"""The manifest's keys for reading recordings and for placing trials in them."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dyadecode.study.columns import standard_name
from dyadecode.study.settings import Settings

VOLTS_PER_UNIT = {"V": 1.0, "mV": 1e-3, "uV": 1e-6, "nV": 1e-9}

_UNIT_SPELLINGS = {
    **dict.fromkeys(("v", "volt", "volts"), "V"),
    **dict.fromkeys(("mv", "millivolt", "millivolts"), "mV"),
    **dict.fromkeys(("uv", "\N{GREEK SMALL LETTER MU}v", "microvolt", "microvolts"), "uV"),
    **dict.fromkeys(("nv", "nanovolt", "nanovolts"), "nV"),
}


def standard_unit(unit: Any) -> Any:
    """Return the key of `VOLTS_PER_UNIT` that `unit` spells, or else `unit` itself."""
    return _UNIT_SPELLINGS.get(str(unit).strip().casefold(), unit)


def _as_names(value: Any) -> Any:
    """Accept one name for a list of them, and numbers (trigger codes, numbered caps) as names."""
    values = value if isinstance(value, list | tuple) else [value]
    return [_as_name(name) for name in values]


def _as_name(value: Any) -> Any:
    return str(value) if type(value) is int else value


Name = Annotated[str, BeforeValidator(_as_name)]
Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]
Seconds = Annotated[float, Field(ge=-3600, le=3600, allow_inf_nan=False)]
ChannelType = Literal["eeg", "eog", "ecg", "emg", "stim", "misc"]


class EpochSettings(Settings):
    """The seconds around each trial that are analysed, and the time column they count from."""

    tmin: Seconds = 0.0
    tmax: Seconds = 3.0
    lock: Annotated[str, AfterValidator(standard_name)] = "onset"

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.tmax <= self.tmin:
            raise ValueError(f"tmax ({self.tmax:g} s) must be later than tmin ({self.tmin:g} s)")
        return self


class ChannelSettings(Settings):
    """What a file does not say about its channels.

    Attributes
    ----------
    rename : dict
        From a name in the file, without the person's prefix or suffix, to a scalp site.
    types : dict
        The type of each channel that is not what its file says.
    use : tuple of str
        The EEG channels to analyse. Empty means those that all recordings have.
    drop : tuple of str
        Channels to ignore.
    """

    rename: dict[Name, Name] = Field(default_factory=dict)
    types: dict[Name, ChannelType] = Field(default_factory=dict)
    use: Names = ()
    drop: Names = ()


class MarkerSettings(Settings):
    """Rules that turn markers and triggers into trials, and that align partners.

    Attributes
    ----------
    onset : tuple of str
        The markers that start a trial. A trials table is matched to them.
    lie, truth : tuple of str
        The markers that label a trial. Without `onset`, they also start it.
    labelled : str | None
        Whether a trial's label comes ``after`` its onset or ``before`` it, or once per ``block``.
        None means after, but refuses a recording in which before fits as well.
    deceiver : dict
        Markers that say who deceives from then on: the session's ``first`` or ``second`` person.
    block : tuple of str
        The markers that start a new block.
    times : dict
        Trial columns that take the time of the trial's first such marker.
    columns : dict
        Trial columns that take a value from the latest of their markers.
    align : tuple of str
        The markers that both partners received. Empty means any name found in both files.
    channel : str | None
        The trigger channel, where the file does not type it as one.
    tolerance : float
        How many seconds two records of one marker may differ by, once the clocks are fitted.
    """

    onset: Names = ()
    lie: Names = ()
    truth: Names = ()
    labelled: Literal["after", "before", "block"] | None = None
    deceiver: dict[Literal["first", "second"], Names] = Field(default_factory=dict)
    block: Names = ()
    times: dict[str, Names] = Field(default_factory=dict)
    columns: dict[str, dict[Name, Names]] = Field(default_factory=dict)
    align: Names = ()
    channel: Name | None = None
    tolerance: float = Field(default=0.05, gt=0, le=1)

    @property
    def define_trials(self) -> bool:
        """Whether the rules are enough to stand in for a trials table."""
        return bool(self.lie and self.truth)

    @model_validator(mode="after")
    def _rules_are_complete(self) -> Self:
        if bool(self.lie) != bool(self.truth):
            raise ValueError("give the markers of both lie and truth, or of neither")
        if both := set(self.lie) & set(self.truth):
            raise ValueError(f"marker {min(both)!r} cannot mean both lie and truth")
        reserved = {"dyad", "session", "run", "deceiver", "observer", "label", "onset", "trial"}
        if taken := reserved & {*self.times, *self.columns}:
            raise ValueError(f"the column name {min(taken)!r} is taken; choose another")
        return self


class AnswerSettings(Settings):
    """A microphone or button channel that gives ``response_start`` and ``response_end``.

    Attributes
    ----------
    channel : str
    threshold : float
        How far the channel's level must rise, as a share of the way from rest to a typical answer.
    pause : float
        Silences shorter than this many seconds belong to the answer.
    within : float
        The answer must start this many seconds after the onset at most, and before the next trial.
    """

    channel: Name
    threshold: float = Field(0.2, gt=0, lt=1)
    pause: float = Field(0.3, ge=0, le=60)
    within: float = Field(10.0, gt=0, le=3600)


class RecordingKeys(Settings):
    """The top-level keys that say how recordings are read and cut."""

    synchronized: bool = False
    epoch: EpochSettings = EpochSettings()
    unit: Annotated[Literal["V", "mV", "uV", "nV"] | None, BeforeValidator(standard_unit)] = None
    montage: str | None = None
    channels: ChannelSettings = ChannelSettings()
    markers: MarkerSettings = MarkerSettings()
    answers: AnswerSettings | None = None
