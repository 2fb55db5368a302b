"""Join the recordings' features into the study's table. Trials pair by identity."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dyadecode.eeg.channels import in_standard_order
from dyadecode.evaluate.data import Matrix, Rows
from dyadecode.pipeline import quality
from dyadecode.pipeline.extraction import Extraction, values_of
from dyadecode.runtime.errors import InputError
from dyadecode.study.columns import feature_name
from dyadecode.study.feature_io import make_data
from dyadecode.study.feature_table import FeatureTable


@dataclass(frozen=True, eq=False)
class Columns:
    """Columns of the table, with their values for some trials at a time, to be read once."""

    names: list[str]
    pieces: Iterable[tuple[Rows, Matrix]]


@dataclass(frozen=True, eq=False)
class _Block:
    """The columns of one `role`: some channels, of the person who is a trial's `who`."""

    role: str
    who: str
    channels: list[str]


def assemble(
    extraction: Extraction, roles: Sequence[str], further: Sequence[Columns] = ()
) -> FeatureTable:
    """Return the table of the trials that the deceiver kept. A role without data there is NaN."""
    layout = extraction.layout
    blocks = [_Block(role, role, channels) for role, channels in extraction.channels.items()]
    if "peripheral" in roles:
        blocks.append(_Block("peripheral", "deceiver", _peripheral_channels(extraction)))
    excluded = [*layout.excluded, *extraction.excluded, *quality.lost_trials(extraction)]
    kept = np.zeros(len(layout.trials), bool)
    for part, _, measured in extraction.recordings:
        kept[part.rows] |= part.roles[blocks[0].who] & measured["kept"]
    if not kept.any():
        raise InputError(f"No trial is left. In {excluded[-1]['what']}: {excluded[-1]['reason']}.")

    groups = [*(_names(extraction, block) for block in blocks), *(each.names for each in further)]
    names = [name for group in groups for name in group]
    X = np.full((kept.sum(), len(names)), np.nan, dtype=np.float32)
    targets = np.split(X, np.cumsum([len(group) for group in groups[:-1]], dtype=int), axis=1)
    places = np.cumsum(kept) - 1
    for number, rows, values in _pieces(extraction, blocks, further):
        targets[number][places[rows[kept[rows]]]] = values[kept[rows]]
    lost_channels = [f"Left out {each['what']}: {each['reason']}." for each in extraction.excluded]
    return FeatureTable(
        make_data(layout.trials[kept], X, names, overwrite=True),
        excluded=excluded,
        notes=[*layout.notes, *lost_channels, *quality.report_losses(extraction)],
        input_hashes=dict(sorted(layout.input_hashes.items())),
        quality=quality.quality_table(extraction),
        details={"sfreq": layout.sfreq, "epoch": layout.epoch.model_dump()},
    )


def _peripheral_channels(extraction: Extraction) -> list[str]:
    """Return the deceiver's eye and muscle channels, as far as every recording has them."""
    found = [
        set(measured["peripheral"])
        for part, _, measured in extraction.recordings
        if part.roles["deceiver"].any()
    ]
    return in_standard_order(list(set.intersection(*found)))


def _names(extraction: Extraction, block: _Block) -> list[str]:
    example = extraction.recordings[0][2]
    return [
        feature_name(channel, feature, window, role=block.role)
        for channel in block.channels
        for feature in example["features"]
        for window in range(example["values"].shape[3])
    ]


def _pieces(
    extraction: Extraction, blocks: Sequence[_Block], further: Sequence[Columns]
) -> Iterator[tuple[int, Rows, Matrix]]:
    """Yield a group of columns by number, trials and their values, reading each recording once."""
    for part, job, measured in extraction.recordings:
        values, held = values_of(job, measured), [*measured["channels"], *measured["peripheral"]]
        for number, block in enumerate(blocks):
            if (own := part.roles[block.who][measured["kept"]]).any():
                picks = np.array([held.index(name) for name in block.channels], dtype=np.intp)
                picked = values[np.ix_(np.flatnonzero(own), picks)]
                yield number, part.rows[measured["kept"]][own], picked.reshape(own.sum(), -1)
    for number, columns in enumerate(further, len(blocks)):
        yield from ((number, rows, values) for rows, values in columns.pieces)
