"""Join the recordings' features into the study's table. Trials pair by identity."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dyadecode.eeg.channels import in_standard_order
from dyadecode.evaluate.data import Matrix, Rows
from dyadecode.pipeline import quality
from dyadecode.pipeline.extraction import Extraction
from dyadecode.runtime.errors import InputError
from dyadecode.study.columns import feature_name
from dyadecode.study.feature_io import make_data
from dyadecode.study.feature_table import FeatureTable


@dataclass(frozen=True, eq=False)
class Columns:
    """Columns of the table, with their values for some trials at a time."""

    names: list[str]
    pieces: list[tuple[Rows, Matrix]]


def assemble(
    extraction: Extraction, roles: Sequence[str], further: Sequence[Columns] = ()
) -> FeatureTable:
    """Return the table of the trials that the deceiver kept. A role without data there is NaN."""
    layout = extraction.layout
    blocks = [_eeg_columns(extraction, role) for role in extraction.channels]
    if "peripheral" in roles:
        blocks.append(_peripheral_columns(extraction))
    blocks += further
    excluded = [*layout.excluded, *extraction.excluded, *quality.lost_trials(extraction)]
    kept = np.sort(np.concatenate([rows for rows, _ in blocks[0].pieces]))
    if not len(kept):
        raise InputError(f"No trial is left. In {excluded[-1]['what']}: {excluded[-1]['reason']}.")

    names = [name for block in blocks for name in block.names]
    X = np.full((len(kept), len(names)), np.nan, dtype=np.float32)
    first = 0
    for block in blocks:
        for rows, values in block.pieces:
            wanted = np.isin(rows, kept)
            places = np.searchsorted(kept, rows[wanted])
            X[places, first : first + len(block.names)] = values[wanted]
        first += len(block.names)
    lost_channels = [f"Left out {each['what']}: {each['reason']}." for each in extraction.excluded]
    return FeatureTable(
        make_data(layout.trials.iloc[kept], X, names),
        excluded=excluded,
        notes=[*layout.notes, *lost_channels, *quality.report_losses(extraction)],
        input_hashes=dict(sorted(layout.input_hashes.items())),
        quality=quality.quality_table(extraction),
        details={"sfreq": layout.sfreq, "epoch": layout.epoch.model_dump()},
    )


def _eeg_columns(extraction: Extraction, role: str) -> Columns:
    return _columns(extraction, role, extraction.channels[role], role)


def _peripheral_columns(extraction: Extraction) -> Columns:
    """Return the deceiver's eye and muscle channels, as far as every recording has them."""
    found = [
        set(measured["peripheral"])
        for part, _, measured in extraction.recordings
        if part.roles["deceiver"].any()
    ]
    channels = in_standard_order(list(set.intersection(*found)))
    return _columns(extraction, "deceiver", channels, "peripheral")


def _columns(extraction: Extraction, who: str, channels: list[str], role: str) -> Columns:
    example = extraction.recordings[0][2]
    names = [
        feature_name(channel, feature, window, role=role)
        for channel in channels
        for feature in example["features"]
        for window in range(example["values"].shape[3])
    ]
    pieces = []
    for part, _, measured in extraction.recordings:
        if part.roles[who].any():
            own = part.roles[who][measured["kept"]]
            held = [*measured["channels"], *measured["peripheral"]]
            picks = np.array([held.index(name) for name in channels], dtype=np.intp)
            values = measured["values"][np.ix_(np.flatnonzero(own), picks)]
            pieces.append((part.rows[measured["kept"]][own], values.reshape(own.sum(), len(names))))
    return Columns(names, pieces)
