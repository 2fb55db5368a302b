"""How likely is a test to find a given effect, and how large must a study be?"""

from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
import pandas as pd

from dyadecode import __version__
from dyadecode.analyses.context import Analysis, Options, open_analysis
from dyadecode.analyses.power.curve import Curve, interval
from dyadecode.analyses.power.reach import fewest_dyads
from dyadecode.analyses.power.sampling import Test, sample
from dyadecode.analyses.power.studies import Imagined, Planted, Source
from dyadecode.evaluate.data import Values
from dyadecode.evaluate.inference import ALPHA
from dyadecode.evaluate.result import Result
from dyadecode.runtime.errors import DesignError, InputError, suggest
from dyadecode.study.plan import HYPOTHESES
from dyadecode.study.study import StudyLike

WANTED_POWER = 0.8
MOST_DYADS = 1000
_LIMITS = {"dyads": (2, MOST_DYADS), "trials": (40, 10_000), "simulations": (40, 100_000)}
# Extrapolating from short sessions flatters long ones, so the length asked for is simulated.
_MOST_TRIALS_SIMULATED = 500
_DYADS_ABOVE_THE_FEWEST = (0, 2, 6, 14)
_TABULATED_DYADS = (6, 8, 12, 16, 24, 32, 48, 64, 96)


@dataclass(frozen=True)
class _Question:
    hypothesis: str
    effect: float
    alpha: float

    @property
    def fewest(self) -> int:
        return fewest_dyads(self.hypothesis, self.alpha)

    @property
    def chance(self) -> float:
        return 0.5 * (self.hypothesis == "h1")

    def word(self, effect: float) -> str:
        return f"{'an AUROC' if self.chance else 'a gain'} of {self.chance + effect:.3f}"


