"""Find every problem in a study at once, and say what its design allows."""

import json
from dataclasses import dataclass, field

import pandas as pd

from dyadecode.analyses.feasibility import design_notes, prospects
from dyadecode.analyses.selection import select
from dyadecode.evaluate.data import Data
from dyadecode.evaluate.result import FORMAT_VERSION, Exclusion
from dyadecode.pipeline.check import Survey, survey
from dyadecode.study.problems import Problems
from dyadecode.study.study import Study, StudyLike, salvage_study


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """What `check` found.

    Attributes
    ----------
    errors : list of str
        What must be put right.
    warnings : list of str
        What could change a conclusion.
    excluded : list of dict
        What is left out before any signal is cleaned: ``what`` and ``reason``.
    alignments : list of str
        How each log and each partner's file was fitted to its session's clock.
    dyads : DataFrame
        Each dyad's deceivers, sessions, lies and truths, as analyses use them. Empty after errors.
    analyses : dict of str to str
        Whether H1, H2 and H3 can run. Empty after errors.
    """

    errors: list[str]
    warnings: list[str] = field(default_factory=list)
    excluded: list[Exclusion] = field(default_factory=list)
    alignments: list[str] = field(default_factory=list)
    dyads: pd.DataFrame = field(default_factory=pd.DataFrame)
    analyses: dict[str, str] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        """Whether the study has no errors."""
        return not self.errors

    def __repr__(self) -> str:
        head = f"<Check: {len(self.errors)} errors, {len(self.warnings)} warnings>"
        return "\n".join([head, *self.errors, *self.warnings])

    def to_json(self) -> str:
        """Return every field as JSON."""
        content = vars(self) | {"dyads": self.dyads.to_dict("records")}
        return json.dumps({"format_version": FORMAT_VERSION, "ok": self.ok, **content}, indent=2)


def check(study: StudyLike) -> Check:
    """Check a study's manifest, tables and file headers. No signal is cleaned.

    Parameters
    ----------
    study : path | DataFrame
        A manifest, a folder that holds data_manifest.yaml, or a feature table.

    Returns
    -------
    Check
        Problems are listed in it, not raised.
    """
    errors = Problems()
    if (opened := salvage_study(study, errors)) is None:
        return Check(list(errors))
    found = survey(opened)
    errors += found.errors
    used = None
    with errors.collect():
        used = _trials_used(opened, found)
    if errors or used is None:
        return Check(list(dict.fromkeys(errors)), found.warnings, found.excluded, found.alignments)
    warnings = list(dict.fromkeys([*found.warnings, *design_notes(used)]))
    return Check([], warnings, found.excluded, found.alignments, _by_dyad(used), prospects(used))


def _trials_used(study: Study, found: Survey) -> Data | None:
    """Apply `where` and `adjust` as analyses do, and note what that leaves out."""
    if found.data is None:
        return None
    roles = found.data.columns["role"][:1].tolist()
    first = found.data.select(columns=found.data.columns.index == 0)
    selection = select(first, roles, study.manifest.where, study.manifest.adjust)
    found.excluded += selection.excluded
    return selection.data


def _by_dyad(data: Data) -> pd.DataFrame:
    trials = data.trials.assign(truth=1 - data.labels.astype(int), lie=data.labels.astype(int))
    return trials.groupby("dyad", sort=False, as_index=False).agg(
        deceivers=("deceiver", lambda names: ", ".join(names.unique())),
        sessions=("session", "nunique"),
        lies=("lie", "sum"),
        truths=("truth", "sum"),
    )
