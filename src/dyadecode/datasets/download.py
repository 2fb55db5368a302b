"""Download the files that a manifest's dataset lists, verify them and unpack them."""

import logging
import shutil
import stat
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, ValidationError

from dyadecode.runtime.errors import InputError, suggest
from dyadecode.runtime.progress import track
from dyadecode.study.settings import Settings
from dyadecode.study.study import Study, StudyLike, open_study

logger = logging.getLogger(__name__)

_RETRIES = 3
_TIMEOUT_SECONDS = 30
_CHUNK_BYTES = 2**20


def _plain_name(name: str) -> str:
    if not name or PureWindowsPath(name).name != name or name.startswith("."):
        raise ValueError("a file's name must be plain, without folders")
    return name


class WantedFile(Settings):
    """An entry of the manifest's ``dataset.files``. What is known here must agree with the host."""

    name: Annotated[str, AfterValidator(_plain_name)]
    size: int | None = None
    md5: str | None = None
    needed: bool = True


class _ListedFile(BaseModel):
    """An entry of a figshare article's ``files``."""

    name: str
    size: int = Field(ge=0)
    download_url: str
    computed_md5: str | None = None
    supplied_md5: str | None = None


@dataclass(frozen=True)
class Fetched:
    """What `fetch` did about one file. `path` is the file, or the folder that a zip unpacks to."""

    name: str
    path: Path
    size: int | None
    status: Literal["present", "downloaded", "unpacked", "missing"]


def fetch(study: StudyLike, *, files: Sequence[str] = (), dry_run: bool = False) -> list[Fetched]:
    """Download and unpack a study's public data. What is already there is not fetched again.

    Parameters
    ----------
    study : path
        A manifest whose ``dataset`` has a ``source`` (a figshare article's API address) and
        ``files``.
    files : sequence of str
        Files to fetch beside those that the manifest marks as needed.
    dry_run : bool
        Only find the sizes.
    """
    study = open_study(study)
    source, wanted = _wanted(study, files)
    root = study.data_root
    absent = [file for file in wanted if not _is_there(root, file)]
    listed = _look_up(source, absent) if absent else {}
    total = sum(entry.size for entry in listed.values())
    for entry in listed.values():
        logger.info("%s: %s.", entry.name, in_units(entry.size))
    if listed:
        logger.info("%s to download into %s.", in_units(total), root)
    if listed and not dry_run:
        root.mkdir(parents=True, exist_ok=True)
        _require_space(root, total + sum(e.size for e in listed.values() if _is_zip(e.name)))
    return [_obtain(root, file, listed.get(file.name), dry_run) for file in wanted]


def unpack(archive: Path, folder: Path) -> None:
    """Unpack a zip file into a new folder, which appears only when it is complete."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    logger.info("Unpacking %s.", archive.name)
    try:
        with (
            zipfile.ZipFile(archive) as content,
            TemporaryDirectory(prefix=".unpacking-", dir=folder.parent) as scratch,
        ):
            members = content.infolist()
            for member in members:
                _check_member(archive, member)
            _require_space(folder.parent, sum(member.file_size for member in members))
            (unpacked := Path(scratch, "content")).mkdir()
            for member in track(members, total=len(members), description=archive.name):
                content.extract(member, unpacked)
            if folder.is_dir():  # an empty one, which Windows does not rename over
                folder.rmdir()
            unpacked.rename(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            f"{archive} is damaged ({error}). Delete it and fetch it again."
        ) from error
    except NotImplementedError as error:
        raise InputError(
            f"Python cannot unpack {archive} ({error}). Unpack it with another program, into a "
            f"folder named {archive.stem} beside it."
        ) from error


def in_units(size: int) -> str:
    """Spell a number of bytes in decimal units."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.2f} {unit}"
    return f"{size} bytes"


def _wanted(study: Study, extra: Sequence[str]) -> tuple[str, list[WantedFile]]:
    dataset = study.manifest.dataset
    if not (dataset and isinstance(dataset.source, str) and dataset.files):
        raise InputError(
            f"{study.name} names nothing to download: its manifest needs a dataset with a source "
            "and files, like the data_manifest.yaml at the top of the dyadecode folder."
        )
    known = {
        file.name: file for file in (WantedFile.parse(f, "dataset.files") for f in dataset.files)
    }
    for name in extra:
        if name not in known:
            raise InputError(f"The manifest lists no file {name!r}. {suggest(name, known)}")
    return dataset.source, [file for file in known.values() if file.needed or file.name in extra]


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _destination(root: Path, name: str) -> Path:
    return root / (name[:-4] if _is_zip(name) else name)


def _is_there(root: Path, file: WantedFile) -> bool:
    """Downloads and folders get their names only when complete, so a name is proof enough."""
    return _is_unpacked(_destination(root, file.name)) or (root / file.name).is_file()


