"""Run every analysis that a study's design allows, and write its report."""

import json
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dyadecode
from dyadecode.evaluate.result import FORMAT_VERSION, Result
from dyadecode.runtime.errors import DesignError, InputError, suggest
from dyadecode.runtime.parallel import execution
from dyadecode.study.study import StudyLike, open_study
from dyadecode.workflow.confirmatory import save_result
from dyadecode.workflow.maps import save_maps
from dyadecode.workflow.saved import ANALYSES, load_contents, output_folder, save_record

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """What `run` did.

    Attributes
    ----------
    results : dict of str to Result
        By analysis.
    skipped : dict of str to str
        Why each of the other analyses did not run.
    report : Path
        The HTML page.
    """

    results: dict[str, Result]
    skipped: dict[str, str]
    report: Path

    def to_json(self) -> str:
        """Return the results, the skipped analyses and the report's path as JSON."""
        results = {name: result.to_dict() for name, result in self.results.items()}
        content = {"results": results, "skipped": self.skipped, "report": str(self.report)}
        return json.dumps({"format_version": FORMAT_VERSION, **content}, indent=2)


def run(study: StudyLike, *, skip: Iterable[str] = (), **options: Any) -> Run:
    """Run every analysis that the design allows, save each result, and write the report.

    Parameters
    ----------
    study : path
        A manifest, its folder or a feature table file.
    skip : iterable of str
        Analyses to leave out.
    **options
        The options that all analyses share, as for `h1`.
    """
    opened = open_study(study)
    folder = output_folder(opened)
    skipped = dict.fromkeys(_known_analyses(skip), "It was left out on request.")
    results: dict[str, Result] = {}
    with execution(jobs=options.pop("jobs", None), scheduler=options.pop("scheduler", None)):
        for name in (name for name in ANALYSES if name not in skipped):
            try:
                results[name] = getattr(dyadecode, name)(opened, **options)
            except InputError as refusal:
                # Once one analysis has run, the study is sound: a partner's file or an option
                # that only this one stumbles on should not cost the whole report.
                if not results and not isinstance(refusal, DesignError):
                    raise
                skipped[name] = str(refusal)
                continue
            save_result(results[name], folder)
            if name == "searchlight":
                save_maps(results[name], opened)
            logger.info("Finished %s.", name)
        if not results:
            reasons = "\n".join(f"{name}: {reason}" for name, reason in skipped.items())
            raise DesignError(f"No analysis could run.\n{reasons}")
        save_record(opened, skipped)
        return Run(results, skipped, write_report(opened))


def write_report(study: StudyLike) -> Path:
    """Build the report from a study's saved results, without refitting, and return its path.

    Figures (PNG, SVG and PDF) and tables (CSV) are written to folders beside it.
    """
    from dyadecode.report.page import write_page

    opened = open_study(study)
    return write_page(load_contents(opened), output_folder(opened) / "report.html")


def _known_analyses(names: Iterable[str]) -> list[str]:
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if name not in ANALYSES:
            raise InputError(f"There is no analysis {name!r} to skip. {suggest(name, ANALYSES)}")
    return names
