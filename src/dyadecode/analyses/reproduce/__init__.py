"""Repeat a published analysis, and set each of our numbers beside the published one."""

from collections.abc import Iterable
from typing import Any, Unpack

from dyadecode.analyses.options import Options
from dyadecode.evaluate.result import Result
from dyadecode.runtime.errors import DesignError, InputError
from dyadecode.study.study import StudyLike, open_study


def reproduce(
    study: StudyLike | None = None,
    *,
    experiment: int | Iterable[int | str] | None = None,
    published_only: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Reproduce the published analysis of the card game or of the signalling game.

    Parameters
    ----------
    study : path | None
        A manifest, or its folder, that names one of these datasets.
    experiment : int | iterable of int | None
        Which of the card-game study's experiments, 1 to 7, to run. All by default.
    published_only : bool
        Refit nothing, and need no study: recompute the card-game study's tests from the values
        that it published.
    **options
        ``permutations``, ``seed``, ``jobs`` and ``scheduler``; see `Options`. For the card game,
        ``model`` lists the families that experiments 1 and 2 fit beside L2 logistic regression.

    Returns
    -------
    Result
        One part per number. `value` and `p` are ours, and `published` holds theirs.
    """
    opened = None if study is None else open_study(study)
    dataset = opened and opened.manifest.dataset and opened.manifest.dataset.name
    if dataset == "signalling":
        from dyadecode.analyses.reproduce.signalling import reproduce_signalling

        if experiment is not None or published_only:
            raise InputError("--experiment and --published-only belong to the card-game study.")
        assert opened is not None
        return reproduce_signalling(opened, **options)
    if published_only:
        from dyadecode.analyses.reproduce.published import recompute_published

        given = [name for name in options if name not in ("jobs", "n_jobs", "scheduler")]
        if given or experiment is not None:
            name = given[0] if given else "experiment"
            raise InputError(f"--published-only refits nothing, so it takes no --{name}.")
        return recompute_published()
    if opened is None:
        raise InputError("Name a STUDY, or use --published-only, which needs no data.")
    if dataset != "cardgame":
        raise DesignError(
            f"{opened.name} has no published analysis to repeat: reproduce knows the datasets "
            "cardgame and signalling. For your own data, use `dyadecode run`."
        )
    from dyadecode.analyses.reproduce.cardgame import EXPERIMENTS, reproduce_cardgame

    return reproduce_cardgame(opened, _chosen(experiment, EXPERIMENTS), **options)


def _chosen(experiment: Any, known: range) -> list[int]:
    if experiment is None:
        return list(known)
    listed = isinstance(experiment, Iterable) and not isinstance(experiment, str)
    words = [
        str(each).lower().removeprefix("exp") for each in (experiment if listed else [experiment])
    ]
    if not words or not set(words) <= set(map(str, known)):
        raise InputError(
            f"The experiments are numbered {known[0]} to {known[-1]}, not {', '.join(words)!r}."
        )
    return sorted(set(map(int, words)))
