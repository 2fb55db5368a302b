"""Find the figures that belong to a result, and write them."""

import base64
import io
import re
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path

from matplotlib.figure import Figure

from dyadecode.evaluate.result import Result
from dyadecode.report.figures import generic
from dyadecode.report.figures.style import fix_layout, styled
from dyadecode.runtime.files import atomic_path

_MODULES = {
    "compare": "compare",
    "confound": "confound",
    "h1": "h1",
    "importance": "importance",
    "power": "power",
    "reproduce": "reproduce",
    "searchlight": "brain",
    "synchrony": "synchrony",
    "timecourse": "timecourse",
}
# Without dates, the same result gives the same file.
_METADATA = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def draw(result: Result) -> dict[str, Figure]:
    """Return a result's figures by name, the main one first. There is always at least one."""
    module = _MODULES.get(re.split(r"[^a-z0-9]", result.analysis)[0])
    with styled():
        figures: dict[str, Figure] = {}
        if module:
            figures = import_module(f"dyadecode.report.figures.{module}").figures(result)
        return figures or generic.figures(result)


def render(figure: Figure, suffix: str) -> bytes:
    """Return the content of a figure's PNG, SVG or PDF file."""
    stream = io.BytesIO()
    with styled():
        figure.savefig(stream, format=suffix, metadata=_METADATA[suffix])
    return stream.getvalue()


def data_uri(content: bytes, media_type: str) -> str:
    """Embed a file in a page."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def file_stems(names: Sequence[str], stem: str) -> list[str]:
    """Name the main figure's file `stem`, and the others after it. Names may be users' text."""
    stems = [safe_name(stem)]
    for number, name in enumerate(names[1:], 2):
        candidate = safe_name(f"{stem}-{name}")
        stems.append(f"{candidate}-{number}" if candidate in stems else candidate)
    return stems[: len(names)]


def safe_name(text: str) -> str:
    """Reduce text to what every file system accepts as a name."""
    return re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-")[:100]


def save(
    figures: Iterable[tuple[str, Figure]],
    folder: Path,
    stem: str,
    suffixes: Sequence[str] = ("png",),
) -> dict[str, Path]:
    """Write each named figure in every format as it comes, and return the first format's paths."""
    paths: dict[str, Path] = {}
    for name, figure in figures:
        own = file_stems([*paths, name], stem)[-1]
        for suffix in suffixes:
            with atomic_path(path := folder / f"{own}.{suffix}") as scratch:
                scratch.write_bytes(render(figure, suffix))
            paths.setdefault(name, path)
            fix_layout(figure)  # the first format's serves the others
    return paths
