"""The results that lie in a study's derivatives folder, and the record of its last run."""

from collections import Counter
from collections.abc import Iterable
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
from dyadecode.workflow.confirmatory import History, load_history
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
    """Return the file of one analysis's latest result."""
    return output_folder(study) / f"{analysis}.json"


def save_record(study: Study, skipped: dict[str, str]) -> None:
    """Keep, for the report, which analyses a run skipped and why."""
    paths = [result_path(study, name) for name in skipped]
    # An earlier run's result is the user's to keep, but not this run's to report.
    superseded = [file_hash(path) for path in paths if path.is_file()]
    record = _Record(skipped=skipped, superseded=superseded)
    write_text(output_folder(study) / _RECORD_NAME, record.model_dump_json(indent=2))


def load_contents(study: Study) -> Contents:
    """Gather the saved results for a report. A confirmatory one leads, whatever ran after it."""
    record = _read_record(output_folder(study) / _RECORD_NAME)
    plan = read_plan(study)
    histories = _histories(study, plan)
    results, reruns = {}, {}
    for name in (*ANALYSES, "power"):
        path = result_path(study, name)
        if path.is_file() and file_hash(path) not in record.superseded:
            results[name] = _against_current_plan(Result.load(path), plan)
        if name in histories and (planned := histories[name].answer):
            if name in results and results[name].plan != planned.plan:
                reruns[name] = results[name]
            results[name] = planned
    if not results:
        raise InputError(
            f"{output_folder(study)} holds no results. Compute them with: dyadecode run STUDY"
        )
    skipped = dict.fromkeys(HYPOTHESES, "It has not been run.") | record.skipped
    damaged = [
        f"{path.relative_to(output_folder(study)).as_posix()} cannot be read, so an earlier result "
        f"of the planned {name.upper()} is missing here. Restore the file."
        for name, history in histories.items()
        for path in history.damaged
    ]
    return Contents(
        study.name,
        results,
        {name: reason for name, reason in skipped.items() if name not in results},
        plan,
        _outdated(results | reruns, study) + _changed_since(results, reruns, study) + damaged,
        truth.description if (truth := read_truth(study.root)) else None,
        reruns,
        {name: states for name, own in histories.items() if len(states := own.states) > 1},
    )


def _histories(study: Study, plan: Plan | None) -> dict[str, History]:
    # Tables in one folder share their derivatives, but a plan's results describe its own alone.
    if plan and study.file and study.file.name == plan.study:
        return {name: load_history(output_folder(study), name, plan) for name in plan.hypotheses}
    return {}


def _read_record(path: Path) -> _Record:
    try:
        return _Record.model_validate_json(path.read_bytes()) if path.is_file() else _Record()
    except ValidationError as error:
        raise InputError(f"{path} cannot be read. Delete it, or repeat dyadecode run.") from error


def _against_current_plan(result: Result, plan: Plan | None) -> Result:
    if plan is None or result.analysis == "power" or (result.plan or {}).get("hash") == plan.hash:
        return result
    return replace(result, plan=standing(plan, ["It was computed before this plan was frozen."]))


def _outdated(results: dict[str, Result], study: Study) -> list[str]:
    """Warn of results that no longer describe the study, or not the same one as the others."""
    # Power describes a design, and may have been estimated from a pilot.
    compared = {name: result for name, result in results.items() if name != "power"}
    warnings = []
    if stale := [name for name, result in compared.items() if not _describes(result, study)]:
        warnings.append(
            f"The study's manifest or tables are not those used by {wording.listed(stale)}. "
            "Repeat dyadecode run."
        )
    hashes = [entry for result in compared.values() for entry in result.input_hashes.items()]
    versions = Counter(name for name, _ in set(hashes))
    if changed := sorted(name for name, count in versions.items() if count > 1):
        warnings.append(
            f"These results used different versions of {wording.listed(changed)}. "
            "Repeat dyadecode run before you compare them."
        )
    return warnings


def _changed_since(results: dict[str, Result], reruns: Iterable[str], study: Study) -> list[str]:
    """Warn of confirmatory results from an earlier state of the study, which no run can renew."""
    if earlier := [name for name in reruns if not _describes(results[name], study)]:
        return [
            "The study's manifest or tables have changed since the confirmatory "
            f"{wording.listed(earlier)} ran. Those results describe the study as it was then."
        ]
    return []


def _describes(result: Result, study: Study) -> bool:
    """Compare the manifest and the tables. Recordings may be large, or archived elsewhere."""
    manifest = study.manifest.model_dump(mode="json")
    if result.settings.get("manifest", manifest) != manifest:
        return False
    # Tables in one folder share their derivatives, so a table must match whatever its name.
    if isinstance(study.table, Path) and study.table.is_file():
        return file_hash(study.table) in result.input_hashes.values()
    return all(
        file_hash(path) == digest
        for name, digest in result.input_hashes.items()
        if name in (manifest["recordings"], manifest["trials"])
        and (path := study.path(name)).is_file()
    )
