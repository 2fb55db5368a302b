"""Keep the record of each planned test where no other result can replace it.

The record holds every confirmatory result, and the first result on each state of the data: a look
at half the sample is exploratory, and still bears on the final p.
"""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dyadecode.evaluate.result import Result
from dyadecode.runtime.errors import InputError
from dyadecode.study.plan import HYPOTHESES, Plan, changed_inputs, is_confirmatory

logger = logging.getLogger(__name__)

_FOLDER = "confirmatory"


@dataclass(frozen=True)
class History:
    """One planned test's results in the order that they ran, and the files that cannot be read."""

    results: list[Result]
    damaged: list[Path]

    @property
    def answer(self) -> Result | None:
        """The most recent confirmatory result."""
        return next(filter(is_confirmatory, reversed(self.results)), None)

    @property
    def states(self) -> list[Result]:
        """One result for each state of the data: the latest confirmatory one, or else the first."""
        states: list[Result] = []
        for result in self.results:
            others = [state for state in states if changed_inputs(state, result)]
            if is_confirmatory(result) or len(others) == len(states):
                states = [*others, result]
        return states

    def lacks(self, result: Result) -> bool:
        """Tell whether a result of this test adds to the record."""
        if is_confirmatory(result):
            answer = self.answer
            return answer is None or answer.to_dict(details=True) != result.to_dict(details=True)
        return all(changed_inputs(kept, result) for kept in self.results)


def save_result(result: Result, folder: Path) -> Path:
    """Save an analysis's latest result in a study's derivatives, and return its path."""
    path = folder / f"{result.analysis}.json"
    if result.analysis in HYPOTHESES and path.is_file():
        # Release 0.1.0 and `Result.save` make no copy. A damaged file must stay replaceable.
        with suppress(InputError):
            _keep(Result.load(path), folder)
    if (count := len(_keep(result, folder))) > 1 and is_confirmatory(result):
        logger.warning(
            "The planned %s has been run on %d states of the data. The report lists them all.",
            *(result.analysis.upper(), count),
        )
    result.save(path)
    return path


def load_history(folder: Path, analysis: str, plan: Plan) -> History:
    """Return a test's record under this plan, with a latest result that has no copy yet."""
    history = _read(_kept_files(folder, analysis, plan.hash))
    if (path := folder / f"{analysis}.json").is_file():
        latest = Result.load(path)
        if _planned_by(latest) == plan.hash and history.lacks(latest):
            history.results.append(latest)
    return history


def has_result(folder: Path, analysis: str) -> bool:
    """Tell whether any result of an analysis is saved, under whichever plan."""
    kept = folder.glob(f"{_FOLDER}/*/{analysis}*.json")
    return (folder / f"{analysis}.json").is_file() or any(kept)


def _keep(result: Result, folder: Path) -> list[Result]:
    """Add a planned test's result to its record, and return the record's states."""
    if not (plan_hash := _planned_by(result)):
        return []
    files = _kept_files(folder, result.analysis, plan_hash)
    if (history := _read(files)).lacks(result):
        ending = f"-{max(files, default=0) + 1}{'' if is_confirmatory(result) else '-exploratory'}"
        name = f"{result.analysis}{ending}".removesuffix("-1")
        result.save(folder / _FOLDER / plan_hash[:12] / f"{name}.json")
        history.results.append(result)
    return history.states


def _planned_by(result: Result) -> str | None:
    standing = result.plan or {}
    return standing["hash"] if result.analysis in standing.get("family", ()) else None


def _kept_files(folder: Path, analysis: str, plan_hash: str) -> dict[int, Path]:
    pattern = re.compile(rf"{analysis}(?:-(\d+)(?:-exploratory)?)?\.json")
    paths = (folder / _FOLDER / plan_hash[:12]).glob("*.json")
    return {int(found[1] or 1): path for path in paths if (found := pattern.fullmatch(path.name))}


def _read(files: dict[int, Path]) -> History:
    history = History([], [])
    for _, path in sorted(files.items()):
        try:
            history.results.append(Result.load(path))
        except InputError:
            history.damaged.append(path)
    return history
