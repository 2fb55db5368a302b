import re
import typing
from pathlib import Path

import pytest
from pydantic import BaseModel

from dyadecode import InputError
from dyadecode.fmri.settings import FmriSettings
from dyadecode.study import manifest_io, rows, tables
from dyadecode.study.manifest import Manifest
from dyadecode.study.study import open_study

PAGE = Path(__file__).parents[2] / "docs" / "manifest.md"


def opened(folder, text):
    (folder / "data_manifest.yaml").write_text(text, encoding="utf-8")
    return open_study(folder)


def keys_of(model, prefix=""):
    """Yield every key, with a dot between a section and its keys."""
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *typing.get_args(field.annotation))
        sections = [k for k in kinds if isinstance(k, type) and issubclass(k, BaseModel)]
        if prefix + name == "fmri":
            sections = [FmriSettings]
        yield from keys_of(sections[0], f"{prefix}{name}.") if sections else [prefix + name]


def documented():
    found = re.findall(r"^\| `([a-z_.]+)` \|([^|]*)\|", PAGE.read_text("utf-8"), re.MULTILINE)
    return {key: default.strip() for key, default in found}


def test_the_page_has_a_row_for_every_key_and_no_other():
    assert set(documented()) == set(keys_of(Manifest))


def test_the_documented_defaults_are_the_real_ones(tmp_path):
    stated = {key: text.strip("`") for key, text in documented().items() if text.startswith("`")}
    assert len(stated) > 15
    for key, value in stated.items():
        section, _, name = key.rpartition(".")
        text = f"{section}: {{{name}: {value}}}" if section else f"{name}: {value}"
        if section == "answers":
            given = opened(tmp_path, text.replace("{", "{channel: Mic, ")).manifest
            assert given == Manifest.parse({"answers": {"channel": "Mic"}}), key
        elif section == "fmri":
            assert FmriSettings.parse(opened(tmp_path, text).manifest.fmri) == FmriSettings(), key
        else:
            assert opened(tmp_path, text).manifest == Manifest(), key


def test_the_documented_limits_are_the_real_ones():
    limits = [manifest_io.MAX_BYTES, manifest_io.MAX_DEPTH, manifest_io.MAX_VALUES]
    limits += [tables.MAX_ROWS, tables.MAX_COLUMNS, rows.MAX_WORKBOOK_BYTES]
    limits += [*vars(tables.TABLE_LIMITS).values(), *vars(tables.FEATURE_LIMITS).values()]
    stated = re.findall(r"\d[\d,]*\d", PAGE.read_text("utf-8").partition("## Limits")[2])
    assert {f"{limit:,}" for limit in limits} <= set(stated)


def test_every_wrong_key_is_reported_with_a_suggestion(tmp_path):
    with pytest.raises(InputError) as caught:
        opened(tmp_path, "trails: t.csv\npreprocess: {notsh: 50}\nepoch: {tmin: 2, tmax: 1}\n")
    message = str(caught.value)
    assert "unknown key 'trails'. Did you mean 'trials'?" in message
    assert "unknown key 'preprocess.notsh'. Did you mean 'notch'?" in message
    assert "epoch: tmax (1 s) must be later than tmin (2 s)" in message


def test_ids_and_labels_escape_yamls_readings(tmp_path):
    text = "labels: {yes: lie, no: truth}\nexclude: [{dyad: [010, 1.10, no], session: 2024-01-05}]"
    manifest = opened(tmp_path, text).manifest
    assert manifest.labels == {"yes": "lie", "no": "truth"}
    assert manifest.exclude[0].dyad == ["010", "1.10", "no"]
    assert manifest.exclude[0].session == ["2024-01-05"]


def test_paths_are_relative_to_the_manifest_with_either_slash(tmp_path):
    study = opened(tmp_path, r"table: tables\features.csv")
    assert study.table == tmp_path.resolve() / "tables" / "features.csv"
    assert study.derivatives == tmp_path.resolve() / "derivatives" / "dyadecode"


ALIASES = "a: &a [x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 8)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)
REFUSED = {
    "larger than a manifest's limit": "#" * 1_000_001,
    "nested more than 20 levels": "where: " + "[" * 5000 + "]" * 5000,
    "more than 50,000 values": ALIASES,
    "an alias refers to itself": "where: &w {a: *w}",
    "could not determine a constructor": "epoch: !!python/object/apply:os.getcwd []",
    "line 2: the key 'trials' is given twice": "trials: a.csv\ntrials: b.csv",
    "Indent with spaces": "epoch:\n\ttmax: 1",
    "single quotes": "bids: {root: ., channels: {A: *_L}}",
    "should hold keys and values": "- trials.csv",
    "Update dyadecode": "format_version: 2",
    "each name the study's data": "recordings: r.csv\nbids: data",
    "one spelling is given two meanings": "labels: {lie: [a, b], truth: b}",
    "epoch.tmax should be": "epoch: {tmax: .nan}",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_manifest_that_is_faulty_or_past_a_limit_is_refused(tmp_path, message):
    with pytest.raises(InputError, match=message):
        opened(tmp_path, REFUSED[message])


def test_what_is_not_a_study_is_refused_with_the_way_to_one(tmp_path):
    (tmp_path / "a.edf").touch()
    for source in (tmp_path, tmp_path / "a.edf"):
        with pytest.raises(InputError, match="dyadecode init"):
            open_study(source)
    with pytest.raises(InputError, match="does not exist"):
        open_study(tmp_path / "gone.csv")
