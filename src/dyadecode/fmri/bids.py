"""Find a BIDS run's events, and what fMRIPrep made of its images."""

import re
from pathlib import Path

from dyadecode.fmri.settings import fmri_settings
from dyadecode.runtime.errors import InputError
from dyadecode.study.order import natural_key
from dyadecode.study.problems import quoted
from dyadecode.study.study import Study

DEFAULT_SPACE = "MNI152NLin2009cAsym"
_BOLD = "desc-preproc_bold.nii"


def events_files(root: Path) -> list[Path]:
    """Return the events of every functional run, in the order of their names."""
    patterns = ("sub-*/func/sub-*_events.tsv", "sub-*/ses-*/func/sub-*_events.tsv")
    found = [path for pattern in patterns for path in root.glob(pattern)]
    return sorted(found, key=lambda path: natural_key(path.name))


def entities(path: Path) -> dict[str, str]:
    """Return the keys and values of a BIDS file name."""
    return dict(re.findall(r"([a-z]+)-([^_.]+)", path.name))


def fmriprep_folder(root: Path) -> Path | None:
    """Return the folder of preprocessed runs, if it lies in one of the usual places."""
    for folder in (*sorted(root.glob("derivatives/fmriprep*")), root / "derivatives", root):
        if any(folder.glob(f"sub-*/**/*_{_BOLD}*")):
            return folder
    return None


def preprocessed_files(study: Study, root: Path, events: list[Path]) -> list[dict[str, str]]:
    """Return each run's ``file``, ``confounds`` and ``brain_mask``, or where they belong."""
    settings = fmri_settings(study)
    folder = study.path(settings.fmriprep) if settings.fmriprep else fmriprep_folder(root)
    folder = folder or root / "derivatives" / "fmriprep"
    return [_files_of(folder / path.relative_to(root), settings.space) for path in events]


def _files_of(events: Path, space: str | None) -> dict[str, str]:
    stem = events.name.removesuffix("_events.tsv")
    run = _without_padding(stem)
    candidates = [
        path
        for path in sorted(events.parent.glob(f"*_space-*_{_BOLD}*"))
        if _without_padding(path.name.partition("_space-")[0]) == run
    ]
    spaces = {path.name.partition("_space-")[2].partition("_desc-")[0]: path for path in candidates}
    wanted = [name for name in spaces if f"{name}_".startswith(f"{space or DEFAULT_SPACE}_")]
    if space in spaces:
        wanted = [space]
    elif not wanted and space is None:
        wanted = [name for name in spaces if name.startswith("MNI")]
    if spaces and len(wanted) != 1:
        raise InputError(
            f"{stem} was preprocessed in the spaces {quoted(spaces)}. Name one that all people "
            f"share in the manifest, as in fmri: {{space: {DEFAULT_SPACE}_res-2}}."
        )
    bold = events.with_name(f"{stem}_space-{space or DEFAULT_SPACE}_{_BOLD}.gz")
    bold = spaces[wanted[0]] if wanted else bold
    prefix = f"{bold.name.partition('_space-')[0]}_desc-confounds"
    # fMRIPrep renamed its confounds from regressors to timeseries in version 20.2.
    older = bold.with_name(f"{prefix}_regressors.tsv")
    return {
        "file": str(bold),
        "confounds": str(older if older.exists() else bold.with_name(f"{prefix}_timeseries.tsv")),
        "brain_mask": str(bold.with_name(bold.name.replace(_BOLD, "desc-brain_mask.nii"))),
    }


def _without_padding(stem: str) -> str:
    """Some releases of fMRIPrep write run-01 as run-1."""
    return re.sub(r"_run-0+(?=\d)", "_run-", stem)
