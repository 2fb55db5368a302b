"""Find one signal listed as two, which would leak across folds or couple a brain with itself."""

from collections import defaultdict
from collections.abc import Iterable

from dyadecode.eeg.channels import examples, match_pattern
from dyadecode.eeg.recording import Recording
from dyadecode.pipeline.headers import Source


def shared_channels(sources: Iterable[Source], listed: Iterable[Recording]) -> list[str]:
    """Find EEG channels that another person's pattern matches, even one who is not analysed."""
    by_file = defaultdict(list)
    for recording in listed:
        by_file[recording.file, recording.stream].append(recording)
    problems = {}
    for source in sources:
        own, names = source.recording, [source.header.channels[n] for n in source.header.eeg]
        for other in by_file[own.file, own.stream]:
            both = [name for name in names if match_pattern(name, other.channels or "*")]
            if both and other != own:
                problems[frozenset((own, other))] = (
                    f"{own.file}: channels such as {examples(both)} match both person {own.person} "
                    f"({own.channels or '*'}) and person {other.person} ({other.channels or '*'}). "
                    "Give patterns that no channel fits twice. For a cap with plain names, write "
                    "the other's pattern after the word not, as in: not *_2."
                )
    return list(problems.values())


def copies(sources: Iterable[Source]) -> list[str]:
    """Find files that hold the same samples under two names."""
    seen: dict[tuple[object, ...], Recording] = {}
    problems = []
    for source in sources:
        recording, header = source.recording, source.header
        samples = [(recording.file.parent / name).resolve() for name in header.data_files]
        content = [text for path, text in source.hashes.items() if path.resolve() in samples]
        channels = sorted(header.channels[name] for name in header.eeg)
        key = (*(content or [source.hashes[recording.file]]), recording.stream, *channels)
        first = seen.setdefault(key, recording)
        if first.file != recording.file:
            problems.append(
                f"{recording.file} ({recording.name}) is a copy of {first.file} ({first.name}). "
                "Duplicates leak across folds, so list the right file, or exclude one."
            )
    return problems
