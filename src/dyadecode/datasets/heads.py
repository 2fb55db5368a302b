"""Tell whether one file holds two people."""

from pathlib import Path


def find_heads(file: Path) -> dict[str, str]:
    """Return each person's pattern of channels, by a name taken from it. Empty for one head."""
    from dyadecode.eeg.channels import propose_heads
    from dyadecode.eeg.reading import peek_channels

    patterns = propose_heads(peek_channels(file)) or ()
    names = [pattern.strip("*_-.: ") for pattern in patterns]
    if not all(name.isalnum() for name in names):
        names = ["A", "B"]
    return dict(zip(names, patterns, strict=True))
