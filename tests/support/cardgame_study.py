"""Studies over the card-game replica."""

import yaml

from dyadecode.datasets.cardgame.manifest import manifest


def write_study(folder, archive, *, raw=False, **keys):
    """Write the manifest that `init` would, with further keys, and return its folder."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "data_manifest.yaml").write_text(
        yaml.safe_dump(manifest(str(archive), raw=raw) | keys)
    )
    return folder
