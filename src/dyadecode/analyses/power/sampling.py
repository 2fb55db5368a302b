"""Run the real test on simulated studies whose traces range from missed to found."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dyadecode.analyses.context import Options, open_analysis
from dyadecode.analyses.h2 import h2
from dyadecode.analyses.h3 import h3
from dyadecode.analyses.power.studies import Source
from dyadecode.analyses.transfer import transfer
from dyadecode.runtime.errors import DesignError
from dyadecode.runtime.parallel import map_tasks

_WEAKEST, _STRONGEST = 0.1, 100.0
_PILOT_STEP = 1.5
_ROUNDS = 3
_WANTED_SHARE_FOUND = 0.6


@dataclass(frozen=True)
class Test:
    """One hypothesis's test, with the options and the threshold that it will be run with."""

    alpha: float
    options: Options

    def run(self, source: Source, strength: float, seed: int) -> tuple[float, bool]:
        """Return the effect that was measured in one simulated study, and whether it was found."""
        study, options = source.draw(strength, seed), self.options | {"seed": seed}
        if source.hypothesis == "h1":
            # This is h1 without its interval and baselines, which do not bear on p.
            with open_analysis(study, options) as analysis:
                result = transfer(
                    analysis.data,
                    analysis.learner(),
                    permutations=analysis.permutations,
                    seed=seed,
                    jackknife=False,
                ).test("h1")
        else:
            # Permutations serve only the parts; the gain is tested by flipping signs.
            result = (h2 if source.hypothesis == "h2" else h3)(
                study, **options | {"permutations": 0}
            )
        assert result.value is not None and result.p is not None
        return result.value - 0.5 * (source.hypothesis == "h1"), result.p <= self.alpha


def sample(test: Test, sources: list[Source], simulations: int, seed: int) -> pd.DataFrame:
    """Simulate `simulations` studies, shared among the sources, and return a row for each.

    Strengths are spread from 0 to a ceiling, which moves between rounds so that both outcomes stay
    common. ``effect`` is what the test measures on average at a row's strength.
    """
    rng = np.random.default_rng(seed)
    start = time.perf_counter()
    pilots = [_pilot(test, source, rng) for source in sources]
    ceilings = np.array([ceiling for ceiling, _ in pilots])
    seconds = (time.perf_counter() - start) / sum(runs for _, runs in pilots)

    rounds = []
    for number, batch in enumerate(np.array_split(np.arange(simulations), _ROUNDS), 1):
        which = batch % len(sources)
        # Small effects grow with the square of the strength.
        shares = np.sqrt((np.arange(len(batch)) + rng.random(len(batch))) / len(batch))
        strengths = ceilings[which] * shares
        outcomes = map_tasks(
            _run,
            (test, sources),
            list(zip(which, strengths, rng.integers(2**32, size=len(batch)).tolist(), strict=True)),
            description=f"Simulating studies, round {number} of {_ROUNDS}",
            processes=True,
            seconds=seconds * len(batch),
            task_bytes=4 * max(source.nbytes for source in sources),
        )
        table = pd.DataFrame(outcomes, columns=["measured", "found"])
        rounds.append(table.assign(source=which, strength=strengths))
        found = table["found"].groupby(which).mean().to_numpy()
        ceilings *= np.exp(_WANTED_SHARE_FOUND - found)
    table = pd.concat(rounds, ignore_index=True)
    return table.assign(
        dyads=[sources[index].dyads for index in table["source"]],
        trials=[sources[index].trials for index in table["source"]],
        effect=pd.concat(_expected(rows) for _, rows in table.groupby("source")),
    )[["dyads", "trials", "strength", "effect", "measured", "found"]]


def _run(shared: tuple[Test, list[Source]], task: tuple[int, float, int]) -> tuple[float, bool]:
    test, sources = shared
    index, strength, seed = task
    return test.run(sources[index], strength, seed)


def _pilot(test: Test, source: Source, rng: np.random.Generator) -> tuple[float, int]:
    """Raise the strength until it is found twice in a row. Return it, and the runs it took."""
    strength, runs, streak = _WEAKEST, 0, 0
    while streak < 2:
        strength *= _PILOT_STEP
        if strength > _STRONGEST:
            raise DesignError(
                f"With {source.dyads} dyads of {source.trials} trials a deceiver, "
                f"{source.hypothesis.upper()} missed even an overwhelming trace. Add trials."
            )
        found = test.run(source, strength, int(rng.integers(2**32)))[1]
        runs, streak = runs + 1, streak + 1 if found else 0
    return strength, runs


def _expected(rows: pd.DataFrame) -> pd.Series:
    """Smooth the measured effects over strength, by a cubic that is 0 where nothing is planted."""
    powers = (rows["strength"] / rows["strength"].max()).to_numpy()[:, None] ** [1, 2, 3]
    return pd.Series(powers @ np.linalg.lstsq(powers, rows["measured"])[0], index=rows.index)
