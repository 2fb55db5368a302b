"""Experiments 3 to 7: the player's, the dyad's and the observer's data, against the pool's."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from dyadecode.analyses.reproduce import tuning
from dyadecode.analyses.reproduce.contrasts import INPUT_SETS
from dyadecode.analyses.reproduce.rows import Game, thirds
from dyadecode.evaluate.data import Rows, Split, Values
from dyadecode.evaluate.scores import auroc

# Cut points on seq, which runs from 1 to 968.
_FIRST_SESSION = 484
BEFORE_TEST_BLOCK = 646
_MATCHED_HALF = 81
_HISTORY_LENGTHS = (81, 162, 322, 484, 646)

_PLAYER = "deceiver_eeg"


@dataclass
class Experiments:
    """Each method returns a table laid out like the published one.

    The pool's model of a dyad is the same in every experiment, so it is fitted once.
    """

    game: Game
    _pool_scores: dict[str, Values] = field(default_factory=dict)

    def personalised(self) -> pd.DataFrame:
        """Experiment 3: a player's last third, by their own first two and by the pool."""
        game, table, trainings = self.game, [], {}
        for dyad in game.dyads:
            for player, rows in game.players(dyad).items():
                _, test = trainings[player] = last_third(rows)
                pooled = self._pool_auroc(_PLAYER, test)
                rarer = tuning.rarer_count(game.data.labels[test])
                table.append((player, dyad, len(test), rarer, pooled))
        own = self._fit(trainings, tuning.temporal, "Experiment 3")
        columns = ["player", "dyad", "n_test", "n_minority", "population"]
        return pd.DataFrame(table, columns=columns).assign(personalized=own)

    def dyad_specific(self) -> pd.DataFrame:
        """Experiment 4: the test block, by five training sets."""
        game, dyads = self.game, self.game.whole_dyads
        tests = [game.played(dyad, after=BEFORE_TEST_BLOCK) for dyad in dyads]
        table = {
            "dyad": dyads,
            "tested_player": [game.data.trials["deceiver"][test[0]] for test in tests],
            "universal": [self._pool_auroc(_PLAYER, test) for test in tests],
        }
        trainings = [training_sets(game, dyad) for dyad in dyads]
        for name in trainings[0]:
            pairs = {d: (t[name], test) for d, t, test in zip(dyads, trainings, tests, strict=True)}
            table[name] = self._fit(pairs, tuning.temporal, f"Experiment 4, {name}")
        return pd.DataFrame(table)

    def history(self) -> pd.DataFrame:
        """Experiment 5: the test block, by the dyad's first k trials and as many of the pool's."""
        game, same, control = self.game, {}, {}
        keys = [(dyad, k) for dyad in game.whole_dyads for k in _HISTORY_LENGTHS]
        for dyad, k in keys:
            own, test = game.played(dyad, until=k), game.played(dyad, after=BEFORE_TEST_BLOCK)
            same[f"{dyad} {k}"] = own, test
            control[f"{dyad} {k}"] = pool_draw(game, dyad, own, k), test
        return pd.DataFrame(keys, columns=["dyad", "k"]).assign(
            same_dyad=self._fit(same, tuning.temporal, "Experiment 5"),
            other_dyads=self._fit(control, tuning.unshuffled, "Experiment 5, control"),
        )

    def by_thirds(self, inputs: str) -> pd.DataFrame:
        """Experiments 5 and 6: the pool's model on the dyad's thirds, and on each player's own."""
        table = []
        for dyad in self.game.whole_dyads:
            whole, *players = [
                {name: self._pool_auroc(inputs, rows) for name, rows in thirds(each).items()}
                for each in (self.game.played(dyad), *self.game.players(dyad).values())
            ]
            change = np.mean([own["late"] - own["early"] for own in players])
            table.append({"dyad": dyad, **whole, "within_person_change": change})
        return pd.DataFrame(table)

    def input_sets(self) -> pd.DataFrame:
        """Experiment 7: each dyad, by the pool's model of each input set."""
        dyads = self.game.dyads
        values = {
            inputs: [self._pool_auroc(inputs, self.game.played(dyad)) for dyad in dyads]
            for inputs in INPUT_SETS
        }
        return pd.DataFrame({"dyad": dyads, **values})

    def pool_scores(self, inputs: str) -> Values:
        """Return each row's score from a model of the other dyads."""
        if inputs not in self._pool_scores:
            game = self.game
            splits = [Split(game.pool(dyad), {dyad: game.played(dyad)}) for dyad in game.dyads]
            scored = tuning.fit_tuned(
                game.inputs(inputs), splits, tuning.grouped, f"Pool, {inputs}"
            )
            scores = self._pool_scores[inputs] = np.full(len(game.data.labels), np.nan)
            for each in scored.values():
                scores[each.rows] = each.scores
        return self._pool_scores[inputs]

    def _pool_auroc(self, inputs: str, rows: Rows) -> float:
        return auroc(self.game.data.labels[rows], self.pool_scores(inputs)[rows])

    def _fit(
        self, trainings: dict[str, tuple[Rows, Rows]], folds: tuning.Folds, description: str
    ) -> list[float]:
        splits = [Split(train, {name: test}) for name, (train, test) in trainings.items()]
        scored = tuning.fit_tuned(self.game.inputs(_PLAYER), splits, folds, description)
        return [each.auroc for each in scored.values()]


def last_third(rows: Rows) -> tuple[Rows, Rows]:
    """Return the first ⌈2n/3⌉ rows, and the rest."""
    cut = len(rows) - len(rows) // 3
    return rows[:cut], rows[cut:]


def training_sets(game: Game, dyad: str) -> dict[str, Rows]:
    """Return experiment 4's training sets that hold some of the dyad's own rows."""
    first = game.played(dyad, until=_FIRST_SESSION)
    second = game.played(dyad, after=_FIRST_SESSION, until=BEFORE_TEST_BLOCK)
    half = game.scaled(_MATCHED_HALF)
    return {
        "person_specific": second,
        "dyad_specific": np.concatenate([first, second]),
        "n_matched": np.concatenate([first[-half:], second[-half:]]),
        "person_other_dyad": np.concatenate([second, pool_draw(game, dyad, first)]),
    }


def pool_draw(game: Game, dyad: str, like: Rows, *stream: int) -> Rows:
    """Draw as many of the pool's lies, and then truths, as the rows `like` hold."""
    rng = np.random.default_rng([0, game.whole_dyads.index(dyad), *stream])
    pool, labels, drawn = game.pool(dyad), game.data.labels, []
    for label in (1, 0):
        candidates = pool[labels[pool] == label]
        wanted = min((labels[like] == label).sum(), len(candidates))
        drawn.append(rng.choice(candidates, wanted, replace=False))
    return np.concatenate(drawn)
