"""What every reader returns."""

from dataclasses import dataclass, field
from typing import Any

from dyadecode.evaluate.data import Values


@dataclass(frozen=True, eq=False)
class Opened:
    """A file as one MNE Raw, with what a Raw cannot say. `Header` explains the shared fields.

    Attributes
    ----------
    raw : mne.io.Raw
        Every channel of the file, on disk still where the format allows.
    markers : list of (float, str)
        Markers other than the Raw's annotations and trigger channels.
    bare_numbers : bool
        The file states no unit, and its format implies none.
    """

    raw: Any
    markers: list[tuple[float, str]] = field(default_factory=list)
    bare_numbers: bool = False
    epochs: Values | None = None
    epoch_span: list[float] | None = None
    has_clock: bool = True
    origin: float | None = None
    pace: float = 1.0
