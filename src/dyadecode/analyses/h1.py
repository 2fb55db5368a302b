"""H1: is there a trace of lying that holds across people?"""

from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from dyadecode.analyses import baselines
from dyadecode.analyses.conclusions import conclude
from dyadecode.analyses.context import Options, open_analysis
from dyadecode.analyses.transfer import Transfer, strata_of, transfer
from dyadecode.evaluate.core import FIRST
from dyadecode.evaluate.result import Result
from dyadecode.study.study import StudyLike

_CLAIMS = {
    "dyad": "a trace of lying that carries over to new people",
    "question": "a trace of lying that carries over to new questions in the same people",
}


def h1(study: StudyLike, *, split: str = "dyad", **options: Unpack[Options]) -> Result:
    """Test for a universal signature: train on the other dyads, and score the held-out one.

    Parameters
    ----------
    study : path | DataFrame
        A manifest, a folder that holds data_manifest.yaml, or a feature table.
    split : "dyad" | "question"
        What is held out. Holding out questions says nothing about new people.
    **options
        ``permutations``, ``seed``, ``model``, ``brain``, ``where``, ``adjust``, ``jobs`` and
        ``scheduler``; see `Options`.

    Returns
    -------
    Result
        The mean over dyads of the AUROC within strata. `p` and `chance` are those of the null that
        was hardest to beat, and `parts` holds each null. `ci` is the delete-one-dyad jackknife.
    """
    with open_analysis(study, options, by=strata_of(split)) as analysis:
        data, seed = analysis.data, analysis.seed
        found = transfer(
            data,
            analysis.learner(),
            permutations=analysis.permutations,
            seed=seed,
            split=split,
            keep=FIRST,
            description="H1",
        )
        pooled = baselines.pooled(data, analysis.learner(center=None, adjust=()), seed)
        blind = baselines.without_brain(data)
        result = replace(
            found.test("h1"),
            baselines={"pooled": pooled, **blind},
            notes=found.notes + (baselines.confound_notes(data, blind) if split == "dyad" else []),
            tables={"scores": _held_out_scores(found)},
        )
        return analysis.finish(conclude(result, _CLAIMS[split]), split=split)


def _held_out_scores(found: Transfer) -> pd.DataFrame:
    assert found.scores is not None
    return found.data.trials[["dyad", "session", "block", "trial", "deceiver"]].assign(
        label=np.where(found.data.labels == 1, "lie", "truth"), score=found.scores[:, 0]
    )
