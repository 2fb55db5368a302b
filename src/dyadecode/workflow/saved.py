"""The results that lie in a study's derivatives folder, and the record of its last run."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from dyadecode.evaluate.result import Result
from dyadecode.report import wording
from dyadecode.report.contents import Contents
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import file_hash, write_text
from dyadecode.study.plan import HYPOTHESES, Plan, read_plan, standing
from dyadecode.study.study import Study
from dyadecode.workflow.planted import read_truth

ANALYSES = (
    *HYPOTHESES,
    "timecourse",
    "importance",
    "synchrony",
    "compare",
    "confound",
    "searchlight",
)
_RECORD_NAME = "run.json"


class _Record(BaseModel):
    format_version: Literal[1] = 1
    skipped: dict[str, str] = {}
    superseded: list[str] = []


def output_folder(study: Study) -> Path:
    """Return where the study's results are saved."""
    if study.derivatives is None:
        raise InputError(
            "A table in memory has no folder for its results. Save it as a Parquet or CSV file, "
            "and name that file."
        )
    return study.derivatives


def result_path(study: Study, analysis: str) -> Path:
    """Return the file of one analysis's result."""
    return output_folder(study) / f"{analysis}.json"


def save_record(study: Study, skipped: dict[str, str]) -> None:
    """Keep, for the report, which analyses a run skipped and why."""
    paths = [result_path(study, name) for name in skipped]
    # An earlier run's result is the user's to keep, but not this run's to report.
    superseded = [file_hash(path) for path in paths if path.is_file()]
    record = _Record(skipped=skipped, superseded=superseded)
    write_text(output_folder(study) / _RECORD_NAME, record.model_dump_json(indent=2))


def load_contents(study: Study) -> Contents:
    """Gather the saved results for a report."""
    record = _read_record(output_folder(study) / _RECORD_NAME)
    plan = read_plan(study)
    results = {}
    for name in (*ANALYSES, "power"):
        path = result_path(study, name)
        if path.is_file() and file_hash(path) not in record.superseded:
            results[name] = _against_current_plan(Result.load(path), plan)
    if not results:
        raise InputError(
            f"{output_folder(study)} holds no results. Compute them with: dyadecode run STUDY"
        )
    skipped = dict.fromkeys(HYPOTHESES, "It has not been run.") | record.skipped
    return Contents(
        study.name,
        results,
        {name: reason for name, reason in skipped.items() if name not in results},
        plan,
        _disagreements(results),
        truth.description if (truth := read_truth(study.root)) else None,
    )


def _read_record(path: Path) -> _Record:
    try:
        return _Record.model_validate_json(path.read_bytes()) if path.is_file() else _Record()
    except ValidationError as error:
        raise InputError(f"{path} cannot be read. Delete it, or repeat dyadecode run.") from error


def _against_current_plan(result: Result, plan: Plan | None) -> Result:
    if plan is None or result.analysis == "power" or (result.plan or {}).get("hash") == plan.hash:
        return result
    return replace(result, plan=standing(plan, ["It was computed before this plan was frozen."]))


def _disagreements(results: dict[str, Result]) -> list[str]:
    """Warn where results that were saved at different times do not describe the same study."""
    warnings = []
    # Power describes a design, and may have been estimated from a pilot.
    compared = [(name, result) for name, result in results.items() if name != "power"]
    (first, reference), *others = compared or results.items()
    changed = [
        name
        for name, result in others
        if any(
            reference.input_hashes.get(key, digest) != digest
            for key, digest in result.input_hashes.items()
        )
        or result.settings.get("manifest") != reference.settings.get("manifest")
    ]
    if changed:
        warnings.append(
            f"The data or the manifest changed between the runs of {first} and of "
            f"{wording.listed(changed)}. Repeat dyadecode run before you compare them."
        )
    return warnings
