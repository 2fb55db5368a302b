"""The card-game study, refitted by its published protocol."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any, Unpack

import pandas as pd

from dyadecode.analyses.context import Analysis, open_analysis
from dyadecode.analyses.options import Options
from dyadecode.analyses.reproduce import comparison
from dyadecode.analyses.reproduce.contrasts import paired_deltas
from dyadecode.analyses.reproduce.defaults import DEFAULT_TESTS, default_tests
from dyadecode.analyses.reproduce.gate import power_gate
from dyadecode.analyses.reproduce.observer import observer_nulls
from dyadecode.analyses.reproduce.paired import paired_parts, paired_tests
from dyadecode.analyses.reproduce.population import population_experiment
from dyadecode.analyses.reproduce.published import identity_parts
from dyadecode.analyses.reproduce.relationship import Experiments
from dyadecode.analyses.reproduce.rows import Game
from dyadecode.analyses.reproduce.tuning import GRIDS, PRIMARY
from dyadecode.datasets.cardgame.published import STUDY_CREDIT, published_table
from dyadecode.datasets.cardgame.sources import logged_trials
from dyadecode.evaluate.result import Exclusion, Result
from dyadecode.runtime.errors import DesignError, InputError, require_extra, suggest
from dyadecode.study.signal_settings import PUBLISHED
from dyadecode.study.study import Study, open_study

logger = logging.getLogger(__name__)

EXPERIMENTS = range(1, 8)

_FAMILIES = {"logistic": PRIMARY} | {name.replace("_", "-"): name for name in GRIDS}
_SLOW_FAMILIES = (
    "On the whole archive, the other model families of experiments 1 and 2 can take hours. "
    "--model logistic leaves them out, and an interrupted run resumes."
)
_PROTOCOL_NOTE = (
    "The published protocol pools instructed and spontaneous trials, and its pooled test cannot "
    "tell decoding lies from recognising people. The default tests use the same features, on the "
    "trials that the manifest's `where` selects."
)


@dataclass
class _Findings:
    parts: dict[str, Result] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    excluded: list[Exclusion] = field(default_factory=list)


def reproduce_cardgame(
    study: Study, experiments: Sequence[int], **options: Unpack[Options]
) -> Result:
    """Run the chosen experiments, and the default tests of the same questions."""
    for name in ("brain", "where", "adjust"):
        if options.get(name):
            raise InputError(f"The published protocol is fixed, so reproduce takes no --{name}.")
    families, excluded = _families(options.pop("model", None), experiments)
    study = open_study(study, features=[PUBLISHED])
    all_trials: Options = {"where": dict.fromkeys(study.manifest.where, "*")}
    roles = _roles(experiments)
    with open_analysis(open_study(study, adjust=[]), options | all_trials, roles=roles) as analysis:
        game = Game.arrange(analysis.table.data, logged_trials(study))
        if families != [PRIMARY] and min(experiments) <= 2:
            logger.warning(_SLOW_FAMILIES)
        found = _Findings(excluded=excluded)
        _run_all(Experiments(game), experiments, families, analysis, found)
        # The workers and any cluster are inherited from this block.
        same: Options = {"permutations": analysis.permutations, "seed": analysis.seed}
        defaults, refused = default_tests(study, found.parts, same)
        found.excluded += refused
        result = _assemble(game, found, defaults)
        return analysis.finish(result, experiments=list(experiments), model=families)


def _families(model: Any, experiments: Sequence[int]) -> tuple[list[str], list[Exclusion]]:
    if model is None:
        if find_spec("xgboost") or min(experiments) > 2:
            return list(GRIDS), []
        absent = Exclusion(what="XGBoost", reason="the extra dyadecode[xgboost] is not installed")
        return [name for name in GRIDS if name != "xgboost"], [absent]
    chosen = {PRIMARY}
    for name in model if isinstance(model, list | tuple) else str(model).split(","):
        name = str(name).strip().lower().replace("_", "-")
        if name not in _FAMILIES:
            raise InputError(f"The study has no model {name!r}. {suggest(name, _FAMILIES)}")
        chosen.add(_FAMILIES[name])
    if "xgboost" in chosen:
        require_extra("xgboost", "--model xgboost", "xgboost")
    return [name for name in GRIDS if name in chosen], []


def _roles(experiments: Sequence[int]) -> list[str]:
    needed_by = {"deceiver": EXPERIMENTS, "observer": (1, 2, 6, 7), "interbrain": (7,)}
    return [role for role, numbers in needed_by.items() if set(numbers) & set(experiments)]


def _run_all(
    fitter: Experiments,
    experiments: Sequence[int],
    families: Sequence[str],
    analysis: Analysis,
    found: _Findings,
) -> None:
    refusals = []
    for number in experiments:
        try:
            own = _run(fitter, number, families, analysis.permutations, analysis.seed)
        except DesignError as error:
            refusals.append(Exclusion(what=f"experiment {number}", reason=str(error)))
            continue
        for name, part in own.parts.items():
            link = {"default_test": DEFAULT_TESTS[name]} if name in DEFAULT_TESTS else {}
            settings = part.settings | {"experiment": number} | link
            found.parts[name] = replace(comparison.judged(part), settings=settings)
        for name, table in own.tables.items():
            found.tables[name] = pd.concat([found.tables.get(name), table], ignore_index=True)
        found.excluded += own.excluded
    if not found.parts:
        reasons = "; ".join(f"{entry['what']}: {entry['reason']}" for entry in refusals)
        raise DesignError(f"This copy of the archive is too small ({reasons}).")
    found.excluded += refusals


def _run(
    fitter: Experiments, number: int, families: Sequence[str], permutations: int, seed: int
) -> _Findings:
    found, third_p = _Findings(), None
    match number:
        case 1 | 2:
            parts, excluded = population_experiment(
                fitter.game, number, families, permutations, seed
            )
            return _Findings(parts, excluded=excluded)
        case 3:
            found.tables["exp3_players"] = fitter.personalised()
        case 4:
            found.tables["exp4_dyads"] = fitter.dyad_specific()
        case 5:
            found.tables["exp5_curves"] = fitter.history()
            found.tables["exp5_thirds"] = fitter.by_thirds("deceiver_eeg")
        case 6:
            found.tables["exp6_thirds"] = fitter.by_thirds("observer_eeg")
            scores = fitter.pool_scores("observer_eeg")
            together, by_third = observer_nulls(fitter.game, scores, permutations, seed)
            found.parts[together.analysis], found.tables["exp6_third_nulls"] = together, by_third
            third_p = by_third["p"].dropna().tolist() if permutations else None
        case 7:
            found.tables["exp7_dyads"] = fitter.input_sets()
    deltas = paired_deltas(found.tables)
    tests = paired_tests(deltas, third_p)
    found.parts |= comparison.average_parts(found.tables) | paired_parts(tests, deltas)
    found.tables["paired_tests"] = tests
    return found


def _assemble(game: Game, found: _Findings, defaults: dict[str, Result]) -> Result:
    table, gate = comparison.comparison_table(found.parts, defaults), power_gate(game)
    identity = identity_parts(game.data.trials)
    n_rows, n_published = (
        len(game.data.labels),
        published_table("session_counts")["study_rows"].sum(),
    )
    notes = [_PROTOCOL_NOTE, STUDY_CREDIT]
    if failed := gate["design"][~gate["passed"]].tolist():
        notes.insert(1, f"Test sets too small for the study's power gate: {'; '.join(failed)}.")
    if n_rows != n_published:
        notes.insert(
            0,
            f"This copy gives {n_rows:,} rows and the study had {n_published:,}, so the numbers "
            "are not expected to agree.",
        )
    parts = found.parts.values()
    headline = next((part for part in parts if "default_test" in part.settings), next(iter(parts)))
    return replace(
        headline,
        analysis="reproduce",
        n_trials=n_rows,
        conclusion=_conclusion(table, headline, defaults),
        notes=notes,
        excluded=found.excluded,
        parts=found.parts
        | identity
        | {"default_tests": Result(analysis="default_tests", parts=defaults)},
        tables={"comparison": table, "power_gate": gate} | found.tables,
        settings={"headline": headline.analysis, "n_dyads": game.data.trials["dyad"].nunique()},
    )


def _conclusion(table: pd.DataFrame, headline: Result, defaults: dict[str, Result]) -> str:
    def measured(value: float | None, p: float | None) -> str:
        return f"{value:.3f}" + ("" if p is None else f" (p = {p:.3g})")

    assert headline.published is not None
    sentence = (
        f"{table['within_tolerance'].sum()} of {len(table)} numbers are within "
        f"{comparison.TOLERANCE} of the published ones; {headline.analysis} is "
        f"{measured(headline.value, headline.p)} against the published "
        f"{measured(headline.published['value'], headline.published.get('p'))}"
    )
    name = headline.settings.get("default_test")
    if name in defaults and defaults[name].value is not None:
        sentence += f", and the default test, {name}, gives "
        sentence += measured(defaults[name].value, defaults[name].p)
    return f"{sentence}."
