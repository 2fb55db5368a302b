"""H3: does each pair have a trace of lying of its own?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from dyadecode.analyses.conclusions import conclude
from dyadecode.analyses.contests import Contest, Referee
from dyadecode.analyses.context import Options, open_analysis
from dyadecode.analyses.history import history
from dyadecode.analyses.players import (
    FEWEST_OF_EACH_LABEL,
    GAP,
    STRANGERS,
    Player,
    Strangers,
    fit_for_halves,
    halves,
    list_players,
)
from dyadecode.evaluate.data import Data, Rows
from dyadecode.evaluate.result import Result
from dyadecode.runtime.errors import DesignError
from dyadecode.study.study import StudyLike

_NO_PARTNER = (
    f"the partner has fewer than {FEWEST_OF_EACH_LABEL} lies or truths before the test trials or "
    "in other sessions"
)


def h3(study: StudyLike, **options: Unpack[Options]) -> Result:
    """Test for a dyad-specific signature: the partner's trials against a stranger's.

    Parameters
    ----------
    study : path | DataFrame
        A manifest, a folder that holds data_manifest.yaml, or a feature table.
    **options
        As for `h1`.

    Returns
    -------
    Result
        The gain in AUROC on each deceiver's second half when the partner's trials, not a
        stranger's, join their own first half. ``parts["partner"]`` and ``parts["stranger"]`` hold
        each model's plain AUROC, and ``parts["history"]`` tests whether a person's own advantage
        grows over the blocks. Where people play in several dyads, ``parts["same_partner"]`` sets
        their trials with this partner against those with others; where no partner deceives, that is
        the answer.
    """
    with open_analysis(study, options) as analysis:
        data, everyone = analysis.data, list_players(analysis.data)
        mutual = any(player.seat for player in everyone)
        if not mutual and len({player.name for player in everyone}) == len(everyone):
            raise DesignError(
                "H3 sets the partner's trials against a stranger's, so it needs dyads in which "
                "both people deceive. In this study each person was recorded alone or is their "
                "dyad's only deceiver."
            )
        players, excluded = fit_for_halves(data, everyone, "H3")
        strangers = Strangers(data, players, analysis.seed)
        referee = Referee(analysis, halves(everyone))
        contests = []
        for player in players if mutual else []:
            if contest := _partner_or_stranger(data, player, everyone, strangers):
                contests.append(contest)
            else:
                excluded.append({"what": str(player), "reason": _NO_PARTNER})

        parts = {}
        if repeated := [each for player in players if (each := _this_or_other(player, players))]:
            parts["same_partner"] = conclude(
                referee.gain(
                    "same_partner", repeated, ("this_partner", "other_partners"), at_home=True
                ),
                "a person's trace of lying changing with their partner",
            )
        if contests:
            result = referee.gain("h3", contests, ("partner", "stranger"), at_home=False)
            result = conclude(result, "a trace of lying that is specific to the pair")
        elif repeated:
            result = replace(parts["same_partner"], analysis="h3", parts={})
        else:
            raise DesignError(f"H3 cannot run: for every deceiver, {_NO_PARTNER}.")
        parts = result.parts | {"history": history(analysis, players, strangers)} | parts
        return analysis.finish(replace(result, parts=parts, excluded=excluded))


def _partner_or_stranger(
    data: Data, player: Player, everyone: Sequence[Player], strangers: Strangers
) -> Contest | None:
    partners = [other for other in everyone if other.dyad == player.dyad and other is not player]
    if not partners:
        return None
    rows = np.sort(np.concatenate([partner.rows for partner in partners]))
    rows = _before_tests(data, rows, player.second_half)
    if np.bincount(data.labels[rows], minlength=2).min() < FEWEST_OF_EACH_LABEL:
        return None
    others = strangers.of(player, partners[0].seat, len(rows))
    volume = min(len(rows), *(len(other.rows) for other in others))
    rivals = [(other.dyad, np.union1d(player.training, other.rows[:volume])) for other in others]
    return Contest(player, player.second_half, np.union1d(player.training, rows[:volume]), rivals)


def _before_tests(data: Data, rows: Rows, test: Rows) -> Rows:
    """Drop the rows near or after a test trial in its session: they share its noise and runs."""
    sessions = data.codes("dyad", "session")
    first_test = np.full(sessions.max() + 1, len(sessions))
    np.minimum.at(first_test, sessions[test], test - GAP)
    return np.asarray(rows[rows < first_test[sessions[rows]]])


def _this_or_other(player: Player, players: Sequence[Player]) -> Contest | None:
    others = [other for other in players if other.name == player.name and other is not player]
    if not (others := others[:STRANGERS]):
        return None
    volume = min(len(each.training) for each in (player, *others))
    rivals = [(other.dyad, other.rows[:volume]) for other in others]
    return Contest(player, player.second_half, player.rows[:volume], rivals)
