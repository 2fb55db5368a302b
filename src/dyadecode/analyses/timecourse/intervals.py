"""Intervals of windows: where the training folds look for them, and what they chose."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dyadecode.analyses.conclusions import conclude
from dyadecode.analyses.families import corrected_tests, output
from dyadecode.analyses.transfer import Transfer
from dyadecode.evaluate.data import Rows, Values
from dyadecode.evaluate.result import Result
from dyadecode.models.windows import Search, WithIntervals

BEST = "best_interval"
_COMPARED = {"pre": "before", "response": "during"}


@dataclass(frozen=True)
class Timeline:
    """The windows' numbers, and their start and end in seconds (windows, 2) if those are known."""

    windows: Rows
    times: Values | None

    def span(self, start: int, stop: int) -> dict[str, int | float | None]:
        """Describe the windows at positions `start` to `stop` − 1."""
        described: dict[str, int | float | None] = {
            "first_window": int(self.windows[start]),
            "last_window": int(self.windows[stop - 1]),
        }
        if self.times is None:
            return described | dict.fromkeys(("tmin", "tmax", "duration"))
        tmin, tmax = float(self.times[start, 0]), float(self.times[stop - 1, 1])
        return described | {"tmin": tmin, "tmax": tmax, "duration": round(tmax - tmin, 9)}

    def in_words(self, start: int, stop: int) -> str:
        """Name the same windows for a reader, as in "w3 to w5, from 1.425 to 2.875 s"."""
        names = " to ".join(dict.fromkeys(f"w{self.windows[at]}" for at in (start, stop - 1)))
        if self.times is None:
            return names
        return f"{names}, from {self.times[start, 0]:g} to {self.times[stop - 1, 1]:g} s"


def plan_searches(n_windows: int, periods: dict[str, Rows]) -> dict[str, Search]:
    """Search everywhere for the best interval, and each compared period for one of equal length."""
    searches = {BEST: Search(0, n_windows)}
    for other in _COMPARED:
        if length := min(len(periods.get(name, ())) for name in ("post", other)):
            for name in ("post", other):
                start, last = periods[name][[0, -1]]
                searches[f"post_vs_{other}/{name}"] = Search(int(start), int(last) + 1, length)
    return searches


class Intervals:
    """The held-out scores of the intervals that a `WithIntervals` learner chose."""

    def __init__(
        self, found: Transfer, learner: WithIntervals, names: list[str], timeline: Timeline
    ) -> None:
        assert found.scores is not None
        self._found, self._timeline = replace(found, notes=[]), timeline
        first = len(learner.windows.sets)
        self._outputs = {name: first + index for index, name in enumerate(names)}
        self._choices = dict(zip(names, learner.choices(found.scores).swapaxes(0, 1), strict=True))

    def typical(self, name: str) -> tuple[int, int]:
        """Return the choice that lies closest to those of the other folds."""
        choices, counts = np.unique(self._choices[name], axis=0, return_counts=True)
        distances = np.abs(choices[:, None] - choices).sum(axis=2) @ counts
        start, stop = choices[distances.argmin()]
        return int(start), int(stop)

    def test(self, name: str) -> Result:
        """Test one search's held-out AUROC. Its settings describe the typical choice."""
        result = self._found.test(name.rpartition("/")[2], output(self._outputs[name]))
        choices, counts = np.unique(self._choices[name], axis=0, return_counts=True)
        table = pd.DataFrame([self._timeline.span(*choice) for choice in choices])
        return replace(
            result,
            parts={},
            settings=self._timeline.span(*self.typical(name)),
            tables={"choices": table.assign(n_trials=counts)},
        )

    def comparisons(self, event: str) -> dict[str, Result]:
        """Test, as one family, whether the period after `event` beats those before and during."""
        others = [other for other in _COMPARED if f"post_vs_{other}/post" in self._outputs]
        names = [f"post_vs_{other}" for other in others]
        post = [self._outputs[f"{name}/post"] for name in names]
        earlier = [self._outputs[f"post_vs_{other}/{other}"] for other in others]
        tests = corrected_tests(
            self._found, names, lambda auroc: auroc[..., post] - auroc[..., earlier], "auroc_gain"
        )
        results = {}
        for other, when in _COMPARED.items():
            name = f"post_vs_{other}"
            if name in tests:
                sides = {side: self.test(f"{name}/{side}") for side in ("post", other)}
                claim = f"a stronger trace after {event} than {when} it"
                results[name] = conclude(replace(tests[name], parts=sides), claim)
            else:
                reason = f"No windows are known to lie both {when} and after {event}."
                results[name] = Result(analysis=name, statistic="auroc_gain", conclusion=reason)
        return results
