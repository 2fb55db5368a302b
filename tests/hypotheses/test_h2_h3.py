import numpy as np
import pytest
from support.tables import simulated, simulated_frame

import dyadecode
from dyadecode import DesignError
from dyadecode.analyses import contests


@pytest.fixture
def splits(monkeypatch):
    """Collect the data and splits that reach the core."""
    seen, evaluate = [], contests.evaluate

    def spy(data, splits, *arguments, **options):
        seen.extend((data.trials, split) for split in splits)
        return evaluate(data, splits, *arguments, **options)

    monkeypatch.setattr(contests, "evaluate", spy)
    return seen


def test_a_personal_effect_is_found():
    result = dyadecode.h2(simulated(person=1.2, trials=160))
    assert result.p <= 0.05
    assert result.n_permutations == 2**8 - 1
    assert 0 < result.ci[0] < result.value < result.ci[1]
    assert result.parts["own"].p == 1 / 201
    assert result.parts["own"].value > result.parts["stranger"].value + 0.1


def test_a_personal_effect_is_found_among_favourite_questions():
    study = simulated(person=1.2, trials=160, questions=True, favourites="person")
    result = dyadecode.h2(study, permutations=0)
    assert result.p <= 0.05
    assert "response to each question was removed" in " ".join(result.notes)


def test_a_personal_effect_is_found_beside_a_universal_one():
    result = dyadecode.h2(simulated(person=1.2, universal=1.2, trials=160), permutations=0)
    assert result.p <= 0.05
    assert 0 < result.chance < result.ci[0]
    assert f"had to exceed {result.chance:.3f}" in " ".join(result.notes)


def test_a_dyads_effect_and_its_growth_are_found():
    result = dyadecode.h3(simulated(dyad=1.0, growing=True, trials=240, features=40))
    assert result.p <= 0.05
    assert result.parts["partner"].value > result.parts["stranger"].value
    assert result.parts["history"].p <= 0.05


def test_h2_and_h3_are_scored_on_the_same_trials():
    study = simulated()
    h2, h3 = (test(study, permutations=0) for test in (dyadecode.h2, dyadecode.h3))
    assert h2.n_trials == h3.n_trials == 8 * 80


@pytest.mark.parametrize("design", [{}, {"alternating": True}, {"round_robin": True, "dyads": 12}])
def test_no_model_learns_from_a_test_trial_or_a_later_one_of_its_session(design, splits):
    study = simulated(trials=160, dropped=0.1, **design)
    dyadecode.h2(study, permutations=0)
    dyadecode.h3(study, permutations=0)
    assert splits
    for trials, split in splits:
        sessions = (trials["dyad"] + "/" + trials["session"]).to_numpy()
        for test in split.tests.values():
            assert (split.train[sessions[split.train] == sessions[test[0]]] < test[0]).all()


def test_strangers_give_as_many_trials_as_the_person(splits):
    dyadecode.h2(simulated(dropped=0.3), permutations=0)
    volumes = {}
    for _, split in splits:
        for test in split.tests.values():
            volumes.setdefault(test[0], set()).add(len(split.train))
    assert [len(sizes) for sizes in volumes.values()] == [1] * 16


def test_people_in_several_dyads_are_compared_with_themselves():
    design = {"round_robin": True, "dyads": 12, "trials": 160}
    assert (
        dyadecode.h3(simulated(dyad=1.2, **design), permutations=0).parts["same_partner"].p < 0.05
    )
    personal = dyadecode.h3(simulated(person=1.2, **design), permutations=0)
    assert personal.parts["same_partner"].value == pytest.approx(0, abs=0.05)


def test_one_deceiver_with_several_observers_is_compared_with_themselves(tmp_path):
    table = simulated_frame(dyads=12, trials=160, dyad=1.2).query("session == '1'")
    table = table.assign(deceiver=table["dyad"].str[1:].astype(int) % 6).drop(columns="observer")
    result = dyadecode.h3(table, permutations=0)
    assert result.p == result.parts["same_partner"].p <= 0.05
    assert dyadecode.check(table).analyses["h3"] == "can run on 12 dyads."
    table.to_parquet(tmp_path / "table.parquet")
    dyadecode.run(tmp_path / "table.parquet", permutations=0)
    page = (tmp_path / "derivatives" / "dyadecode" / "report.html").read_text()
    assert "their trials with other partners" in page


def test_one_label_a_recording_is_refused_with_the_reason():
    study = simulated(one_label=True)
    with pytest.raises(DesignError, match="each recording holds one label"):
        dyadecode.h2(study)
    with pytest.raises(DesignError, match="recorded alone"):
        dyadecode.h3(study)


def test_too_few_trials_are_refused_with_the_minimum():
    with pytest.raises(DesignError, match="at least 5 lies and 5 truths in each half"):
        dyadecode.h2(simulated(trials=16))


def test_a_deceiver_who_hardly_lies_is_listed():
    table = simulated_frame()
    table["label"] = np.where(table["deceiver"] == "p03", table["trial"] % 20 == 0, table["label"])
    [entry] = dyadecode.h2(table, permutations=0).excluded
    assert entry["what"] == "dyad d02, deceiver p03"
    assert "2 lies and 38 truths" in entry["reason"]


def test_history_needs_three_scored_blocks():
    history = dyadecode.h3(simulated(trials=120), permutations=0).parts["history"]
    assert history.p is None
    assert "fewer than 3 blocks" in history.conclusion


def test_four_dyads_state_their_smallest_p():
    result = dyadecode.h2(simulated(dyads=4, person=3), permutations=0)
    assert result.p == 1 / 16
    assert "smallest reachable p is 0.0625" in result.conclusion
