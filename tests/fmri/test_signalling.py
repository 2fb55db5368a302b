import json
import shutil
from pathlib import Path

import pytest
from support.bold import signalling_replica

import dyadecode
from dyadecode.pipeline.sources import load_sources
from dyadecode.study.study import open_study

EXAMPLE = Path(__file__).parents[2] / "examples" / "signalling.yaml"


def test_the_real_events_give_the_published_behaviour(cli, shared, tmp_path):
    cli("init", shared / "fmri/ds005128", "--out", tmp_path)
    result = json.loads(cli("reproduce", tmp_path, "--json").stdout)
    parts = result["parts"]
    assert len(result["units"]) == parts["n_people"]["value"] == 33
    assert parts["selfish_rate_deception"]["value"] == pytest.approx(721 / 1320)
    assert parts["selfish_rate_control"]["value"] == pytest.approx(817 / 1320)
    assert parts["rate_difference"]["p"] == pytest.approx(0.00736, abs=5e-6)
    assert parts["rate_correlation"]["value"] == pytest.approx(0.2830, abs=5e-5)
    assert parts["rate_correlation"]["p"] == pytest.approx(0.1105, abs=5e-5)
    left_out = sorted(entry["what"][-2:] for entry in result["excluded"])
    assert left_out == ["03", "12", "19", "21", "26", "29", "38"]
    expected = [0.907, 0.865, 0.562, 0.491, 0.439, 0.584]
    assert list(result["baselines"].values()) == pytest.approx(expected, abs=5e-4)
    assert parts["naive_auroc"]["value"] is None
    assert parts["naive_auroc"]["published"]["value"] == 0.566
    assert "80 of 80 preprocessed runs are missing" in result["notes"][0]
    assert "Preprocess the images first" in cli("h1", tmp_path).stderr


def test_constants_are_added_and_milliseconds_refused(shared, tmp_path):
    dataset = {"name": "signalling", "root": str(shared / "fmri/ds005128")}
    manifest = {"modality": "fmri", "dataset": dataset, "constants": {"site": "one"}}
    (tmp_path / "data_manifest.yaml").write_text(json.dumps(manifest))
    assert set(load_sources(open_study(tmp_path)).trials["site"]) == {"one"}
    with pytest.raises(dyadecode.InputError, match="in seconds already"):
        load_sources(open_study(tmp_path, milliseconds=["onset"]))


def test_the_example_manifest_fills_in_every_number_on_simulated_images(cli, shared, tmp_path):
    people = [f"sub-{number:02d}" for number in (1, 2, 4, 5, 6, 7, 8)]
    signalling_replica(shared, tmp_path / "ds005128", people)
    shutil.copyfile(EXAMPLE, tmp_path / "data_manifest.yaml")
    shown = cli("reproduce", tmp_path, "--permutations", 39, "--jobs", 1)
    assert "dual_goal_high_confound" in shown.stdout
    result = dyadecode.Result.load(tmp_path / "derivatives/dyadecode/reproduce.json")
    assert all(part.value is not None and part.published for part in result.parts.values())
    assert result.parts["naive_control_auroc"].value > 0.7
    assert result.parts["dual_goal_high_confound"].value > 0.7
    assert result.parts["naive_subject_accuracy"].value == 1
    assert "naive_auroc" in set(result.tables["paper_t_tests"]["result"])


def test_a_damaged_events_file_is_named(cli, shared, tmp_path):
    name = "sub-01/func/sub-01_task-deception_run-1_events.tsv"
    header, first, *rest = (shared / "fmri/ds005128" / name).read_text().splitlines()
    (path := tmp_path / "ds005128" / name).parent.mkdir(parents=True)
    cells = dict(zip(header.split("\t"), first.split("\t"), strict=True)) | {"isCatchTrial": "2"}
    path.write_text("\n".join([header, "\t".join(cells.values()), *rest]))
    shutil.copyfile(EXAMPLE, tmp_path / "data_manifest.yaml")
    refusal = cli("reproduce", tmp_path)
    assert refusal.exit_code == 1
    assert path.name in refusal.stderr and "isCatchTrial should be 0 or 1" in refusal.stderr
