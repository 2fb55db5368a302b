"""Files that users keep must open in every later release."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from dyadecode import InputError, Result, features, h1

STORED = Path(__file__).with_name("version_1")


@pytest.mark.parametrize("name", ["features.csv", "features.parquet"])
def test_a_version_1_feature_table_opens(name):
    plain = pd.read_csv(STORED / "features.csv", dtype={"dyad": str, "session": str, "block": str})
    pd.testing.assert_frame_equal(features(STORED / name), plain, check_dtype=False)


def test_a_version_1_manifest_selects_the_trials_of_its_stored_result(tmp_path):
    stored = Result.load(STORED / "h1.json")
    again = h1(shutil.copytree(STORED, tmp_path / "study"), permutations=0, jobs=1)
    assert again.n_trials == stored.n_trials == 47
    assert again.excluded == stored.excluded
    assert again.input_hashes == stored.input_hashes
    assert (again.settings["where"], again.settings["adjust"]) == (
        {"condition": ["spontaneous"]},
        ["rt"],
    )


def test_a_version_1_result_opens_with_its_details_and_draws():
    result = Result.load(STORED / "h1.json")
    assert result.value == pytest.approx(pd.DataFrame(result.units)["value"].mean())
    assert result.p == max(part.p for part in result.parts.values())
    assert len(result.tables["scores"]) == 47
    assert result.plot().axes


def test_a_result_from_a_later_release_asks_for_an_update(tmp_path):
    text = (STORED / "h1.json").read_text().replace('"format_version": 1', '"format_version": 99')
    (tmp_path / "h1.json").write_text(text)
    with pytest.raises(InputError, match="needs a newer dyadecode"):
        Result.load(tmp_path / "h1.json")
