"""Write the manifest for a folder of data."""

import logging
import os
import textwrap
from pathlib import Path
from typing import Any

from dyadecode.datasets.draft import Draft
from dyadecode.datasets.registry import ADAPTERS, adapter
from dyadecode.pipeline.sources import survey_sources
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import write_text
from dyadecode.study.manifest import FORMAT_VERSION, MANIFEST_NAME, Manifest
from dyadecode.study.manifest_io import dump_manifest
from dyadecode.study.problems import Problems, listing
from dyadecode.study.study import Study

logger = logging.getLogger(__name__)

_OFTEN_CHANGED = ("synchronized", "epoch", "preprocess", "windows", "features", "where", "adjust")


def init(data: str | os.PathLike[str], out: str | os.PathLike[str], *, force: bool = False) -> Path:
    """Recognise a folder's layout and write its manifest, or else a template.

    Parameters
    ----------
    data : path
        The folder of recordings, or a feature table. It is only read.
    out : path
        The study's folder.
    force : bool
        Replace files in `out` that differ from what would be written.

    Returns
    -------
    Path
        The manifest. What is left to do stands at its top, and is logged.
    """
    draft = write_draft(data, out, force=force)
    for line in draft.to_do:
        logger.warning(line)
    return Path(out) / MANIFEST_NAME


def write_draft(data: str | os.PathLike[str], out: str | os.PathLike[str], *, force: bool) -> Draft:
    """Do what `init` does, and return what was proposed."""
    source, folder = (Path(path).expanduser().resolve() for path in (data, out))
    if not source.exists():
        raise InputError(f"{data} does not exist. Name the folder that holds the recordings.")
    if folder.is_file():
        raise InputError(f"{out} is a file. Name a folder for the study.")
    draft = _known_layout(source, folder) or _template(source, folder)
    texts = {MANIFEST_NAME: _manifest_text(draft, folder)} | {
        name: table.map(_portable, folder=folder).to_csv(index=False, lineterminator="\n")
        for name, table in draft.tables.items()
    }
    changed = [
        name
        for name, text in texts.items()
        if (folder / name).exists()
        and (folder / name).read_bytes().splitlines() != text.encode().splitlines()
    ]
    if changed and not force:
        raise InputError(
            f"{out} already holds {listing(changed)}, perhaps with your changes. Choose another "
            "folder, or add --force to replace what is there."
        )
    for name, text in texts.items():
        write_text(folder / name, text)
    return draft


def _known_layout(data: Path, out: Path) -> Draft | None:
    proposals = (adapter(name).propose(data) for name in ADAPTERS if data.is_dir())
    if (content := next(filter(None, proposals), None)) is None:
        return None
    for key in {"dataset", "bids"} & set(content):
        content[key]["root"] = Path(content[key]["root"])
    draft = Draft(content)
    if "bids" in content:  # the pairing is a guess, so show what it comes to
        problems = Problems()
        if sources := survey_sources(Study("", Manifest.parse(content), out), problems):
            draft.recordings = sources.recordings
        draft.to_do += dict.fromkeys(problems)
    return draft


def _template(data: Path, out: Path) -> Draft:
    from dyadecode.datasets.folder import draft_template

    if data != out and (data / MANIFEST_NAME).is_file():
        raise InputError(
            f"{data} is a study already, and needs no init. Give it to dyadecode check."
        )
    return draft_template(data, out)


def _manifest_text(draft: Draft, folder: Path) -> str:
    content = {"format_version": FORMAT_VERSION, **_portable(draft.content, folder)}
    to_do = [
        textwrap.fill(f"{number}. {line}", 98, subsequent_indent="   ")
        for number, line in enumerate(draft.to_do, 1)
    ]
    parts = [_comment("\n".join(["To do:", *to_do]))] if to_do else []
    parts.append(dump_manifest(content))
    if content.get("modality", "eeg") == "eeg" and "table" not in content:
        defaults = Manifest().model_dump(mode="json")
        unset = {key: defaults[key] for key in _OFTEN_CHANGED if key not in content}
        heading = "The defaults. Remove a # to change one; docs/manifest.md lists every key.\n"
        parts.append(_comment(heading + dump_manifest(unset)))
    return "\n".join(parts)


def _comment(text: str) -> str:
    """Names of files may hold anything, and YAML refuses control characters even in comments."""
    lines = ("".join(c if c.isprintable() else "?" for c in line) for line in text.splitlines())
    return "".join(f"# {line}\n" for line in lines)


def _portable(value: Any, folder: Path) -> Any:
    """Spell the paths inside the study's folder relative to it, so that the folder can move."""
    if isinstance(value, dict):
        return {key: _portable(item, folder) for key, item in value.items()}
    if not isinstance(value, Path):
        return value
    if not value.is_relative_to(folder):
        return value.as_posix()
    # A leading = would be a formula in a spreadsheet, and a leading ~ the home folder.
    text = value.relative_to(folder).as_posix()
    return text if text[0].isalnum() or text == "." else f"./{text}"
