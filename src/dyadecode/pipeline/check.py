"""What can be learnt of a study from its tables and its files' headers, before any slow work."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from dyadecode.evaluate.data import Data
from dyadecode.evaluate.result import Exclusion
from dyadecode.pipeline.alignment import NOT_ALIGNED
from dyadecode.pipeline.epochs import cleaning_adapter
from dyadecode.pipeline.extraction import impossible_settings, make_jobs
from dyadecode.pipeline.headers import list_recordings, open_recordings
from dyadecode.pipeline.layout import Layout, lay_out
from dyadecode.pipeline.onset_checks import onset_notes
from dyadecode.pipeline.placement import PAST_THE_END, Part
from dyadecode.pipeline.sources import load_user_table, survey_sources
from dyadecode.study.columns import describe_columns
from dyadecode.study.problems import Problems, listing
from dyadecode.study.sources import Sources
from dyadecode.study.study import Study


@dataclass(eq=False)
class Survey:
    """What was found. Whatever is sound is examined, even where something else is not.

    Attributes
    ----------
    data : Data | None
        The trials. Features that are yet to be computed are one column of zeros.
    """

    errors: Problems = field(default_factory=Problems)
    warnings: list[str] = field(default_factory=list)
    excluded: list[Exclusion] = field(default_factory=list)
    alignments: list[str] = field(default_factory=list)
    data: Data | None = None


def survey(study: Study) -> Survey:
    """Examine a study's feature table, or else its tables and its recordings' headers."""
    found = Survey()
    with found.errors.collect():
        if study.table is not None:
            table = load_user_table(study)
            found.data, found.excluded, found.warnings = table.data, table.excluded, table.notes
        elif sources := survey_sources(study, found.errors, salvage=True):
            _survey_recordings(study, sources, found)
    return found


def _survey_recordings(study: Study, sources: Sources, found: Survey) -> None:
    _note_trials(sources, found)
    if study.manifest.modality == "fmri":
        from dyadecode.fmri.table import check_runs

        if sources.trials is not None or not found.errors:
            found.errors += check_runs(study, sources)
        return
    if cleaning_adapter(study):
        return
    # Every file, since a layout opens only those that sound trials refer to.
    opened, unreadable = open_recordings(study, list_recordings(sources.recordings))
    found.errors += unreadable
    if sources.trials is None and found.errors and not study.manifest.markers.define_trials:
        return
    layout = lay_out(study, sources, observers=True)
    found.errors += layout.problems
    if layout.parts:
        _note_trials(layout, found)
        _note_placement(study, layout, found)
    if sources.trials is not None:
        found.warnings += onset_notes(sources, opened, study.manifest.markers)


def _note_trials(listed: Sources | Layout, found: Survey) -> None:
    found.excluded, found.warnings = listed.excluded, list(listed.notes)
    if (trials := listed.trials) is not None:
        zeros = np.zeros((len(trials), 1), np.float32)
        found.data = Data(trials.reset_index(drop=True), zeros, describe_columns(["x_zero"]))


def _note_placement(study: Study, layout: Layout, found: Survey) -> None:
    found.alignments = layout.messages
    found.warnings += [
        f"{why} Until then, the observer cannot be used." for why in layout.unaligned
    ]
    if layout.sfreq:
        found.errors += impossible_settings(make_jobs(study, layout))
    for part in (part for part in layout.parts if part.alignment is not NOT_ALIGNED):
        for reason in dict.fromkeys(part.reasons[part.reasons != ""]):
            is_wrong = reason == PAST_THE_END and part.roles["deceiver"].any()
            (found.errors if is_wrong else found.warnings).append(
                _loss(part, reason, layout.trials)
            )


def _loss(part: Part, reason: str, trials: pd.DataFrame) -> str:
    recording, seconds = part.source.recording, part.source.header.seconds
    numbers = trials.loc[part.rows[part.reasons == reason], "trial"]
    length = f", which lasts {seconds:.1f} s" if reason.endswith("the recording") else ""
    return (
        f"{recording.file.name} ({recording.name}) loses trial{'s' * (len(numbers) > 1)} "
        f"{listing(numbers)}: {reason}{length}."
    )
