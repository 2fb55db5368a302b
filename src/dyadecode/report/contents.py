"""What a report is made from."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import pandas as pd

from dyadecode.evaluate.result import Result
from dyadecode.study.plan import HYPOTHESES, Plan


@dataclass(frozen=True, eq=False)
class Contents:
    """A study's saved results, and what else a reader needs beside them.

    Attributes
    ----------
    name : str
    results : dict of str to Result
        By analysis, in the order of the page.
    skipped : dict of str to str
        Why each remaining analysis has no result.
    plan : Plan | None
        The frozen plan.
    warnings : list of str
        What concerns the report as a whole.
    origin : str | None
        Says that the data are simulated, if they are.
    reruns : dict of str to Result
        By analysis, the exploratory result that came after the confirmatory one in `results`.
    data_states : dict of str to list of Result
        For each planned test that ran on more than one state of the data, a result for each.
    """

    name: str
    results: dict[str, Result]
    skipped: dict[str, str] = field(default_factory=dict)
    plan: Plan | None = None
    warnings: list[str] = field(default_factory=list)
    origin: str | None = None
    reruns: dict[str, Result] = field(default_factory=dict)
    data_states: dict[str, list[Result]] = field(default_factory=dict)

    @property
    def quality(self) -> pd.DataFrame:
        """One row per recording; empty for a study that is a feature table."""
        found = (result.tables.get("quality") for result in self.results.values())
        return next((table for table in found if table is not None), pd.DataFrame())

    def hypotheses(self) -> list[Result]:
        """Return the results of H1, H2 and H3, where they exist."""
        return [self.results[name] for name in HYPOTHESES if name in self.results]

    def repeated_tests(self) -> list[str]:
        """Say which planned tests ran on more than one state of the data."""
        return [
            f"The planned {name.upper()} was run on {len(states)} different states of the data, "
            "and its p is not corrected for that."
            for name, states in self.data_states.items()
        ]

    def exclusions(self) -> pd.DataFrame:
        """List everything left out once, with the analyses that left it out."""
        found: dict[tuple[str, str], dict[str, None]] = {}
        for name, result in self.results.items():
            for _, part in walk(result):
                for entry in part.excluded:
                    found.setdefault((entry["what"], entry["reason"]), {})[name] = None
        rows = [(*entry, self.name_analyses(names)) for entry, names in found.items()]
        return pd.DataFrame(rows, columns=["what", "reason", "analyses"])

    def name_analyses(self, names: Collection[str]) -> str:
        """List some of the analyses, or say that it is all of them."""
        return "all analyses" if len(names) == len(self.results) else ", ".join(names)


def walk(result: Result, path: str | None = None) -> Iterator[tuple[str, Result]]:
    """Yield a result and its parts at any depth, each with a path such as ``h2/own``."""
    path = path or result.analysis
    yield path, result
    for name, part in result.parts.items():
        yield from walk(part, f"{path}/{name}")
