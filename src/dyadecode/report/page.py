"""Write the report: one HTML file that needs nothing else."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from dyadecode import __version__
from dyadecode.evaluate.result import Result
from dyadecode.report import sections, wording
from dyadecode.report.charts import Histogram, Scale
from dyadecode.report.contents import Contents
from dyadecode.report.explorer import published_explorer, study_explorer
from dyadecode.report.methods import describe_methods
from dyadecode.report.pictures import save_pictures
from dyadecode.report.spreadsheets import save_tables
from dyadecode.runtime.files import write_text
from dyadecode.study.plan import HYPOTHESES


def write_page(contents: Contents, path: Path) -> Path:
    """Write a study's report, with the folders ``figures`` and ``tables`` beside it."""
    subjects: dict[str, Result | pd.DataFrame] = dict(contents.results)
    if len(contents.quality):
        subjects["quality"] = contents.quality
    pictures = save_pictures(subjects, path.parent)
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
