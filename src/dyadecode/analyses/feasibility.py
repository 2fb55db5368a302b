"""What a study's design allows, from its trials alone."""

from collections import Counter

from dyadecode.analyses import baselines
from dyadecode.analyses.players import fit_for_halves, list_players
from dyadecode.analyses.power.reach import fewest_dyads
from dyadecode.evaluate.data import Data
from dyadecode.evaluate.inference import ALPHA
from dyadecode.runtime.errors import DesignError
from dyadecode.study.problems import listing


def prospects(data: Data) -> dict[str, str]:
    """Say of H1, H2 and H3 how many dyads they can use, or why they cannot run."""
    players = list_players(data)
    found = {"h1": _reach("h1", data.trials["dyad"].nunique())}
    try:
        fit = fit_for_halves(data, players, "It")[0]
    except DesignError as refusal:
        found |= dict.fromkeys(("h2", "h3"), f"cannot run. {refusal}")
        fit = []
    else:
        found["h2"] = _reach("h2", len({player.dyad for player in fit}))
    games = Counter(player.name for player in fit)
    recurring = {player.dyad for player in fit if games[player.name] > 1}
    if not (able := {player.dyad for player in players if player.seat} or recurring):
        found["h3"] = "cannot run. It needs dyads in which both people deceive."
    elif fit:
        found["h3"] = _reach("h3", len(able & {player.dyad for player in fit}))
    return found


def design_notes(data: Data) -> list[str]:
    """Name what predicts the label without a brain, and who is taken to play in several dyads."""
    if data.trials["dyad"].nunique() < 2:
        return []
    notes = baselines.confound_notes(data, baselines.without_brain(data))
    dyads = data.trials.groupby("deceiver", sort=False)["dyad"].nunique()
    if len(shared := dyads.index[dyads > 1]):
        notes.append(
            f"Several dyads have a deceiver named {listing(shared)}. Each name is taken as one "
            "person. If they are different people, give them different ids."
        )
    return notes


def _reach(hypothesis: str, n_dyads: int) -> str:
    if n_dyads < 2:
        return f"cannot run. It needs at least 2 dyads, and has {n_dyads}."
    if n_dyads < (fewest := fewest_dyads(hypothesis, ALPHA)):
        return f"can run on {n_dyads} dyads, but needs {fewest} to reach p = {ALPHA}."
    return f"can run on {n_dyads} dyads."
