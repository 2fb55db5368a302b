"""What surrounds every analysis: its trials, its learner, and the record of what ran."""

import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

import pandas as pd

from dyadecode.analyses.options import Options, chosen_model, resolve_options
from dyadecode.analyses.selection import Selection, find_columns, select
from dyadecode.evaluate.core import Learner
from dyadecode.evaluate.data import Data
from dyadecode.evaluate.design import Preparation
from dyadecode.evaluate.result import Result
from dyadecode.evaluate.schedule import RECOUNTED
from dyadecode.models.registry import make_learner
from dyadecode.pipeline.table import ROLES_OF_BRAINS, load_features
from dyadecode.runtime.parallel import execution
from dyadecode.study.feature_table import FeatureTable
from dyadecode.study.plan import mark
from dyadecode.study.selection import select_trials
from dyadecode.study.study import Study, StudyLike, open_study

__all__ = ["DERIVED_LATE", "Analysis", "Options", "open_analysis", "resolve_options"]

_LIBRARIES = ("dyadecode", "mne", "numba", "numpy", "pandas", "scikit-learn", "scipy")
# The trials that cleaning keeps are prepared again. That can add these columns, and can turn text
# into numbers, so only the values of a column that is always text are known beforehand.
DERIVED_LATE = ("observer", "trial_as_listed")
_ALWAYS_TEXT = ("question", "condition", "task")


@dataclass(frozen=True)
class Analysis:
    """One analysis of one study, while it runs. Features load on first use.

    Attributes
    ----------
    study : Study
    settings : dict
        The resolved options.
    model : str | classifier
    roles : tuple of str
        Whose features are loaded.
    by : tuple of str
        Trial columns that split the strata further.
    all_tasks : bool
        Keep control trials beside those of the deception task.
    check : callable | None
        The analysis's own refusal of trials, before any feature is computed.
    """

    study: Study
    settings: dict[str, Any]
    model: Any
    roles: tuple[str, ...]
    by: tuple[str, ...]
    all_tasks: bool
    check: Callable[[pd.DataFrame], object] | None = None

    @property
    def permutations(self) -> int:
        """Refits for each null."""
        return int(self.settings["permutations"])

    @property
    def seed(self) -> int:
        """The seed of every draw."""
        return int(self.settings["seed"])

    @cached_property
    def table(self) -> FeatureTable:
        """The whole feature table, before any selection."""
        return load_features(self.study, roles=self.roles, vet=self._vet)

    @cached_property
    def selection(self) -> Selection:
        """The trials and columns that the options ask for."""
        return self.select(ROLES_OF_BRAINS[self.settings["brain"]], self.by)

    @property
    def data(self) -> Data:
        """The selected trials and columns, with their strata."""
        return self.selection.data

    def select(self, roles: Sequence[str], by: Sequence[str] = ()) -> Selection:
        """Apply `where` and `adjust` to other roles' columns, or with other strata."""
        where, adjust = self.settings["where"], self.settings["adjust"]
        data = self.table.data
        if self.table.recounted:
            data = data.assign(**{RECOUNTED: True})
        return select(data, roles, where, adjust, by=by, all_tasks=self.all_tasks)

    def preparation(self, **changes: Any) -> Preparation:
        """Return the steps before fitting, with the numeric columns that `adjust` names."""
        return replace(Preparation(adjust=self.selection.covariates), **changes)

    def learner(self, **changes: Any) -> Learner:
        """Return the chosen model, with any changes to its `Preparation`."""
        return make_learner(self.model, self.preparation(**changes), seed=self.seed)

    def finish(self, result: Result, **settings: Any) -> Result:
        """Add what was left out and what ran, and mark the result against any frozen plan."""
        manifest = self.study.manifest.model_dump(mode="json")
        quality = self.table.quality
        ran = {"n_dyads": self.table.data.trials["dyad"].nunique(), "manifest": manifest}
        result = replace(
            result,
            excluded=[*self.table.excluded, *self.selection.excluded, *result.excluded],
            notes=list(dict.fromkeys([*result.notes, *self.table.notes])),
            tables=result.tables | ({"quality": quality} if len(quality) else {}),
            settings=self.settings | ran | result.settings | settings,
            input_hashes=self.table.input_hashes,
            versions=dict(_versions()),
        )
        return mark(result, self.study)

    def _vet(self, trials: pd.DataFrame) -> None:
        """Refuse, before the slow work, the options that no outcome of cleaning could satisfy."""
        adjust = [name for name in self.settings["adjust"] if name.casefold() not in DERIVED_LATE]
        find_columns(trials, adjust, self.by)
        settled = {
            name: values
            for name, values in self.settings["where"].items()
            if name in _ALWAYS_TEXT or name not in (*trials, *DERIVED_LATE)
        }
        select_trials(trials, settled)
        if self.check:
            self.check(trials)


@contextmanager
def open_analysis(
    study: StudyLike,
    options: Options,
    *,
    roles: Sequence[str] | None = None,
    by: Sequence[str] = (),
    all_tasks: bool = False,
    check: Callable[[pd.DataFrame], object] | None = None,
) -> Iterator[Analysis]:
    """Check the options, and run the block on their workers, resuming an interrupted run.

    `roles` names the features to load, where an analysis needs more than ``brain`` says.
    """
    study = open_study(study)
    settings = resolve_options(study, **options)
    with execution(
        jobs=options.get("jobs", options.get("n_jobs")),
        scheduler=options.get("scheduler"),
        checkpoints=study.derivatives and study.derivatives / "checkpoints",
    ):
        loaded = tuple(roles or ROLES_OF_BRAINS[settings["brain"]])
        model = chosen_model(study, options)
        yield Analysis(study, settings, model, loaded, tuple(by), all_tasks, check)


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
