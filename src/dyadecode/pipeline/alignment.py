"""Place a partner's file on the session's clock, by evidence or declaration and never by guess."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dyadecode.eeg import markers
from dyadecode.eeg.clocks import AmbiguousMatchError, Clock, MatchError, fit_clock
from dyadecode.pipeline.headers import Source
from dyadecode.runtime.errors import DesignError
from dyadecode.study.recording_settings import RecordingKeys


class UnalignedError(DesignError):
    """Nothing says how a partner's file lies in time."""


@dataclass(frozen=True, eq=False)
class Alignment:
    """How a file's clock follows from the session's, and on what grounds."""

    grounds: str
    clock: Clock = field(default_factory=Clock)
    warning: str | None = None

    def summary(self) -> dict[str, Any]:
        """Return the columns of the quality table."""
        residual = self.clock.residual
        return {
            "alignment": self.grounds,
            "offset": self.clock.offset,
            "drift_ppm": (self.clock.slope - 1) * 1e6,
            "residual_ms": np.nan if residual is None else residual * 1e3,
        }

    def describe(self) -> str:
        """Word a fitted alignment for the log."""
        return (
            "aligned by {alignment}: offset {offset:+.3f} s, drift {drift_ppm:+.0f} ppm, "
            "worst residual {residual_ms:.1f} ms"
        ).format(**self.summary())


NOT_ALIGNED = Alignment("not aligned", Clock(doubts=np.array([[-np.inf, np.inf]])))


def align(reference: Source | None, partner: Source, settings: RecordingKeys) -> Alignment:
    """Align `partner` to the file that holds the session's clock, or raise `UnalignedError`."""
    if reference is partner:
        return Alignment("the session's clock")
    if reference is None:
        if settings.synchronized:
            return Alignment("declared synchronized")
        raise UnalignedError(
            f"{partner.recording.name}: the onsets count from a file that the manifest excludes. "
            "Exclude the whole session, or give onsets on this person's clock."
        )
    if reference.recording.file.resolve() == partner.recording.file.resolve():
        offset = (reference.header.origin or 0.0) - (partner.header.origin or 0.0)
        grounds = "one file" if partner.header.origin is None else "time stamps"
        return Alignment(grounds, Clock(offset))
    if not (reference.header.has_clock and partner.header.has_clock):
        raise _unaligned(
            reference,
            partner,
            "the epochs do not say when they were cut, and pairing them by row would join "
            "different trials. Save them with EEGLAB's urevent field, or list continuous files.",
        )
    return _by_markers(reference, partner, settings)


def _by_markers(reference: Source, partner: Source, settings: RecordingKeys) -> Alignment:
    try:
        clock = _fit(reference, partner, settings)
    except MatchError as error:
        if not settings.synchronized:
            raise _unaligned(
                reference,
                partner,
                f"{error}. Their markers are {markers.inventory(reference.header)}; and "
                f"{markers.inventory(partner.header)}. If both files start at the same instant, "
                "say `synchronized: true` in the manifest. Otherwise name markers that both "
                "received, with markers: {align: [...]}.",
            ) from error
        return Alignment("declared synchronized")
    disagrees = settings.synchronized and abs(clock.offset) > settings.markers.tolerance
    if disagrees and (clock.by_count or len(clock.pairs) < 8):
        return Alignment("declared synchronized")  # weak evidence does not overrule the user
    warning = None
    if disagrees:
        warning = (
            f"the manifest says synchronized, but {len(clock.pairs)} shared markers put the files "
            f"{abs(clock.offset):.3f} s apart. The markers were followed."
        )
    elif len(clock.pairs) < 3:
        warning = f"aligned by {len(clock.pairs)} shared marker(s), too few to check the fit."
    elif clock.by_count:
        warning = (
            "the shared markers are evenly spaced, so the alignment holds only if neither file "
            "lost its first or last one. If both start together, say `synchronized: true`."
        )
    return Alignment(f"{len(clock.pairs)} shared markers", clock, warning)


def _fit(reference: Source, partner: Source, settings: RecordingKeys) -> Clock:
    headers, rules = (reference.header, partner.header), settings.markers
    ours, theirs = (markers.select(header, rules.align) for header in headers)
    if rules.align and set(ours[1]).isdisjoint(theirs[1]):
        # Each amplifier has its own name for the one pulse.
        ours, theirs = ((times, [""] * len(times)) for times, _ in (ours, theirs))
    clock = fit_clock(
        ours,
        theirs,
        tolerance=rules.tolerance,
        resolution=1 / min(header.sfreq for header in headers),
        minimum=max(1, min(3, len(ours[0]), len(theirs[0]))) if rules.align else 3,
        start_together=settings.synchronized,
    )
    if partner.header.epochs is None and reference.header.epochs is None:
        return clock
    if clock.by_count:  # epochs were dropped on purpose, so their number proves nothing
        raise AmbiguousMatchError("the match is ambiguous: the epochs are evenly spaced")
    return Clock(clock.offset, clock.slope, clock.pairs, clock.residual)


def _unaligned(reference: Source, partner: Source, cause: str) -> UnalignedError:
    return UnalignedError(
        f"{partner.recording.file.name} ({partner.recording.name}) cannot be aligned with "
        f"{reference.recording.file.name}: {cause}"
    )
