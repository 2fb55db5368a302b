"""Manifest keys that a study's source of trials cannot follow. None is passed over in silence."""

from collections.abc import Mapping

import pandas as pd

from dyadecode.runtime.errors import InputError
from dyadecode.study.cells import as_text
from dyadecode.study.manifest import Manifest
from dyadecode.study.problems import Problems, quoted

_OF_A_TABLE = ("columns", "milliseconds", "labels")


def refuse_inapplicable(manifest: Manifest) -> None:
    """Refuse the keys that ask for other trials than those that the study would have."""
    problems = Problems()
    if manifest.dataset:
        problems += [
            f"{key}: the {manifest.dataset.name} adapter reads the dataset's own trials, under our "
            f"names and in seconds already. Remove {key}, or describe the files with recordings "
            "and trials tables in place of dataset."
            for key in ("trials", *_OF_A_TABLE)
            if getattr(manifest, key)
        ]
    if manifest.modality == "fmri" and manifest.markers.define_trials:
        problems.append(
            "markers: BOLD runs hold no markers. Remove markers.lie and markers.truth, and give "
            "the trials as a table or as BIDS events, with labels for other spellings."
        )
    if manifest.bids and manifest.bids.deceivers and _replaces_events(manifest):
        problems.append(
            "bids.deceivers: it reads a column of the BIDS events, which a trials table or markers "
            "replace. Remove it, and name each deceiver there."
        )
    problems.raise_any()


def unused_keys(manifest: Manifest, *, from_markers: bool = False) -> list[str]:
    """Note the keys that are left over from another source of trials."""
    if manifest.table and manifest.trials:
        return ["The manifest's trials is not read: the feature table holds its own. Remove it."]
    return [
        f"The manifest's {key} has no effect: markers give the trials, and no table. Remove it."
        for key in _OF_A_TABLE
        if from_markers and getattr(manifest, key)
    ]


def refuse_other_ids(
    events: pd.DataFrame, manifest: Manifest, ids: Mapping[str, str], source: str
) -> None:
    """Refuse a constant or a named column that contradicts the ids of the recording `source`."""
    for name, value in ids.items():
        if name in manifest.constants:
            key, given = f"constants.{name} is", [manifest.constants[name]]
        elif name in manifest.columns and name in events:
            key, given = f"columns.{name} gives", as_text(events[name]).unique().tolist()
        else:
            continue
        if others := [text for text in given if _plain(text) != _plain(value)]:
            raise InputError(
                f"{key} {quoted(others)}, but {source} belongs to the {name} {value!r}. Remove "
                f"{key.split()[0]}, or correct it."
            )


def _replaces_events(manifest: Manifest) -> bool:
    return bool(manifest.trials or manifest.markers.define_trials)


def _plain(text: str) -> str:
    """BIDS labels are often padded: ses-01 is session 1."""
    return text.strip().casefold().lstrip("0")
