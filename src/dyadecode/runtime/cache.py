"""Results kept on disk under the hash of everything that they depend on.

Entries hold JSON, arrays and tables, never pickles: opening a study that came from someone else,
cache and all, runs no code of theirs. A cache is only ever a shortcut. A damaged entry is computed
again, and one that cannot be written is simply not kept.
"""

import hashlib
import json
import logging
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from dyadecode import __version__
from dyadecode.runtime.files import atomic_path, file_hash, write_text

logger = logging.getLogger(__name__)

Value = TypeVar("Value")

_SECONDS_TO_SETTLE = 2  # the coarsest time stamps of file systems in use
_SECONDS_UNTIL_ABANDONED = 3600


def cached(
    folder: Path | None, name: str, key: object, compute: Callable[[], Value], *, keep: int = 3
) -> Value:
    """Return the value stored for `key`, or compute and store it.

    Parameters
    ----------
    folder : Path | None
        Where entries live, such as ``derivatives/dyadecode/cache/features``. None keeps nothing.
    name : str
        What the entry is about, such as one recording.
    key : object
        All that the value depends on: content hashes, settings, arrays. See `digest`.
    compute : callable
        Returns arrays, DataFrames and JSON values, in any nesting of lists and text-keyed dicts.
    keep : int
        How many entries of this name survive, so that trying settings does not fill the disk.
    """
    value = load(folder, name, key)
    if value is None:
        value = compute()
        store(folder, name, key, value, keep=keep)
    return cast(Value, value)


def load(folder: Path | None, name: str, key: object) -> Any:
    """Return the value stored for `key`, or None."""
    if folder is None:
        return None
    try:
        with _entry(folder, name, key).open("rb") as stream, np.load(stream) as parts:
            return json.loads(parts["tree"].tobytes(), object_hook=lambda d: _restore(d, parts))
    except Exception:  # a damaged archive can raise almost anything
        return None


def store(folder: Path | None, name: str, key: object, value: object, *, keep: int = 3) -> None:
    """Store `value` atomically, and remove all but the newest `keep` entries of this name."""
    if folder is None:
        return
    parts: dict[str, Any] = {}
    tree = json.dumps(value, default=lambda part: _set_aside(part, parts))
    path = _entry(folder, name, key)
    try:
        with atomic_path(path) as scratch:
            np.savez(scratch, tree=np.frombuffer(tree.encode(), np.uint8), **parts)
    except OSError as error:
        logger.warning("%s was not cached in %s: %s.", name, folder, error.strerror or error)
    _prune(path.parent, keep)


def digest(key: object) -> str:
    """Hash JSON values, arrays, tables, paths and settings, with this package's version."""
    text = json.dumps([__version__, key], sort_keys=True, default=_describe)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def content_hashes(paths: Iterable[Path], folder: Path | None) -> dict[Path, str]:
    """Return each file's SHA-256, reading only the files that were touched since the last call.

    Hashes are remembered in `folder`. The change time is part of a file's signature, and no
    program can set it back, so an edit that keeps the size and modification time is still seen.
    """
    return {path: _content_hash(path, folder) for path in paths}


def _content_hash(path: Path, folder: Path | None) -> str:
    if folder is None:
        return file_hash(path)
    status = path.stat()
    signature = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino} "
    memo = folder / digest(path)
    with suppress(OSError, ValueError):
        if known := re.fullmatch(signature + "([0-9a-f]{64})", memo.read_text()):
            return known[1]
    # A file written a moment ago could change again within the same tick of the clock.
    settled = time.time() - status.st_ctime > _SECONDS_TO_SETTLE
    content = file_hash(path)
    if settled:
        with suppress(OSError):
            write_text(memo, signature + content)
    return content


def _entry(folder: Path, name: str, key: object) -> Path:
    readable = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:60]
    return folder / f"{readable}-{digest(name)[:8]}" / f"{digest(key)}.npz"


def _prune(folder: Path, keep: int) -> None:
    with suppress(OSError):  # another run may be pruning too
        files = sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime_ns, reverse=True)
        for path in [path for path in files if not path.name.startswith(".")][keep:]:
            path.unlink()
        for path in folder.glob(".*.npz"):  # left by a run that was killed while writing
            if time.time() - path.stat().st_mtime > _SECONDS_UNTIL_ABANDONED:
                path.unlink()


def _describe(part: Any) -> Any:
    if isinstance(part, np.ndarray) and part.dtype != object:
        return [str(part.dtype), part.shape, hashlib.sha256(part.tobytes()).hexdigest()]
    if isinstance(part, np.ndarray | np.generic):
        return part.tolist()
    if isinstance(part, pd.DataFrame):
        return [list(part), pd.util.hash_pandas_object(part, index=False).to_numpy()]
    if isinstance(part, Path):
        return str(part)
    if hasattr(part, "model_dump"):
        return part.model_dump()
    raise TypeError(f"A {type(part).__name__} cannot be part of a cache key.")


def _set_aside(part: Any, parts: dict[str, Any]) -> Any:
    name = f"part{len(parts)}"
    if isinstance(part, np.generic):
        return part.item()
    if isinstance(part, np.ndarray) and part.dtype != object:
        parts[name] = part
        return {"__array__": name}
    if isinstance(part, pd.DataFrame):
        parts[name] = np.frombuffer(part.to_parquet(), np.uint8)
        return {"__table__": name}
    raise TypeError(f"A {type(part).__name__} cannot be cached.")


def _restore(mapping: dict[str, Any], parts: Any) -> Any:
    if "__array__" in mapping:
        return parts[mapping["__array__"]]
    if "__table__" in mapping:
        # Arrow's threads may release their input late. Were it Python's, that would abort an exit.
        copy = pa.BufferOutputStream()
        copy.write(parts[mapping["__table__"]])
        return pd.read_parquet(pa.BufferReader(copy.getvalue()))
    return mapping
