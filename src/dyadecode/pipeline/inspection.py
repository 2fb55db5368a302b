"""What `check` can learn from the recordings' headers."""

import pandas as pd

from dyadecode.pipeline.alignment import NOT_ALIGNED
from dyadecode.pipeline.epochs import cleaning_adapter
from dyadecode.pipeline.extraction import impossible_settings, make_jobs
from dyadecode.pipeline.layout import lay_out
from dyadecode.pipeline.placement import PAST_THE_END, Part
from dyadecode.study.problems import Problems, listing
from dyadecode.study.sources import Sources
from dyadecode.study.study import Study


def inspect_recordings(study: Study, sources: Sources) -> tuple[list[str], list[str]]:
    """Return the errors and warnings about a study's EEG files, without cleaning any."""
    errors = Problems()
    warnings: list[str] = []
    if cleaning_adapter(study):
        return errors, warnings
    with errors.collect():
        layout = lay_out(study, sources, observers=True)
        errors += layout.problems
        warnings += [note for note in layout.notes if note not in sources.notes]
        warnings += [f"{why} Until then, the observer cannot be used." for why in layout.unaligned]
        if layout.sfreq:
            errors += impossible_settings(make_jobs(study, layout))
        for part in [part for part in layout.parts if part.alignment is not NOT_ALIGNED]:
            for reason, message in _unplaced(part, layout.trials):
                is_wrong = reason == PAST_THE_END and part.roles["deceiver"].any()
                (errors if is_wrong else warnings).append(message)
    return list(dict.fromkeys(errors)), warnings


def _unplaced(part: Part, trials: pd.DataFrame) -> list[tuple[str, str]]:
    recording, seconds = part.source.recording, part.source.header.seconds
    messages = []
    for reason in dict.fromkeys(part.reasons[part.reasons != ""]):
        # By label: the sessions of unreadable files are missing from `trials`.
        lost = trials.loc[part.rows[part.reasons == reason], "trial"].tolist()
        length = f", which lasts {seconds:.1f} s" if reason.endswith("the recording") else ""
        message = (
            f"{recording.file.name} ({recording.name}) loses trial{'s' * (len(lost) > 1)} "
            f"{listing(lost)}: {reason}{length}."
        )
        messages.append((reason, message))
    return messages
