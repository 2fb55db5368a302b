import json

import numpy as np
import pytest
from support.two_brains import EYES, two_brains

import dyadecode
from dyadecode.runtime.errors import DesignError, InputError

SOURCES = ("deceiver", "observer", "both", "behaviour", "peripheral", "observer_within_guess")


def compare(frame, **options):
    return dyadecode.compare(frame, **{"permutations": 59, "jobs": 1} | options)


def found(result):
    return {name for name in SOURCES if result.parts[name].p <= 0.05}


@pytest.mark.parametrize(
    ("effect", "sources"),
    [
        ("deceiver", {"deceiver", "both"}),
        ("observer", {"observer", "both", "observer_within_guess"}),
        ("rt", {"behaviour"}),
        ("eyes", {"peripheral"}),
        ("guess", {"observer", "both"}),  # the observer's EEG holds only what they said
    ],
)
def test_an_effect_is_found_where_it_was_planted_and_nowhere_else(effect, sources):
    assert found(compare(two_brains(dyads=12, **{effect: 2}))) == sources


def test_differences_are_paired_by_dyad():
    frame = two_brains(observer=1.5)
    result = compare(frame)
    parts = result.parts
    values = {name: np.array([unit["value"] for unit in parts[name].units]) for name in parts}
    np.testing.assert_allclose(values["both_minus_deceiver"], values["both"] - values["deceiver"])
    assert (result.value, result.p) == (
        parts["both_minus_deceiver"].value,
        parts["both_minus_deceiver"].p,
    )
    assert result.ci[0] > 0 and result.p_uncorrected <= result.p < 0.01
    assert "both brains is better than from the deceiver's brain" in result.conclusion
    alone = dyadecode.h1(frame, brain="observer", permutations=59, jobs=1)
    assert (parts["observer"].value, parts["observer"].p_uncorrected) == pytest.approx(
        (alone.value, alone.p)
    )


def test_studies_with_drift_and_no_signal_are_rejected_at_the_stated_rate():
    results = [
        compare(two_brains(seed, trials=40), permutations=19, seed=seed) for seed in range(30)
    ]
    sources = [min(result.parts[name].p for name in SOURCES[:-1]) for result in results]
    guesses = [result.parts[SOURCES[-1]].p for result in results]
    gains = [min(p.p for name, p in result.parts.items() if "minus" in name) for result in results]
    for family in (sources, guesses, gains):
        assert (np.array(family) <= 0.05).sum() <= 5  # six or more have probability .003


def test_behaviour_is_the_named_columns_whatever_their_type_or_gaps():
    frame = two_brains()
    lie = frame["label"] == "lie"
    frame = frame.assign(Tone=np.where(lie, "high", "low"), pause=frame["rt"].where(lie))
    assert compare(frame, permutations=0).settings["behaviour"] == ["rt"]
    for column in ("tone", "pause"):
        assert compare(frame, behaviour=column, permutations=0).parts["behaviour"].value > 0.95


def test_adjusting_for_behaviour_leaves_its_own_model_whole():
    frame = two_brains(rt=2)
    frame["x_f0"] += frame["rt"]
    plain, adjusted = (compare(frame, permutations=0, adjust=names).parts for names in ([], ["rt"]))
    assert plain["deceiver"].value > 0.7 > 0.56 > adjusted["deceiver"].value
    assert adjusted["behaviour"].value == plain["behaviour"].value


def test_every_source_is_scored_on_the_same_trials():
    frame = two_brains()
    frame.loc[frame["dyad"] == "d01", frame.filter(like="x_obs_").columns] = np.nan
    result = compare(frame, permutations=0)
    assert {result.parts[name].n_trials for name in SOURCES} == {7 * 160}
    assert [entry["reason"] for entry in result.excluded] == ["no observer features"]


def test_a_guess_that_is_always_right_leaves_nothing_to_decode_within():
    frame = two_brains()
    result = compare(frame.assign(guess=frame["label"]), permutations=0)
    assert [entry["what"] for entry in result.excluded] == ["observer_within_guess"]


def test_a_study_with_one_brain_is_compared_with_what_it_has():
    frame = two_brains()
    frame = frame.drop(columns=[EYES, *frame.filter(like="x_obs_")])
    assert list(compare(frame).parts) == ["deceiver", "behaviour", "deceiver_minus_behaviour"]
    with pytest.raises(DesignError, match="nothing to compare"):
        compare(frame.drop(columns="rt"))


@pytest.mark.parametrize(
    ("name", "message"), [("guesss", "no column.*guess"), ("label", "decoded")]
)
def test_a_wrong_behaviour_column_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        compare(two_brains(), behaviour=name)


def test_the_command_saves_the_result_and_its_figure(cli, tmp_path):
    two_brains(deceiver=1).to_csv(tmp_path / "table.csv", index=False)
    options = ("--behaviour", "rt,guess", "--permutations", 19, "--json")
    printed = json.loads(cli("compare", tmp_path / "table.csv", *options).stdout)
    assert list(printed["parts"])[:6] == list(SOURCES)
    assert printed["settings"]["behaviour"] == ["rt", "guess"]
    assert len(list((tmp_path / "derivatives").rglob("compare*"))) > 1
