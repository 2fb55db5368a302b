"""H2: does each person have a trace of lying of their own?"""

from dataclasses import replace
from typing import Unpack

from dyadecode.analyses.conclusions import conclude
from dyadecode.analyses.contests import Contest, Referee
from dyadecode.analyses.context import Options, open_analysis
from dyadecode.analyses.players import Player, Strangers, fit_for_halves, halves, list_players
from dyadecode.evaluate.result import Result
from dyadecode.study.study import StudyLike


def h2(study: StudyLike, **options: Unpack[Options]) -> Result:
    """Test for a person-specific signature: one's own first half against a stranger's.

    Parameters
    ----------
    study : path | DataFrame
        A manifest, a folder that holds data_manifest.yaml, or a feature table.
    **options
        As for `h1`.

    Returns
    -------
    Result
        The gain in AUROC on each deceiver's second half, once the pattern that other dyads share
        is removed, tested by flipping the dyads' signs. ``parts["own"]`` and ``parts["stranger"]``
        hold each model's plain AUROC.
    """
    with open_analysis(study, options) as analysis:
        everyone = list_players(analysis.data)
        players, excluded = fit_for_halves(analysis.data, everyone, "H2")
        strangers = Strangers(analysis.data, players, analysis.seed)
        contests = [_own_or_stranger(player, strangers) for player in players]
        referee = Referee(analysis, halves(everyone))
        result = referee.gain("h2", contests, ("own", "stranger"), at_home=True)
        result = conclude(result, "a trace of lying that is specific to the person")
        return analysis.finish(replace(result, excluded=excluded))


def _own_or_stranger(player: Player, strangers: Strangers) -> Contest:
    others = strangers.of(player, player.seat, len(player.training))
    volume = min(len(player.training), *(len(other.rows) for other in others))
    rivals = [(other.dyad, other.rows[:volume]) for other in others]
    return Contest(player, player.second_half, player.rows[:volume], rivals)
