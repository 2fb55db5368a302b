"""Fix a study's hypotheses, settings, exclusions, sample size and seed before it is analysed."""

import logging
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, Unpack

from dyadecode import __version__
from dyadecode.analyses.context import Options, open_analysis
from dyadecode.analyses.power.reach import fewest_dyads
from dyadecode.evaluate.inference import ALPHA
from dyadecode.runtime.errors import InputError, suggest
from dyadecode.study.columns import standard_name
from dyadecode.study.plan import HYPOTHESES, PLAN_NAME, Plan, method_of, planned_options, read_plan
from dyadecode.study.study import StudyLike, open_study
from dyadecode.workflow.confirmatory import has_result
from dyadecode.workflow.saved import ANALYSES, output_folder

logger = logging.getLogger(__name__)


def freeze(
    study: StudyLike,
    *,
    hypotheses: Iterable[str] = HYPOTHESES,
    dyads: int | None = None,
    replace: bool = False,
    **options: Unpack[Options],
) -> Plan:
    """Write a hashed plan, against which every later result of the study is marked.

    Parameters
    ----------
    study : path
        A manifest, its folder or a feature table file.
    hypotheses : iterable of str
        The confirmatory tests, from h1, h2 and h3. They are corrected as one family.
    dyads : int | None
        The sample size, for a study that is still being recorded; no data are read. With None, the
        study is complete: its dyads are counted and its files hashed.
    replace : bool
        Supersede an earlier plan. It is kept, and the new one names it and inherits its options.
    **options
        The options of the planned analyses, as for `h1`.
    """
    opened = open_study(study)
    folder, earlier = output_folder(opened), read_plan(opened)
    assert opened.file is not None
    if earlier and not replace:
        raise InputError(
            f"This study's plan was frozen at {earlier.frozen_at}. To supersede it, add --replace; "
            "the report will say so."
        )
    names = _hypotheses(hypotheses)
    if dyads is not None and dyads < 1:
        raise InputError(f"dyads must be at least 1, not {dyads}.")
    with open_analysis(opened, options) as analysis:
        hashes = {}
        if dyads is None:
            _ = analysis.selection  # refuses a `where` or `adjust` that the trials cannot meet
            dyads, hashes = (
                analysis.table.data.trials["dyad"].nunique(),
                analysis.table.input_hashes,
            )
    plan = Plan(
        frozen_at=datetime.now(UTC).isoformat(timespec="seconds"),
        version=__version__,
        study=opened.file.name,
        hypotheses=names,
        dyads=dyads,
        options=_storable(planned_options(opened) | options, analysis.settings),
        settings=analysis.settings | {"split": "dyad"},
        manifest=method_of(opened),
        input_hashes=hashes,
        existing_results=[name for name in ANALYSES if has_result(folder, name)],
        replaces=[*earlier.replaces, earlier.hash] if earlier else [],
    )
    _warn_of_unreachable_tests(plan)
    if earlier:
        earlier.save(folder / f"plan-{earlier.hash[:12]}.json")
    plan.save(folder / PLAN_NAME)
    return plan


def _hypotheses(given: Iterable[str]) -> list[str]:
    names = {name.strip().lower() for name in ([given] if isinstance(given, str) else given)}
    for name in sorted(names - set(HYPOTHESES)):
        raise InputError(f"There is no hypothesis {name!r}. {suggest(name, HYPOTHESES)}")
    if not names:
        raise InputError(f"Name at least one hypothesis, from {', '.join(HYPOTHESES)}.")
    return sorted(names)


def _storable(given: Mapping[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """Keep the options that decide the answer, as JSON holds them. An estimator cannot be kept."""
    kept = {name: value for name, value in settings.items() if name in given}
    if not isinstance(given.get("model"), str):
        kept.pop("model", None)
    if given.get("where"):
        # A condition that was given and is not among the settings was lifted with "*".
        names = map(standard_name, given["where"])
        kept["where"] = {name: settings["where"].get(name, ["*"]) for name in names}
    return kept


def _warn_of_unreachable_tests(plan: Plan) -> None:
    alpha = ALPHA / len(plan.hypotheses)
    for name in plan.hypotheses:
        if plan.dyads < (fewest := fewest_dyads(name, alpha)):
            logger.warning(
                "As one of %d planned tests, %s needs %d dyads to reach p = .05; the plan has %d.",
                *(len(plan.hypotheses), name.upper(), fewest, plan.dyads),
            )
    if "h1" in plan.hypotheses and 1 / (1 + plan.settings["permutations"]) > alpha:
        logger.warning(
            "With %d permutations, H1 cannot reach a corrected p of .05.",
            plan.settings["permutations"],
        )
