"""Write the report: one HTML file that needs nothing else."""

import base64
import hashlib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from dyadecode import __version__
from dyadecode.evaluate.result import Result
from dyadecode.report import drawing, sections, wording
from dyadecode.report.charts import Histogram, Scale
from dyadecode.report.contents import Contents
from dyadecode.report.explorer import published_explorer, study_explorer
from dyadecode.report.figures import style
from dyadecode.report.figures.quality import quality_figures
from dyadecode.report.methods import describe_methods
from dyadecode.report.spreadsheets import save_tables
from dyadecode.runtime.files import write_text
from dyadecode.runtime.parallel import map_tasks
from dyadecode.study.plan import HYPOTHESES


@dataclass(frozen=True)
class _Picture:
    caption: str
    stem: str
    uri: str


def write_page(contents: Contents, path: Path) -> Path:
    """Write a study's report, with the folders ``figures`` and ``tables`` beside it."""
    subjects: dict[str, Result | pd.DataFrame] = dict(contents.results)
    if len(contents.quality):
        subjects["quality"] = contents.quality
    saved = map_tasks(
        _save_pictures,
        path.parent / "figures",
        list(subjects.items()),
        description="Drawing",
        processes=True,
        seconds=len(subjects),
    )
    pictures = dict(zip(subjects, saved, strict=True))
    save_tables(contents, path.parent / "tables")
    further = [
        {
            "name": name,
            "title": wording.title(name),
            "result": result,
            "notes": sections.own_notes(result, contents),
            "pictures": pictures[name],
            "table": sections.numbers_table([result]),
        }
        for name, result in contents.results.items()
        if name not in HYPOTHESES
    ]
    return _render(
        "study.html",
        path,
        name=contents.name,
        origin=contents.origin,
        facts=sections.facts(contents),
        answers=sections.answers(contents),
        notes=sections.leading_notes(contents),
        explorer=study_explorer(contents),
        nulls=sections.nulls(contents),
        baselines=sections.baselines(contents),
        further=further,
        quality=pictures.get("quality"),
        exclusions=contents.exclusions(),
        skipped=pd.DataFrame(contents.skipped.items(), columns=["Analysis", "Reason"]),
        plan=contents.plan,
        reruns=sections.reruns(contents),
        standing=sections.standing_table(contents),
        data_states=sections.data_states_table(contents),
        methods=describe_methods(contents),
        summary=sections.numbers_table(contents.hypotheses()),
        settings=sections.settings_table(contents),
    )


def write_published_page(result: Result, path: Path) -> Path:
    """Write the explorer for the card-game study's published per-dyad values."""
    tests = result.tables["paired_tests"]
    return _render(
        "published.html",
        path,
        name="The card-game study, as published",
        facts=[
            "Values from “Can Your Brain Learn a Liar?”",
            "EEG by Chen, Fazli and Wallraven (2024), CC BY 4.0",
        ],
        origin=None,
        result=result,
        explorer=published_explorer(result),
        tables={
            "Recomputed here": sections.numbers_table([result]),
            "Paired tests, as published": sections.as_text(tests),
        },
    )


def _save_pictures(folder: Path, subject: tuple[str, Result | pd.DataFrame]) -> list[_Picture]:
    name, source = subject
    with style.styled():
        figures: dict[str, Figure] = (
            drawing.draw(source) if isinstance(source, Result) else quality_figures(source)
        )
    paths = drawing.save(figures, folder, name, ("svg", "pdf", "png"))
    return [
        _Picture(
            wording.caption(caption),
            path.stem,
            drawing.data_uri(path.read_bytes(), "image/svg+xml"),
        )
        for caption, path in zip(figures, paths[::3], strict=True)
    ]


def _render(template: str, path: Path, **values: Any) -> Path:
    environment = Environment(
        loader=PackageLoader("dyadecode.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(
        number=wording.number,
        p_value=wording.p_value,
        interval=wording.interval,
        statistic=wording.statistic,
    )
    environment.globals.update(scale_around=Scale.around, histogram=Histogram.of)
    css, script = (
        files("dyadecode.report").joinpath("templates", name).read_text(encoding="utf-8")
        for name in ("page.css", "page.js")
    )
    # The browser then runs our own script alone, and can reach no address at all.
    policy = (
        f"default-src 'none'; img-src data:; style-src {_digest(css)}; "
        f"script-src {_digest(script)}; base-uri 'none'; form-action 'none'"
    )
    page = environment.get_template(template).render(
        css=css, script=script, policy=policy, version=__version__, **values
    )
    write_text(path, page)
    return path


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
