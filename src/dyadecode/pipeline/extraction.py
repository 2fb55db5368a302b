"""Run every recording's job, after checking that all of them can run."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from dyadecode.evaluate.data import Matrix
from dyadecode.evaluate.result import Exclusion
from dyadecode.pipeline.cleaning import Job, Measured
from dyadecode.pipeline.layout import Layout
from dyadecode.pipeline.placement import Part
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.memory import require_memory
from dyadecode.runtime.parallel import map_tasks
from dyadecode.study.problems import Problems, listing
from dyadecode.study.study import Study

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Extraction:
    """A study's recordings with their features.

    Attributes
    ----------
    recordings : list of (Part, Job, Measured)
        Values that the cache holds stay there, and `values_of` fetches them.
    channels : dict of str to list of str
        For each role, the channels that are usable in every recording.
    """

    layout: Layout
    recordings: list[tuple[Part, Job, Measured]]
    channels: dict[str, list[str]]
    excluded: list[Exclusion]


def make_jobs(study: Study, layout: Layout) -> list[Job]:
    """Return the job of each of the layout's parts."""
    return [
        Job(study, part.source, layout.channels_of(part), layout.sfreq, layout.epoch, part.zeros)
        for part in layout.parts
    ]


def impossible_settings(jobs: Sequence[Job]) -> Problems:
    """Find the explicit settings that cannot apply, and the work that would not fit in memory."""
    from dyadecode.eeg.features import plan_features
    from dyadecode.eeg.preprocessing import plan

    problems = Problems()
    # One recording speaks for all that are like it.
    for job in {(j.source.header.sfreq, *j.channels): j for j in reversed(jobs)}.values():
        with problems.collect(), job.named_errors():
            plan(job.preprocess, job.source.header.sfreq, job.channels)
    with problems.collect():
        largest = max(jobs, key=lambda job: job.n_bytes)
        require_memory(
            largest.n_bytes,
            f"Cleaning {largest.source.recording.file.name} ({largest.name})",
            "Shorten `epoch`, choose fewer channels in channels.use, or split the file into runs.",
        )
        manifest = largest.study.manifest
        windows = manifest.windows.model_dump()
        planned = plan_features(
            largest.n_times, largest.sfreq, features=manifest.features, **windows
        )
        series = sum(len(job.zeros) * len(job.channels) for job in jobs)
        require_memory(
            4.0 * series * len(planned.features) * len(planned.starts),
            f"The feature table, with {len(planned.starts):,} windows a trial,",
            "Lower windows.overlap, shorten `epoch`, or list fewer features.",
        )
    return problems


def extract(study: Study, layout: Layout) -> Extraction:
    """Return every recording's features, computing those that are not in the cache."""
    layout.require_sound()
    jobs = make_jobs(study, layout)
    found = {job: measured for job in jobs if (measured := _in_cache(job))}
    if pending := [job for job in jobs if job not in found]:
        impossible_settings(jobs).raise_any()
        for message in layout.messages:
            logger.info(message)
        outcomes = map_tasks(
            _measure,
            None,
            pending,
            description="Cleaning recordings",
            processes=True,
            seconds=sum(job.seconds for job in pending),
            task_bytes=max(job.n_bytes for job in pending),
        )
        found.update(zip(pending, outcomes, strict=True))
        log_records([(job, found[job]["record"]["messages"]) for job in pending])
    recordings = [(part, job, found[job]) for part, job in zip(layout.parts, jobs, strict=True)]
    return Extraction(layout, recordings, *_usable_channels(layout, recordings))


def values_of(job: Job, measured: Measured) -> Matrix:
    """Return the values of one of an extraction's recordings."""
    is_whole = len(measured["values"]) == measured["kept"].sum()
    return (measured if is_whole else job.measured())["values"]


def log_records(records: Sequence[tuple[Job, list[str]]]) -> None:
    """Log what workers did, which their own processes cannot. What holds for all is said once."""
    messages = [[*job.source.header.notes, *own] for job, own in records]
    common = [text for text in messages[0] if all(text in each for each in messages)]
    common = common if len(records) > 1 else []
    for text in common:
        logger.info("All %d recordings: %s", len(records), text)
    for (job, _), own in zip(records, messages, strict=True):
        if rest := [text.rstrip(".") for text in own if text not in common]:
            logger.info("%s: %s", job.name, "; ".join(rest))


def _measure(_: None, job: Job) -> Measured:
    measured = job.measured()
    return _in_cache(job) or measured


def _in_cache(job: Job) -> Measured | None:
    """Return the cached entry with no trial's values: all recordings' would be a second table."""
    if measured := job.measured_before():
        measured["values"] = measured["values"][:0].copy()
    return measured


def _usable_channels(
    layout: Layout, recordings: list[tuple[Part, Job, Measured]]
) -> tuple[dict[str, list[str]], list[Exclusion]]:
    """Leave out, for everyone, each channel that is bad and beyond repair for someone."""
    channels = {}
    lost: dict[tuple[str, str], str] = {}
    for role, names in layout.channels.items():
        for part, job, measured in recordings:
            if part.roles[role].any():
                lost |= {(role, n): job.name for n in names if n not in measured["channels"]}
        channels[role] = [name for name in names if (role, name) not in lost]
        if len(channels[role]) < len(names) / 2:
            raise InputError(
                f"{len(names) - len(channels[role])} of {len(names)} channels are bad in some "
                f"recording ({listing(dict.fromkeys(lost.values()), 3)}), and cannot be "
                "interpolated without positions. Give a montage, or exclude those recordings."
            )
    reasons = {name: f"bad in {who}, and not repairable" for (_, name), who in lost.items()}
    return channels, [Exclusion(what=f"channel {n}", reason=why) for n, why in reasons.items()]
