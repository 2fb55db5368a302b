"""A frozen analysis plan, and how a result stands against it."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from dyadecode.evaluate.inference import ALPHA
from dyadecode.evaluate.result import Result
from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import write_text
from dyadecode.study.study import Study

FORMAT_VERSION = 1
PLAN_NAME = "plan.json"
HYPOTHESES = ("h1", "h2", "h3")

# These say what a study is called and where it lies; `where` and `adjust` are among the settings.
_NOT_METHOD = {"format_version", "name", "where", "adjust"}


class Plan(BaseModel):
    """What was promised before the analysis.

    Attributes
    ----------
    study : str
        The name of the manifest or table that the plan is for.
    hypotheses : list of str
        The confirmatory tests, which form one family.
    dyads : int
        The sample size.
    options : dict
        The options given to `freeze`.
    settings, manifest : dict
        What those options came to, and the manifest's processing and exclusions.
    input_hashes : dict of str to str
        The study's tables, if it was complete when the plan was frozen.
    existing_results : list of str
        The analyses that already had a saved result.
    replaces : list of str
        The hashes of earlier plans for this study.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: int = FORMAT_VERSION
    frozen_at: str
    version: str
    study: str
    hypotheses: list[str]
    dyads: int
    options: dict[str, Any]
    settings: dict[str, Any]
    manifest: dict[str, Any]
    input_hashes: dict[str, str]
    existing_results: list[str]
    replaces: list[str]

    @property
    def hash(self) -> str:
        """The SHA-256 of everything in the plan."""
        content = json.dumps(self.model_dump(mode="json"), sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()

    def save(self, path: Path) -> None:
        """Write the plan with its hash."""
        content = {"hash": self.hash, **self.model_dump(mode="json")}
        write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")

    def caveats(self) -> list[str]:
        """Say what weakens the plan's claim to have come first."""
        caveats = []
        if self.existing_results:
            names = ", ".join(self.existing_results)
            caveats.append(f"Results already existed when the plan was frozen: {names}.")
        if count := len(self.replaces):
            caveats.append(f"The plan replaces {count} earlier one{'s' * (count > 1)}.")
        return caveats


def read_plan(study: Study) -> Plan | None:
    """Return the study's plan, if it has one. A plan that was edited is refused."""
    path = study.derivatives and study.derivatives / PLAN_NAME
    if path is None or not path.is_file():
        return None
    remedy = "Restore the original, or delete it and freeze a new plan."
    try:
        content = dict(json.loads(path.read_bytes()))
        stored, newer = content.pop("hash"), content["format_version"] > FORMAT_VERSION
        plan = None if newer else Plan.model_validate(content)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read as a plan. {remedy}") from error
    if plan is None:
        raise InputError(f"{path} was frozen by a newer dyadecode. Update dyadecode.")
    if plan.hash != stored:
        raise InputError(f"{path} was changed after it was frozen: its hash is wrong. {remedy}")
    return plan


def planned_options(study: Study) -> dict[str, Any]:
    """Return the options that were given to `freeze`. They are every analysis's defaults."""
    plan = read_plan(study)
    return dict(plan.options) if plan else {}


def method_of(study: Study) -> dict[str, Any]:
    """Return the keys of the manifest that a plan fixes."""
    return study.manifest.model_dump(mode="json", exclude=_NOT_METHOD)


def mark(result: Result, study: Study) -> Result:
    """Mark a result confirmatory or exploratory. Without a plan, return it unchanged.

    A confirmatory p is multiplied by the number of planned tests (Bonferroni), so it does not
    depend on which of the others have run.
    """
    plan = read_plan(study)
    if plan is None:
        return result
    differences = list(_differences(result, study, plan))
    marked = replace(result, plan=standing(plan, differences))
    if differences:
        return marked
    return _corrected(replace(marked, notes=[*result.notes, *plan.caveats()]), plan)


def standing(plan: Plan, differences: list[str]) -> dict[str, Any]:
    """Return `Result.plan` for a result that differs from the plan in these ways."""
    return {
        "status": "exploratory" if differences else "confirmatory",
        "differences": differences,
        "hash": plan.hash,
        "frozen_at": plan.frozen_at,
        "family": plan.hypotheses,
        "existing_results": plan.existing_results,
    }


def is_confirmatory(result: Result) -> bool:
    """Tell whether a result followed the plan that it was marked against."""
    return (result.plan or {}).get("status") == "confirmatory"


def changed_inputs(one: Result, other: Result) -> list[str]:
    """Name the files by which the data of two results of one analysis differ."""
    ours, theirs = one.input_hashes, other.input_hashes
    # A file that only one of them lists is no sign where another option or release chose the files.
    alike = one.versions.get("dyadecode") == other.versions.get("dyadecode") and all(
        one.settings.get(key) == other.settings.get(key) for key in ("brain", "manifest")
    )
    names = ours.keys() | theirs.keys() if alike else ours.keys() & theirs.keys()
    return sorted(name for name in names if ours.get(name) != theirs.get(name))


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Turn nested settings into dotted keys, such as ``epoch.tmax``."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _differences(result: Result, study: Study, plan: Plan) -> Iterator[str]:
    if result.analysis not in plan.hypotheses:
        yield f"The plan does not name {result.analysis}."
    if study.file is not None and study.file.name != plan.study:
        yield f"The plan is for {plan.study}, not {study.file.name}."
    if (dyads := result.settings.get("n_dyads", plan.dyads)) != plan.dyads:
        yield f"The study has {dyads} dyads; the plan says {plan.dyads}."
    # A setting that an analysis has no use for is no difference.
    applied = {key: value for key, value in result.settings.items() if value is not None}
    used = {key: applied.get(key, value) for key, value in plan.settings.items()}
    for planned, actual in (plan.settings, used), (plan.manifest, method_of(study)):
        planned, actual = flatten(planned), flatten(actual)
        for key in dict.fromkeys([*planned, *actual]):
            before, now = _spell(planned.get(key)), _spell(actual.get(key))
            if before != now:
                yield f"{key} is {now}; the plan says {before}."
    for name, digest in plan.input_hashes.items():
        if result.input_hashes.get(name, digest) != digest:
            yield f"{name} changed after the plan was frozen."


def _spell(value: Any) -> str:
    """Write a setting so that equal ones read the same: names in a list have no order."""
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        value = sorted(value) or None
    return "not set" if value is None else json.dumps(value, ensure_ascii=False, sort_keys=True)


def _corrected(result: Result, plan: Plan) -> Result:
    size = len(plan.hypotheses)
    if result.p is None or size == 1:
        return result
    p = min(1.0, size * result.p)
    family = f"corrected for the {size} planned tests"
    if result.p <= ALPHA < p:
        conclusion = (
            f"{result.analysis.upper()} is not supported once {family} "
            f"(p = {p:.3g}; {result.p:.3g} alone)."
        )
    else:
        conclusion = f"{(result.conclusion or '').removesuffix('.')}; {family}, p = {p:.3g}."
    return replace(result, p=p, p_uncorrected=result.p, conclusion=conclusion)