def power(
    study: StudyLike | None = None,
    *,
    hypothesis: str | None = None,
    auroc: float | None = None,
    gain: float | None = None,
    dyads: int | None = None,
    trials: int | None = None,
    alpha: float = ALPHA,
    simulations: int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Estimate the chance that a hypothesis's real test finds an effect, by simulation.

    Parameters
    ----------
    study : path | DataFrame | None
        A study whose trials and features give the design and the noise.
    hypothesis : "h1" | "h2" | "h3" | None
        None means h1, or h2 if `gain` is given.
    auroc, gain : float | None
        The effect, as the test would report it on average: H1's AUROC (0.53), or the gain of H2
        or H3 (0.03).
    dyads, trials : int | None
        Without a study, the dyads (12) and each deceiver's trials (240).
    alpha : float
        The threshold for p. Divide it by the number of tests in a frozen plan.
    simulations : int | None
        Studies to simulate: 240, or 90 with `study`.
    **options
        As for `h1`.

    Returns
    -------
    Result
        `value` is the power, and `ci` its simulation error. ``parts["smallest_effect"]`` is what is
        found 80% of the time, and ``tables["curve"]`` is power by effect. Without a study,
        ``parts["dyads_needed"]`` reaches 80%, and ``tables["power"]`` covers other sizes.
    """
    question = _ask(hypothesis, auroc, gain, alpha)
    _check_sizes(dyads=dyads, trials=trials, simulations=simulations)
    if study is not None and (dyads or trials):
        raise InputError("A study has its own dyads and trials. Give the study or those, not both.")
    if study is None and (given := {"where", "adjust", "brain"} & options.keys()):
        raise InputError(f"{min(given)} applies to a study's trials, and no study was named.")
    with open_analysis(pd.DataFrame() if study is None else study, options) as analysis:
        name, sources = question.hypothesis, list[Source]()
        if study is None:
            dyads, trials = dyads or 12, trials or 240
            _require_reach(question, question.fewest, analysis.permutations)
            for more in _DYADS_ABOVE_THE_FEWEST:
                size = min(trials, _MOST_TRIALS_SIMULATED)
                sources.append(Imagined(name, question.fewest + more, size))
        else:
            sources.append(Planted.of(name, analysis.data))
            dyads, trials = sources[0].dyads, sources[0].trials
            _require_reach(question, dyads, analysis.permutations)
        simulations = simulations or (240 if study is None else 90)
        studies = sample(_test(analysis, alpha), sources, simulations, analysis.seed)
    curve = Curve.fit(studies, analysis.seed)
    result = _at_one_size(question, curve, dyads, trials)
    if study is None:
        result = _with_other_sizes(result, question, curve, dyads, trials)
    asked = {
        "hypothesis": name,
        "auroc" if question.chance else "gain": question.chance + question.effect,
        "dyads": dyads,
        "trials": trials,
        "alpha": alpha,
        "simulations": simulations,
    }
    manifest = (
        {} if study is None else {"manifest": analysis.study.manifest.model_dump(mode="json")}
    )
    return replace(
        result,
        tables=result.tables | {"simulations": studies},
        settings=analysis.settings | asked | manifest,
        input_hashes={} if study is None else analysis.table.input_hashes,
        versions={"dyadecode": __version__},
    )


def _ask(
    hypothesis: str | None, auroc: float | None, gain: float | None, alpha: float
) -> _Question:
    name = (hypothesis or ("h1" if gain is None else "h2")).strip().lower()
    if name not in HYPOTHESES:
        raise InputError(f"There is no hypothesis {name!r}. {suggest(name, HYPOTHESES)}")
    if (gain if name == "h1" else auroc) is not None:
        raise InputError("H1's effect is an --auroc, and that of H2 or H3 is a --gain.")
    if auroc is not None and not 0.5 < auroc < 1:
        raise InputError(f"auroc must lie between 0.5 and 1, as in 0.53, not {auroc}.")
    if gain is not None and not 0 < gain < 0.5:
        raise InputError(f"gain must lie between 0 and 0.5, as in 0.03, not {gain}.")
    if not 0.001 <= alpha <= 0.2:
        raise InputError(f"alpha must be from 0.001 to 0.2, not {alpha}.")
    return _Question(name, gain or (auroc or 0.53) - 0.5, alpha)


def _check_sizes(**sizes: int | None) -> None:
    for name, size in sizes.items():
        low, high = _LIMITS[name]
        if size is not None and not low <= size <= high:
            raise InputError(f"{name} must be from {low} to {high:,}, not {size}.")


def _require_reach(question: _Question, dyads: int, permutations: int) -> None:
    if dyads < question.fewest:
        raise DesignError(_out_of_reach(question, dyads))
    if question.hypothesis == "h1" and 1 / (1 + permutations) > question.alpha:
        raise InputError(f"{permutations} permutations cannot reach p = {question.alpha:g}.")


def _out_of_reach(question: _Question, dyads: int) -> str:
    return (
        f"With {dyads} dyads {question.hypothesis.upper()} cannot reach p = {question.alpha:g}, "
        f"whatever the effect: it needs {question.fewest}."
    )


def _test(analysis: Analysis, alpha: float) -> Test:
    """Carry the options over to studies whose trials are already selected."""
    options = Options(
        permutations=analysis.permutations,
        model=analysis.model,
        brain=analysis.settings["brain"],
        adjust=analysis.settings["adjust"],
    )
    return Test(alpha, options)


def _at_one_size(question: _Question, curve: Curve, dyads: int, trials: int) -> Result:
    if dyads < question.fewest:
        conclusion = _out_of_reach(question, dyads)
        return Result(analysis="power", statistic="power", value=0.0, conclusion=conclusion)
    chance = curve.power(question.effect, dyads, trials)[:, 0]
    smallest = np.minimum(curve.smallest_effect(WANTED_POWER, dyads, trials)[:, 0], 0.5)
    effects = np.linspace(0, min(0.5, max(1.7 * smallest[0], 1.1 * question.effect)), 41)
    detectable = "no effect" if smallest[0] == 0.5 else question.word(smallest[0])
    return Result(
        analysis="power",
        statistic="power",
        value=float(chance[0]),
        ci=interval(chance),
        conclusion=f"With {dyads} dyads and {trials:,} trials a deceiver, "
        f"{question.hypothesis.upper()} has {_percent(chance[0])} chance of finding "
        f"{question.word(question.effect)}, and an 80% chance of finding {detectable}.",
        parts={
            "smallest_effect": Result(
                analysis="smallest_effect",
                statistic="auroc" if question.chance else "auroc_gain",
                value=question.chance + float(smallest[0]),
                ci=interval(question.chance + smallest),
            )
        },
        tables={
            "curve": pd.DataFrame(
                {"effect": question.chance + effects, **_bands(curve.power(effects, dyads, trials))}
            )
        },
    )


def _with_other_sizes(
    result: Result, question: _Question, curve: Curve, dyads: int, trials: int
) -> Result:
    counts = np.arange(question.fewest, MOST_DYADS + 1)
    enough = curve.power(question.effect, counts, trials) >= WANTED_POWER
    needed = np.where(enough.any(axis=1), counts[enough.argmax(axis=1)], np.inf)
    reachable = np.isfinite(needed[0])
    part = Result(
        analysis="dyads_needed",
        statistic="dyads",
        value=int(needed[0]) if reachable else None,
        ci=interval(needed) if np.isfinite(interval(needed)).all() else None,
    )
    sizes = [
        (n_dyads, n_trials)
        for n_dyads in sorted({*_TABULATED_DYADS, dyads})
        for n_trials in (trials // 4, trials // 2, trials, 2 * trials)
        if n_dyads >= question.fewest and n_trials >= _LIMITS["trials"][0]
    ]
    grid = pd.DataFrame(sizes, columns=["dyads", "trials"])
    size = grid["dyads"].to_numpy(), grid["trials"].to_numpy()
    grid = grid.assign(
        **_bands(curve.power(question.effect, *size)),
        smallest_effect=question.chance
        + curve.smallest_effect(WANTED_POWER, *size)[0].clip(0, 0.5),
    )
    count = f"{needed[0]:.0f}" if reachable else f"more than {MOST_DYADS:,}"
    return replace(
        result,
        conclusion=f"{result.conclusion} Finding {question.word(question.effect)} 80% of the time "
        f"takes {count} dyads.",
        parts=result.parts | {"dyads_needed": part},
        tables={"power": grid} | result.tables,
    )


def _bands(power: Values) -> dict[str, Values]:
    low, high = zip(*map(interval, power.T), strict=True)
    return {"power": power[0], "low": np.array(low), "high": np.array(high)}


def _percent(chance: float) -> str:
    if chance > 0.99:
        return "over a 99%"
    text = f"{chance:.0%}"
    return f"{'an' if text.startswith(('8', '11', '18')) else 'a'} {text}"
