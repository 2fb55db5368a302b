"""The manifest's ``fmri`` section."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from dyadecode.study.settings import Settings
from dyadecode.study.study import Study

LONGEST_TR = 30.0


class FmriSettings(Settings):
    """How runs are found and modelled. docs/fmri.md describes each key."""

    tr: Annotated[float, Field(gt=0, le=LONGEST_TR)] | None = None
    slice_time_ref: Annotated[float, Field(ge=0, le=1)] | None = None
    smoothing: Annotated[float, Field(ge=0, le=50)] = 0.0
    fmriprep: Path | None = None
    space: str | None = None
    atlas: Path | None = None


def fmri_settings(study: Study) -> FmriSettings:
    """Return a study's validated settings."""
    return FmriSettings.parse(study.manifest.fmri, "The manifest's fmri section")
