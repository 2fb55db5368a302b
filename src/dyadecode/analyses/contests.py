"""Two sources of training trials, scored on the same test trials: the test behind H2 and H3."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from dyadecode.analyses.common_pattern import CommonPattern
from dyadecode.analyses.context import Analysis
from dyadecode.analyses.players import Player
from dyadecode.analyses.questions import REMOVED, without_questions
from dyadecode.analyses.transfer import smallest_p_note
from dyadecode.evaluate.core import FIRST, NOTHING, evaluate
from dyadecode.evaluate.data import Data, Matrix, Rows, Split, Values
from dyadecode.evaluate.inference import p_value, sign_flip_null, t_interval
from dyadecode.evaluate.relabel import Shuffle
from dyadecode.evaluate.result import Result, Unit
from dyadecode.evaluate.scores import Auroc, nanmean

_OPENING = "_opening"
_TRIALS_TO_SETTLE = 4
_SHARE_ALTERED_BY_RECORDING = 0.1
_ALLOWANCE = (
    "The rival models decode too (AUROC {:.3f}). Each recording and its cleaning alter such a "
    "shared trace a little, so the gain had to exceed {:.3f}."
)


@dataclass(frozen=True, eq=False)
class Contest:
    """One set of test trials, the training rows in question, and their rivals of equal volume.

    Each rival is the dyad that its rows come from, and those rows.
    """

    player: Player
    test: Rows
    train: Rows
    rivals: list[tuple[int, Rows]]


@dataclass(frozen=True)
class Outcome:
    """AUROCs of the model in question (0 on the first axis) and the mean of its rivals (1).

    Attributes
    ----------
    projected : ndarray, shape (2, contests)
        With the common pattern removed from the test trials.
    plain : ndarray, shape (2, contests, labellings)
    scores : list of list of ndarray, shape (test rows, models)
        The plain held-out scores, by side and contest.
    """

    projected: Values
    plain: Values
    scores: list[list[Matrix]]


@dataclass(frozen=True)
class Referee:
    """Fits the contests of one analysis, and tests their gains.

    Attributes
    ----------
    analysis : Analysis
    sections : sequence of ndarray of int
        Runs of one person's trials. No run is both trained and tested on in one contest.
    """

    analysis: Analysis
    sections: Sequence[Rows]

    @cached_property
    def _without_questions(self) -> Data:
        selection = self.analysis.selection
        return without_questions(selection.data, self.sections, selection.covariates)

    @cached_property
    def _data(self) -> Data:
        trials = self._without_questions.trials["trial"]
        blocks = self._without_questions.codes("dyad", "session", "block")
        place = trials - trials.groupby(blocks).transform("min")
        return self._without_questions.assign(**{_OPENING: np.exp(-place / _TRIALS_TO_SETTLE)})

    @property
    def _steps(self) -> dict[str, Any]:
        # Each person may drift through a block, and settle in at its start, in their own way.
        return {"detrend": True, "adjust": (*self.analysis.selection.covariates, _OPENING)}

    @cached_property
    def _pattern(self) -> CommonPattern:
        return CommonPattern(self._data, self.analysis.preparation(**self._steps))

    def hold(self, contests: Sequence[Contest], description: str, *, plain: bool) -> Outcome:
        """Score every model. With `plain`, also without projection and under shuffled labels."""
        splits: dict[bytes, tuple[Rows, dict[str, Rows], dict[str, Matrix]]] = {}

        def enter(name: str, train: Rows, test: Rows, projection: Matrix | None = None) -> None:
            # A stranger's rows are often someone else's own, and are fitted once.
            _, tests, projections = splits.setdefault(train.tobytes(), (train, {}, {}))
            tests[name] = test
            if projection is not None:
                projections[name] = projection

        for index, contest in enumerate(contests):
            for number, (dyad, rows) in enumerate(contest.rivals):
                projection = self._pattern.projection(contest.player.dyad, dyad)
                enter(f"own {index} {number}", contest.train, contest.test, projection)
                enter(f"rival {index} {number}", rows, contest.test, projection)
                if plain:
                    enter(f"plain rival {index} {number}", rows, contest.test)
            if plain:
                enter(f"plain own {index} 0", contest.train, contest.test)

        analysis = self.analysis
        found = evaluate(
            self._data,
            [Split(*parts) for parts in splits.values()],
            analysis.learner(**self._steps),
            Auroc(),
            Shuffle(analysis.permutations if plain else 0, analysis.seed),
            keep=FIRST if plain else NOTHING,
            description=description,
        )
        grouped: dict[str, list[str]] = {}
        for name in found.values:
            grouped.setdefault(name.rpartition(" ")[0], []).append(name)
        indices = range(len(contests))

        def means(*sides: str) -> Values:
            stacks = [[found.stack(grouped[f"{side} {i}"]) for i in indices] for side in sides]
            return np.array([[stack.mean(axis=0)[:, 0] for stack in side] for side in stacks])

        projected = means("own", "rival")[..., 0]
        if not plain:
            return Outcome(projected, np.empty((2, len(contests), 0)), [])
        scores = [
            [np.hstack([found.scores[name] for name in grouped[f"{side} {i}"]]) for i in indices]
            for side in ("plain own", "plain rival")
        ]
        return Outcome(projected, means("plain own", "plain rival"), scores)

    def gain(
        self, name: str, contests: Sequence[Contest], sides: tuple[str, str], *, at_home: bool
    ) -> Result:
        """Test the gain of the first of `sides` over the second, with each one's plain AUROC.

        `at_home` says that only the first side is trained on the test trials' own recording.
        """
        outcome = self.hold(contests, name.upper().replace("_", " "), plain=True)
        players, sizes = [each.player for each in contests], [len(each.test) for each in contests]
        parts = {
            side: replace(
                _plain_result(side, players, sizes, values),
                tables={"rounds": _rounds(self.analysis.data, contests, scores)},
            )
            for side, values, scores in zip(sides, outcome.plain, outcome.scores, strict=True)
        }
        gains = outcome.projected[0] - outcome.projected[1]
        rivals = parts[sides[1]]
        chance = _home_advantage(rivals) if at_home else 0.0
        result = self.sign_test(name, "auroc_gain", players, sizes, gains, chance)
        notes = [_ALLOWANCE.format(rivals.value, chance)] if chance else []
        return replace(result, parts=parts, notes=result.notes + notes)

    def sign_test(
        self,
        name: str,
        statistic: str,
        players: Sequence[Player],
        sizes: Sequence[int],
        values: Values,
        chance: float = 0.0,
    ) -> Result:
        """Average the players per dyad, and test the mean by flipping signs about `chance`."""
        units, by_dyad = _by_dyad(players, sizes, values[:, None])
        gains = by_dyad[:, 0]
        null = chance + sign_flip_null(gains - chance, seed=self.analysis.seed)
        return Result(
            analysis=name,
            statistic=statistic,
            value=float(gains.mean()),
            ci=t_interval(gains),
            p=p_value(gains.mean(), null),
            n_permutations=len(null),
            n_trials=int(sum(sizes)),
            chance=chance,
            notes=smallest_p_note(len(null), 0, len(gains))
            + [REMOVED] * (self._without_questions is not self.analysis.data),
            units=units,
            arrays={"null": null.astype(np.float32)},
        )


def _home_advantage(rivals: Result) -> float:
    """Return the gain that a shared trace may give just by looking different in each recording."""
    interval = t_interval(np.array([unit["value"] for unit in rivals.units], dtype=float))
    if interval is None or interval[0] <= 0.5:
        return 0.0
    separation = ndtri(min(sum(interval) / 2, 0.999))
    return float(ndtr(_SHARE_ALTERED_BY_RECORDING * separation) - 0.5)


def _by_dyad(
    players: Sequence[Player], sizes: Sequence[int], values: Values
) -> tuple[list[Unit], Values]:
    """Average (players, labellings) per dyad. The units hold labelling 0."""
    members: dict[str, list[int]] = {}
    for index, player in enumerate(players):
        members.setdefault(player.dyad_name, []).append(index)
    means = np.array([nanmean(values[own]) for own in members.values()])
    units = [
        Unit(dyad=dyad, value=float(mean[0]), n_trials=sum(sizes[index] for index in own))
        for (dyad, own), mean in zip(members.items(), means, strict=True)
    ]
    return units, means


def _plain_result(
    name: str, players: Sequence[Player], sizes: Sequence[int], values: Values
) -> Result:
    units, by_dyad = _by_dyad(players, sizes, values)
    means = nanmean(by_dyad)
    null = means[1:]
    return Result(
        analysis=name,
        statistic="auroc",
        value=float(means[0]),
        p=p_value(means[0], null),
        n_permutations=len(null),
        n_trials=int(sum(sizes)),
        chance=float(nanmean(null)) if len(null) else None,
        units=units,
        arrays={"null": null},
    )


def _rounds(data: Data, contests: Sequence[Contest], scores: Sequence[Matrix]) -> pd.DataFrame:
    """Score each block of the test trials, averaging over the side's models."""
    blocks = data.codes("dyad", "session", "block")
    heads, values = [], []
    for contest, own in zip(contests, scores, strict=True):
        for block in np.unique(blocks[contest.test]):
            inside = blocks[contest.test] == block
            rows = contest.test[inside]
            labels = data.labels[rows]
            heads.append(rows[0])
            score = Auroc()(data, rows, labels[:, None], own[inside, None]).mean()
            values.append((score, len(rows), labels.mean()))
    names = data.trials.loc[heads, ["dyad", "deceiver", "session", "block"]]
    measured = pd.DataFrame(values, columns=["auroc", "n_trials", "lie_rate"])
    return pd.concat([names.reset_index(drop=True), measured], axis=1)
