"""The manifest that `init` writes for a copy of the archive."""

from pathlib import Path
from typing import Any

from dyadecode.datasets.cardgame.layout import LOGS, PARTICIPANTS, PREPROCESSED, RAW, find_files


def propose(data: Path) -> dict[str, Any] | None:
    """Return the manifest for a folder that holds the archive, packed or not; otherwise None."""
    layout = find_files(data)
    if not (layout.sessions or LOGS in layout.named):
        return None
    raw = layout.offers(RAW) and not layout.offers(PREPROCESSED)
    return manifest(str(data), raw=raw)


def manifest(root: str, *, raw: bool = False) -> dict[str, Any]:
    """Return the content of the dataset's manifest."""
    preprocessed = {"size": 1_453_534_919, "md5": "ca696df2146ba54bd25f28e2ec065c98"}
    return {
        "name": "cardgame",
        "dataset": {
            "name": "cardgame",
            "root": root,
            "source": "https://api.figshare.com/v2/articles/24760827/versions/3",
            "version": "3",
            "licence": "CC BY 4.0",
            "citation": "Chen, Y., Fazli, S. & Wallraven, C. (2024). An EEG Dataset of Neural "
            "Signatures in a Competitive Two-Player Game Encouraging Deceptive Behavior. "
            "Scientific Data 11. doi:10.1038/s41597-024-03234-y",
            "files": [
                {"name": PREPROCESSED, **preprocessed, "needed": not raw},
                {"name": LOGS},
                {"name": PARTICIPANTS},
                {"name": RAW, "needed": raw},
                {"name": "OneDCNN.zip", "needed": False},
                {"name": "readme.txt", "needed": False},
            ],
            "options": {"route": "raw" if raw else "preprocessed"},
        },
        "where": {"condition": "spontaneous"},
        "channels": {"rename": {"POz": "PO4"}, "types": {"EOGv1": "eog"}, "drop": ["Oz"]},
    }
