import hashlib
import io
import shutil
import stat
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import cardgame_replica as replica
from support.cardgame_study import write_study
from support.file_host import running_host

import dyadecode
from dyadecode.datasets import download
from dyadecode.datasets.cardgame.manifest import manifest
from dyadecode.runtime.errors import InputError

EPOCHS, NOTES = "some epochs.zip", "notes.txt"


def zipped(*members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for member in members:
            archive.writestr(member, "content")
    return stream.getvalue()


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("time.sleep", lambda _: None)  # the waits between retries
    with running_host() as host:
        host.files = {EPOCHS: zipped("a/b.mat"), NOTES: b"read me", "Raw.zip": zipped("c.eeg")}
        yield host


@pytest.fixture
def study(host, tmp_path):
    """Write a manifest that points at the host; keywords are what it knows of the zip file."""

    def write(**known):
        files = [{"name": EPOCHS, **known}, {"name": NOTES}, {"name": "Raw.zip", "needed": False}]
        dataset = {"name": "cardgame", "root": "data", "source": host.source, "files": files}
        return write_study(tmp_path, "data", dataset=dataset)

    return write


def contents(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))


def statuses(fetched):
    return [each.status for each in fetched]


def test_the_needed_files_are_fetched_once(host, study, tmp_path):
    folder = study(md5=hashlib.md5(host.files[EPOCHS]).hexdigest().upper())
    assert statuses(dyadecode.fetch(folder)) == ["downloaded", "downloaded"]
    unpacked = ["some epochs", "some epochs.zip", "some epochs/a", "some epochs/a/b.mat"]
    assert contents(tmp_path / "data") == [NOTES, *unpacked]
    (tmp_path / "data" / EPOCHS).unlink()  # to save space
    assert statuses(dyadecode.fetch(folder)) == ["present", "present"]
    assert host.asked == ["article", EPOCHS, NOTES]
    assert statuses(dyadecode.fetch(folder, files=["Raw.zip"]))[2] == "downloaded"
    assert host.asked[3:] == ["article", "Raw.zip"]


def test_a_dry_run_gives_the_sizes_and_writes_nothing(host, study, cli, tmp_path):
    outcome = cli("fetch", study(), "--dry-run")
    assert f"missing    {NOTES} (7 bytes)" in outcome.stdout
    assert host.asked == ["article"]
    assert contents(tmp_path) == ["data_manifest.yaml"]


def test_the_sizes_come_before_the_first_download(host, study, cli):
    host.faults[EPOCHS] = ["busy"] * 4
    outcome = cli("fetch", study())
    assert outcome.exit_code != 0
    assert f"{len(host.files[EPOCHS]) + 7} bytes to download" in outcome.stderr


def test_passing_faults_are_retried(host, study, tmp_path):
    host.faults = {"article": ["busy"], NOTES: ["busy", "cut short", "changed"]}
    dyadecode.fetch(study())
    assert (tmp_path / "data" / NOTES).read_bytes() == b"read me"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("busy", "503"), ("cut short", "IncompleteRead"), ("changed", "MD5"), ("too long", "longer")],
)
def test_a_lasting_fault_leaves_nothing_and_costs_no_finished_file(host, study, fault, cause):
    folder, host.faults[NOTES] = study(), [fault] * 4
    with pytest.raises(InputError, match=f"{NOTES} failed to download 4 times.*{cause}"):
        dyadecode.fetch(folder)
    assert {path.name for path in (folder / "data").iterdir()} == {"some epochs", EPOCHS}
    assert statuses(dyadecode.fetch(folder)) == ["present", "downloaded"]
    assert host.asked.count(EPOCHS) == 1


