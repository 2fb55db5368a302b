"""History: does a person's advantage over a stranger grow as the pair plays on?"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from dyadecode.analyses.conclusions import conclude
from dyadecode.analyses.contests import Contest, Referee
from dyadecode.analyses.context import Analysis
from dyadecode.analyses.players import Player, Strangers, can_be_scored
from dyadecode.evaluate.data import Data, Rows
from dyadecode.evaluate.result import Exclusion, Result

FEWEST_SCORED_BLOCKS = 3
_LEAST_SHARE_OF_A_TYPICAL_BLOCK = 0.6
_TOO_FEW = (
    f"fewer than {FEWEST_SCORED_BLOCKS} blocks can be scored; each needs a lie and a truth, as "
    "does the block before it"
)


def history(analysis: Analysis, players: Sequence[Player], strangers: Strangers) -> Result:
    """Score each block by a model of the block before, and test the slope of the gain over time."""
    data = analysis.data
    referee = Referee(analysis, data.groups("dyad", "deceiver", "session", "block"))
    curves = {player: _steps(data, player, strangers) for player in players}
    curves = {key: steps for key, steps in curves.items() if len(steps) >= FEWEST_SCORED_BLOCKS}
    excluded = [
        Exclusion(what=str(each), reason=_TOO_FEW) for each in players if each not in curves
    ]
    if not curves:
        return Result(
            analysis="history",
            statistic="auroc_slope",
            conclusion=f"History was not tested: for every deceiver, {_TOO_FEW}.",
            excluded=excluded,
        )

    contests = [contest for steps in curves.values() for contest in steps.values()]
    own, stranger = referee.hold(contests, "History", plain=False).projected
    edges = np.cumsum([len(steps) for steps in curves.values()])[:-1]
    slopes = [
        np.polyfit(list(steps), gains, 1)[0]
        for steps, gains in zip(curves.values(), np.split(own - stranger, edges), strict=True)
    ]
    sizes = [sum(len(contest.test) for contest in steps.values()) for steps in curves.values()]
    curve = pd.DataFrame(
        [(player.dyad_name, player.name, step) for player in curves for step in curves[player]],
        columns=["dyad", "deceiver", "step"],
    ).assign(own=own, stranger=stranger)
    result = referee.sign_test("history", "auroc_slope", list(curves), sizes, np.array(slopes))
    result = replace(result, excluded=excluded, tables={"curve": curve})
    return conclude(result, "a trace of lying that grows with the pair's history")


def _steps(data: Data, player: Player, strangers: Strangers) -> dict[int, Contest]:
    """Return a contest for each block that can be scored, by its number from 1.

    All train on the same number of trials, or a short first block would pass for growth.
    """
    starts = _block_starts(data, player)
    others = {
        other: _block_starts(data, other)
        for other in strangers.of(player, player.seat, len(player.rows))
    }
    blocks = np.split(player.rows, starts[1:])
    shortest = _LEAST_SHARE_OF_A_TYPICAL_BLOCK * np.median([len(block) for block in blocks])
    usable = [len(block) for block in blocks[:-1] if len(block) >= shortest]
    volume = min([*usable, *(len(other.rows) for other in others)])
    steps = {}
    for index, (before, block) in enumerate(pairwise(blocks)):
        train = before[-volume:]
        if len(train) == volume and can_be_scored(data, train) and can_be_scored(data, block):
            rivals = []
            for other, own_starts in others.items():
                start = min(own_starts[min(index, len(own_starts) - 1)], len(other.rows) - volume)
                rivals.append((other.dyad, other.rows[start : start + volume]))
            steps[index + 2] = Contest(player, block, train, rivals)
    return steps


def _block_starts(data: Data, player: Player) -> Rows:
    blocks = data.codes("dyad", "session", "block")[player.rows]
    return np.flatnonzero(np.diff(blocks, prepend=-1))
