import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dyadecode.runtime import cache

VALUE = {"array": np.arange(6.0).reshape(2, 3), "nested": [1, None, "µ"]}


def test_values_come_back_as_stored(tmp_path):
    table = pd.DataFrame({"id": ["01", "NA"], "x": [1.5, np.nan]})
    cache.store(tmp_path, "../a/b", ["key"], VALUE | {"table": table})
    found = cache.load(tmp_path, "../a/b", ["key"])
    pd.testing.assert_frame_equal(found.pop("table"), table)
    np.testing.assert_equal(found, VALUE)
    assert cache.load(tmp_path, "../a/b", ["other key"]) is None


def test_keys_depend_on_the_version(monkeypatch):
    before = cache.digest("key")
    monkeypatch.setattr(cache, "__version__", "99")
    assert cache.digest("key") != before


@settings(max_examples=300)
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 7), st.booleans())
def test_a_damaged_entry_is_never_a_wrong_value(tmp_path_factory, where, bit, cut):
    folder = tmp_path_factory.getbasetemp() / "damaged"
    cache.store(folder, "name", "key", VALUE)
    [path] = folder.rglob("*.npz")
    content = bytearray(path.read_bytes())
    content[int(where * len(content))] ^= 1 << bit
    path.write_bytes(content[: int(where * len(content))] if cut else content)
    np.testing.assert_equal(cache.cached(folder, "name", "key", lambda: VALUE), VALUE)


def test_a_full_disk_leaves_no_partial_entry(tmp_path, monkeypatch, caplog):
    def fill(path, **_):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez", fill)
    assert cache.cached(tmp_path, "name", "key", lambda: 5) == 5
    assert "No space left" in caplog.text
    assert not list(tmp_path.rglob("*.npz"))


@pytest.mark.parametrize("keep", [1, 3])
def test_trying_settings_does_not_fill_the_disk(tmp_path, keep):
    for key in range(6):
        cache.store(tmp_path, "name", key, key, keep=keep)
        assert cache.load(tmp_path, "name", key) == key
    assert len(list(tmp_path.rglob("*.npz"))) == keep


def test_an_edit_that_keeps_size_and_time_is_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_SECONDS_TO_SETTLE", -1)
    path, memos = tmp_path / "data", tmp_path / "hashes"
    path.write_bytes(b"one")
    before, status = cache.content_hashes([path], memos), path.stat()
    assert list(memos.iterdir())
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_bytes(b"two")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert cache.content_hashes([path], memos) != before
