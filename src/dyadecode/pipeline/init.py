"""Write the manifest for a folder of data."""

import os
from pathlib import Path

from dyadecode.datasets.registry import ADAPTERS, adapter
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import write_text
from dyadecode.study.manifest import FORMAT_VERSION, MANIFEST_NAME
from dyadecode.study.manifest_io import dump_manifest


def init(data: str | os.PathLike[str], out: str | os.PathLike[str]) -> Path:
    """Recognise the layout of `data`, write a manifest in `out` and return its path."""
    data, path = Path(data).expanduser().resolve(), Path(out) / MANIFEST_NAME
    for name in ADAPTERS:
        if content := adapter(name).propose(data):
            write_text(path, dump_manifest({"format_version": FORMAT_VERSION, **content}))
            return path
    raise InputError(f"{data} is in no known layout.")
