"""Give all recordings the same channels and rate, so that a column means one thing."""

from collections import Counter
from collections.abc import Sequence

from dyadecode.eeg.channels import examples, in_standard_order
from dyadecode.pipeline.headers import Source
from dyadecode.runtime.errors import InputError
from dyadecode.study.manifest import Manifest
from dyadecode.study.problems import listing

SAME_RATE = 1e-4
"""Rates closer than this share differ only in how a format rounds them."""


def common_channels(sources: Sequence[Source], manifest: Manifest) -> tuple[list[str], list[str]]:
    """Return the EEG channels to use, and those that only some recordings have.

    They are chosen before cleaning, because an average of other channels is another reference.
    """
    if manifest.channels.use:
        return _named_channels(sources, manifest.channels.use), []
    counts = Counter(name for source in sources for name in source.header.eeg)
    common = [name for name, count in counts.items() if count == len(sources)]
    usual = [name for name, count in counts.items() if count > len(sources) / 2] or list(counts)
    if len(common) < max(1, len(usual) / 2):
        odd = min(sources, key=lambda source: len(set(usual).intersection(source.header.eeg)))
        other = max(sources, key=lambda source: len(set(source.header.eeg) - set(odd.header.eeg)))
        raise InputError(
            f"Only {len(common)} EEG channels are in every recording. {odd.recording.file.name} "
            f"({odd.recording.name}) has {examples(odd.header.eeg)}, but "
            f"{other.recording.file.name} has {examples(other.header.eeg)}. Match the names with "
            "channels: {rename: {...}}, choose some with channels: {use: [...]}, or exclude it."
        )
    return in_standard_order(common), in_standard_order(list(set(counts) - set(common)))


def common_rate(sources: Sequence[Source], manifest: Manifest) -> tuple[float, list[str]]:
    """Return the rate that all recordings can have, and a note if one of them lowers it."""
    limit = manifest.preprocess.resample or float("inf")
    slowest = min(sources, key=lambda source: source.header.sfreq)
    rates = sorted({min(source.header.sfreq, limit) for source in sources})
    if rates[-1] / rates[0] - 1 < SAME_RATE:
        return rates[-1], []
    found = (
        f"{slowest.recording.file.name} ({slowest.recording.name}) is sampled at {rates[0]:g} Hz, "
        "below other recordings"
    )
    if manifest.preprocess.resample is False:
        raise InputError(
            f"{found} ({rates[-1]:g} Hz), and features at different rates cannot be compared. "
            f"Set preprocess: {{resample: {rates[0]:g}}}, or exclude it."
        )
    return rates[0], [f"{found}, so all are resampled to {rates[0]:g} Hz to be comparable."]


def _named_channels(sources: Sequence[Source], names: Sequence[str]) -> list[str]:
    spellings = {name.casefold(): name for source in sources for name in source.header.eeg}
    wanted = in_standard_order(list({spellings.get(name.casefold(), name) for name in names}))
    for source in sources:
        if lacking := [name for name in wanted if name not in source.header.eeg]:
            raise InputError(
                f"channels.use names {listing(lacking)}, but the EEG channels of "
                f"{source.recording.file.name} ({source.recording.name}) are "
                f"{examples(source.header.eeg)}."
            )
    return wanted