@pytest.mark.parametrize(("step", "left"), [("MiB", []), (".zip", [EPOCHS])])
def test_an_interruption_leaves_nothing_half_written(host, study, monkeypatch, step, left):
    def interrupted(items, *, total, description):
        yield from items
        if description.endswith(step):
            raise KeyboardInterrupt

    folder = study()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(download, "track", interrupted)
        dyadecode.fetch(folder)
    assert contents(folder / "data") == left
    assert statuses(dyadecode.fetch(folder))[0] == ("unpacked" if left else "downloaded")


def test_an_empty_folder_is_not_taken_for_the_data(study, tmp_path):
    (tmp_path / "data/some epochs").mkdir(parents=True)
    dyadecode.fetch(study())
    assert (tmp_path / "data/some epochs/a/b.mat").is_file()


@pytest.mark.parametrize(("known", "message"), [({"md5": "f" * 32}, "MD5"), ({}, "is damaged")])
def test_a_broken_copy_put_there_by_hand_is_named(host, study, tmp_path, known, message):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / EPOCHS).write_bytes(host.files[EPOCHS][:40])
    with pytest.raises(InputError, match=f"{EPOCHS}.*{message}.*Delete it"):
        dyadecode.fetch(study(**known))


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ({"md5": "f" * 32}, "has the MD5 .* another version"),
        ({"size": 1}, "has the size .* another version"),
        ({"name": "other.zip"}, "lists no 'other.zip'"),
        ({"name": "../other.zip"}, "must be plain"),
    ],
)
def test_a_manifest_that_disagrees_with_the_host_downloads_nothing(host, study, known, message):
    with pytest.raises(InputError, match=message):
        dyadecode.fetch(study(**known))
    assert set(host.asked) <= {"article"}


@pytest.mark.parametrize(
    ("faults", "message"), [(["busy"] * 4, "by hand"), (["changed"], "not answer with a list")]
)
def test_a_host_without_a_listing_is_explained(host, study, faults, message):
    host.faults["article"] = list(faults)
    with pytest.raises(InputError, match=message):
        dyadecode.fetch(study())


@pytest.mark.parametrize("name", ["../outside", "..\\outside", "{}/outside", "link"])
def test_a_zip_file_cannot_write_outside_its_folder(host, study, tmp_path, name):
    member = zipfile.ZipInfo(name.format(tmp_path))
    member.external_attr = (stat.S_IFLNK if name == "link" else stat.S_IFREG) << 16
    host.files[EPOCHS] = zipped("harmless", member)
    with pytest.raises(InputError, match="Nothing was unpacked"):
        dyadecode.fetch(study())
    assert contents(tmp_path) == ["data", f"data/{EPOCHS}", "data_manifest.yaml"]


def test_a_full_disk_is_noticed_first(host, study, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    with pytest.raises(InputError, match="10 bytes is free"):
        dyadecode.fetch(study())
    assert host.asked == ["article"]


def test_a_misspelt_file_gets_a_suggestion(study):
    with pytest.raises(InputError, match=r"no file 'raw.zip'.*Raw.zip"):
        dyadecode.fetch(study(), files=["raw.zip"])


def test_the_card_game_goes_from_its_manifest_to_features(host, cli, tmp_path):
    root = replica.write_archive(
        tmp_path / "hosted", replica.games(["Player_sub03_Observer_sub06"], per_round=2)
    )
    host.files = {replica.PARTICIPANTS: (root / replica.PARTICIPANTS).read_bytes()}
    for name in ("Preprocessed", replica.LOG_FOLDER):
        archive = Path(shutil.make_archive(root / name, "zip", root, name))
        host.files[archive.name] = archive.read_bytes()
    dataset = manifest("data")["dataset"] | {"source": host.source}
    dataset["files"][0] = {"name": "Preprocessed.zip"}  # without the real one's checksum
    folder = write_study(tmp_path / "study", "data", dataset=dataset)
    assert cli("fetch", folder).exit_code == 0
    frame = dyadecode.features(folder, features=["published"], brain="deceiver")
    assert frame.filter(regex="^x_").shape == (22, 1770)
    assert set(frame["bart"]) == {13}
