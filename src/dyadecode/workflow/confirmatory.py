"""Keep each plan's confirmatory results where no other result can replace them."""

from contextlib import suppress
from pathlib import Path

from dyadecode.evaluate.result import Result
from dyadecode.runtime.errors import InputError
from dyadecode.study.plan import HYPOTHESES, Plan

_FOLDER = "confirmatory"


def save_result(result: Result, folder: Path) -> Path:
    """Save an analysis's latest result in a study's derivatives, and return its path."""
    path = folder / f"{result.analysis}.json"
    if result.analysis in HYPOTHESES and path.is_file():
        # Release 0.1.0 and `Result.save` make no copy. A damaged file must stay replaceable.
        with suppress(InputError):
            _keep(Result.load(path), folder)
    _keep(result, folder)
    result.save(path)
    return path


def load_confirmatory(folder: Path, analysis: str, plan: Plan) -> Result | None:
    """Return an analysis's most recent result that followed this plan, if there is one."""
    for path in (folder / f"{analysis}.json", _kept_path(folder, analysis, plan.hash)):
        if path.is_file() and _plan_followed(result := Result.load(path)) == plan.hash:
            return result
    return None


def has_result(folder: Path, analysis: str) -> bool:
    """Tell whether any result of an analysis is saved, under whichever plan."""
    name = f"{analysis}.json"
    return (folder / name).is_file() or any(folder.glob(f"{_FOLDER}/*/{name}"))


def _keep(result: Result, folder: Path) -> None:
    if plan_hash := _plan_followed(result):
        result.save(_kept_path(folder, result.analysis, plan_hash))


def _plan_followed(result: Result) -> str | None:
    standing = result.plan or {}
    return standing["hash"] if standing.get("status") == "confirmatory" else None


def _kept_path(folder: Path, analysis: str, plan_hash: str) -> Path:
    return folder / _FOLDER / plan_hash[:12] / f"{analysis}.json"
