import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr
from support.reports import outputs, page_text, saved, write_table

import dyadecode
from dyadecode.analyses.power.curve import Curve
from dyadecode.analyses.power.reach import fewest_dyads
from dyadecode.analyses.power.studies import Imagined


@pytest.fixture(scope="module")
def planned(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("power")
    words = "power --auroc 0.56 --dyads 9 --trials 120 --simulations 100 --permutations 60 --json"
    outcome = cli(*words.split(), "--jobs", 1, "--out", folder)
    assert (folder / "power.png").is_file()
    return dyadecode.Result.from_dict(json.loads(outcome.stdout))


def test_prediction_matches_the_real_test_on_fresh_studies(planned):
    simulated, count = planned.tables["simulations"], 60
    strength = simulated["strength"][simulated["dyads"] == 8].median()
    source = Imagined("h1", 9, 120)
    fresh = [
        dyadecode.h1(source.draw(strength, seed), seed=seed, permutations=60, jobs=1)
        for seed in range(count)
    ]
    effect = np.mean([result.value for result in fresh]) - 0.5
    predicted = Curve.fit(simulated).power(effect, 9, 120)[:, 0]
    error = np.sqrt(predicted[0] * (1 - predicted[0]) / count + predicted[1:].var())
    assert 0.15 < predicted[0] < 0.85
    assert abs(np.mean([result.p <= 0.05 for result in fresh]) - predicted[0]) < 2.58 * error


def test_power_grows_with_dyads_and_trials_and_meets_the_dyads_needed(planned):
    grid = planned.tables["power"].pivot(index="dyads", columns="trials", values="power")
    assert (np.diff(grid, axis=0) >= 0).all()
    assert (np.diff(grid, axis=1) >= 0).all()
    assert grid.loc[9, 120] == pytest.approx(planned.value)
    assert ((grid[120] >= 0.8) == (grid.index >= planned.parts["dyads_needed"].value)).all()
    curve, smallest = planned.tables["curve"], planned.parts["smallest_effect"].value
    assert np.interp(smallest, curve["effect"], curve["power"]) == pytest.approx(0.8, abs=0.01)


def test_the_curve_recovers_the_known_power_of_a_z_test():
    rng = np.random.default_rng(0)
    studies = pd.DataFrame({"dyads": 4, "trials": 25, "effect": rng.uniform(0, 0.4, 4000)})
    found = 10 * studies["effect"] + rng.standard_normal(4000) > 1.645
    power = Curve.fit(studies.assign(found=found)).power(0.1, 16, 25)[:, 0]
    assert power[0] == pytest.approx(ndtr(2 - 1.645), abs=3 * power[1:].std())
    assert power[1:].std() < 0.015


@pytest.mark.parametrize("hypothesis", ["h1", "h2"])
def test_the_fewest_dyads_are_those_with_which_the_real_test_can_reject(hypothesis):
    fewest, test = fewest_dyads(hypothesis, 0.05), getattr(dyadecode, hypothesis)
    few, enough = (test(Imagined(hypothesis, n, 80).draw(5, 0)) for n in (fewest - 1, fewest))
    assert enough.p <= 0.05 < few.p


def test_a_study_gives_its_own_smallest_effect_which_joins_the_report(tmp_path, cli):
    study = write_table(tmp_path, trials=80)
    outcome = cli("power", study, "--gain", 0.05, "--simulations", 40, "--jobs", 1)
    assert "With 7 dyads and 80 trials a deceiver, H2 has" in outcome.stdout
    # A sign flip needs about three standard errors, and 560 test trials give one of about .03.
    assert 0.05 < saved(study, "power")["parts"]["smallest_effect"]["value"] < 0.2
    assert (outputs(study) / "power.png").is_file()
    cli("report", study)
    assert "80% chance of finding a gain of" in page_text(study)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"auroc": 53}, "between 0.5 and 1"),
        ({"gain": -0.1}, "between 0 and 0.5"),
        ({"hypothesis": "h3", "auroc": 0.6}, "is a --gain"),
        ({"hypothesis": "h4"}, "no hypothesis"),
        ({"dyads": 10**6}, "from 2 to 1,000"),
        ({"alpha": 0.01, "permutations": 50}, "50 permutations cannot reach"),
        ({"adjust": "rt"}, "no study was named"),
        ({"study": "any.csv", "dyads": 8}, "not both"),
    ],
)
def test_impossible_questions_are_refused(options, message):
    with pytest.raises(dyadecode.InputError, match=message):
        dyadecode.power(**options)


def test_a_study_too_small_for_any_finding_is_told_so(tmp_path):
    with pytest.raises(dyadecode.DesignError, match="whatever the effect: it needs 6"):
        dyadecode.power(write_table(tmp_path, dyads=4, trials=40))