def _is_unpacked(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def _look_up(source: str, wanted: Sequence[WantedFile]) -> dict[str, _ListedFile]:
    listing = {entry.name: entry for entry in _listing(source)}
    for file in wanted:
        if (entry := listing.get(file.name)) is None:
            raise InputError(f"{source} lists no {file.name!r}. It lists: {', '.join(listing)}.")
        entry.computed_md5 = entry.computed_md5 or entry.supplied_md5 or file.md5
        if not entry.computed_md5:
            raise InputError(f"{source} gives no checksum for {file.name}. Add its md5 to `files`.")
        for what, known, listed in (
            ("size", file.size, entry.size),
            ("MD5", file.md5 and file.md5.lower(), entry.computed_md5.lower()),
        ):
            if known is not None and known != listed:
                raise InputError(
                    f"{file.name} has the {what} {listed} at {source}, but {known} in the "
                    "manifest. That is another version: point dataset.source at the right one."
                )
    return {file.name: listing[file.name] for file in wanted}


def _listing(source: str) -> list[_ListedFile]:
    import requests
    from requests.adapters import HTTPAdapter
    from urllib3 import Retry

    retry = Retry(_RETRIES, backoff_factor=0.5, status_forcelist=(429, 500, 502, 503, 504))
    try:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=retry))
            response = session.get(source, timeout=_TIMEOUT_SECONDS)
            response.raise_for_status()
            return TypeAdapter(list[_ListedFile]).validate_python(response.json()["files"])
    except (requests.JSONDecodeError, ValidationError, KeyError, TypeError) as error:
        raise InputError(
            f"{source} did not answer with a list of files. dataset.source must be the API "
            "address of a figshare article."
        ) from error
    except requests.RequestException as error:
        raise InputError(
            f"{source} cannot be reached ({type(error).__name__}: {error}). Try again later, or "
            "download the files by hand and run: dyadecode init FOLDER --out my-study"
        ) from error


def _obtain(root: Path, file: WantedFile, entry: _ListedFile | None, dry_run: bool) -> Fetched:
    path, destination = root / file.name, _destination(root, file.name)
    size = entry.size if entry else path.stat().st_size if path.exists() else None
    if _is_unpacked(destination) or dry_run:
        return Fetched(file.name, destination, size, "missing" if entry else "present")
    if entry:
        _download(entry, root)
    elif file.md5:
        _verify(path, file.md5)
    if _is_zip(file.name):
        unpack(path, destination)
        return Fetched(file.name, destination, size, "downloaded" if entry else "unpacked")
    return Fetched(file.name, destination, size, "downloaded" if entry else "present")


def _download(entry: _ListedFile, root: Path) -> None:
    import pooch
    import requests

    def stream(url: str, output: str, _: Any) -> None:
        with requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
            response.raise_for_status()
            chunks, total = response.iter_content(_CHUNK_BYTES), -(-entry.size // _CHUNK_BYTES)
            with Path(output).open("wb") as file:
                for chunk in track(chunks, total=total, description=f"{entry.name}, MiB"):
                    file.write(chunk)
                    if file.tell() > entry.size:
                        raise ValueError(f"it is longer than the listed {entry.size:,} bytes")

    pooch.get_logger().setLevel(logging.WARNING)
    with TemporaryDirectory(prefix=".downloading-", dir=root) as scratch:
        store = pooch.Pooch(
            scratch,
            base_url="",
            registry={entry.name: f"md5:{entry.computed_md5}"},
            urls={entry.name: entry.download_url},
            retry_if_failed=_RETRIES,
        )
        try:
            Path(store.fetch(entry.name, downloader=stream)).replace(root / entry.name)
        except (ValueError, requests.RequestException) as error:
            raise InputError(
                f"{entry.name} failed to download {_RETRIES + 1} times, and nothing of it was "
                f"kept. Run fetch again later. The last failure: {error}"
            ) from error


def _verify(path: Path, md5: str) -> None:
    import pooch

    if (found := pooch.file_hash(str(path), alg="md5")) != md5.lower():
        raise InputError(
            f"{path} has the MD5 checksum {found}, but the manifest says {md5}. "
            "Delete it and run fetch again."
        )


def _check_member(archive: Path, member: zipfile.ZipInfo) -> None:
    path = PureWindowsPath(member.filename)  # knows both separators, and drives
    if path.anchor or ".." in path.parts or stat.S_ISLNK(member.external_attr >> 16):
        raise InputError(
            f"{archive} holds {member.filename!r}, which is a link or lies outside the folder "
            "that it unpacks to. Nothing was unpacked: check where the file came from."
        )


def _require_space(folder: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"About {in_units(size)} is needed in {folder}, but {in_units(free)} is free. "
            "Make room, or set dataset.root to a folder on another disk."
        )
