from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.recordings import CAP

from dyadecode import InputError
from dyadecode.eeg.channels import load_montage, name_channels, propose_heads, standard_montage
from dyadecode.study.recording_settings import ChannelSettings

SOCKETS = [f"{bank}{number}" for bank in "AB" for number in range(1, 33)]
TWO_HEADS = [("*-0", "*-1"), ("*S1", "*S2"), ("1-*", "2-*"), ("A_*", "B_*"), ("*_L", "*_R")]


def eeg(names, pattern=None, montage=None, **settings):
    sources, types = name_channels(
        dict.fromkeys(names, "eeg"),
        pattern,
        ChannelSettings(**settings),
        montage,
        load_montage(montage, Path()),
    )
    return {name: source for name, source in sources.items() if types[name] == "eeg"}


def spell(pattern, cap):
    return [pattern.replace("*", name) for name in cap]


@pytest.mark.parametrize("patterns", TWO_HEADS)
def test_two_heads_get_standard_names(patterns):
    names = [*spell(patterns[0], CAP), *spell(patterns[1], CAP), "Status"]
    assert propose_heads(names) == patterns
    for pattern in patterns:
        assert eeg(names, pattern) == dict(zip(CAP, spell(pattern, CAP), strict=True))
    with pytest.raises(InputError, match="look like two caps"):
        eeg(names)


def test_two_numbered_caps_take_a_montage():
    names = spell("1-*", SOCKETS) + spell("2-*", SOCKETS)
    assert propose_heads(names) == ("1-*", "2-*")
    sites = eeg(names, "2-*", "biosemi64")
    assert [sites[name] for name in ("Fp1", "Fpz", "Cz", "O2")] == [
        "2-A1",
        "2-B1",
        "2-B16",
        "2-B32",
    ]


@pytest.mark.parametrize(
    "names",
    [
        SOCKETS,
        CAP,
        ["C3", "C4", "P3", "P4"],
        ["FC1", "FC2", "CP1", "CP2"],
        [f"Ch{number}" for number in range(1, 33)],
        [f"Ch-{number}" for number in range(32)],
        [f"EEG {number:03}" for number in range(200)],
        spell("EEG *-Ref", CAP),
    ],
)
def test_one_cap_is_not_taken_for_two(names):
    assert len(eeg(names)) == len(names)


def test_the_whole_standard_system_is_one_cap():
    assert propose_heads(standard_montage().ch_names) is None


@given(
    st.permutations(CAP),
    st.sampled_from([str.upper, str.lower, str]),
    st.sampled_from(["*", "EEG *", "EEG.*", "*..", " * ", "EEG *-Ref"]),
)
def test_order_case_padding_and_prefix_change_nothing(order, case, form):
    assert list(eeg(spell(form, map(case, order)))) == list(eeg(CAP))


def test_a_pattern_that_matches_nothing_shows_names_and_offers_patterns():
    with pytest.raises(InputError, match=r"'P1_\*' matches none.*A_Fp1.*Try A_\* and B_\*"):
        eeg(spell("A_*", CAP) + spell("B_*", CAP), "P1_*")


def test_a_numbered_cap_takes_a_mapping_or_a_numbered_montage():
    assert eeg(["1", "2"], rename={1: "CZ", 2: "Pz"}) == {"Cz": "1", "Pz": "2"}
    assert eeg(["1", "2", "32"], montage="GSN-HydroCel-32") == {"E1": "1", "E2": "2", "E32": "32"}
    with pytest.raises(InputError, match="do not fit the montage biosemi32"):
        eeg(SOCKETS, montage="biosemi32")


def test_extra_inputs_are_not_eeg_unless_the_manifest_says_so():
    names = [*CAP, "M1", "Lux", "VEOG", "Mic"]
    assert set(eeg(names)) == set(CAP)
    assert set(eeg(names, types={"m1": "eeg", "Fp1": "eog"})) == {*CAP[1:], "M1"}
