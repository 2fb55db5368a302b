import numpy as np
import pytest

from dyadecode import InputError
from dyadecode.eeg.markers import marker_key, trials_from_markers
from dyadecode.eeg.recording import Header
from dyadecode.eeg.triggers import active_spans, trigger_markers
from dyadecode.study.recording_settings import AnswerSettings, MarkerSettings

LABELS = [1, 0, 0, 1, 1, 0]


def trials(markers, **rules):
    times, names = zip(*sorted(markers), strict=True)
    header = Header(1000, 100, {}, {}, marker_times=np.array(times), marker_names=list(names))
    return trials_from_markers(header, MarkerSettings(**rules))


def labelled(lag):
    starts = [(5.0 * k + 5, "go") for k in range(6)]
    return starts + [(5.0 * k + 5 + lag, "L" if lie else "T") for k, lie in enumerate(LABELS)]


def test_spellings_of_one_code():
    assert {marker_key(name) for name in ("Stimulus/S  1", "S 1", "s1", "1", "1.0")} == {"1"}
    assert marker_key("Response/R  1") != "1"


def test_a_label_after_its_onset_and_a_lost_one():
    markers = [marker for marker in labelled(+3) if marker[0] != 18]
    found = trials(markers, onset="go", lie="L", truth="T")
    np.testing.assert_array_equal(found["label"], [1, 0, np.nan, 1, 1, 0])


def test_cues_before_the_onset_are_never_given_to_the_trial_before():
    with pytest.raises(InputError, match="labelled: after, before or block"):
        trials(labelled(-1), onset="go", lie="L", truth="T")
    found = trials(labelled(-1), onset="go", lie="L", truth="T", labelled="before")
    assert found["label"].tolist() == LABELS


def test_blocks_conditions_roles_and_times():
    markers = [(5.0 * k + 5, "go") for k in range(4)]
    markers += [(4, "L"), (14, "T"), (4.5, "p1"), (10.002, "p2"), (6.5, "key"), (17, "key")]
    found = trials(
        markers,
        onset="go",
        lie="L",
        truth="T",
        labelled="block",
        block=["L", "T"],
        deceiver={"first": "p1", "second": "p2"},
        columns={"condition": {"early": "L", "late": "T"}},
        times={"response": "key"},
    )
    assert found["label"].tolist() == [1, 1, 0, 0]
    assert found["block"].tolist() == ["1", "1", "2", "2"]
    assert found["deceiver"].tolist() == ["first", "second", "second", "second"]
    assert found["condition"].tolist() == ["early", "early", "late", "late"]
    np.testing.assert_array_equal(found["response"], [6.5, np.nan, 17, np.nan])


def test_a_marker_that_is_not_there_lists_those_that_are():
    with pytest.raises(InputError, match=r"no marker 'start'.*'go' \(6\)"):
        trials(labelled(1), onset="start")


@pytest.mark.parametrize(("rest", "biosemi"), [(0, False), (0x1FF00, True)])
def test_triggers_on_adjacent_samples_are_all_found(rest, biosemi):
    channel = np.full(3000, float(rest))
    channel[[1000, 1001, 1002]] += [7, 3, 9]
    assert trigger_markers(channel, 1000, biosemi=biosemi) == [(1, "7"), (1.001, "3"), (1.002, "9")]


def test_an_analogue_pulse_is_a_trigger_and_noise_is_none():
    channel = np.random.default_rng(0).normal(0, 1e-5, 3000)
    assert trigger_markers(channel, 1000, biosemi=False) == []
    channel[500:520] += 4e-3
    assert trigger_markers(channel, 1000, biosemi=False) == [(0.5, "1")]


def test_a_microphone_gives_each_answers_start_and_end():
    loudness = np.ones(20_000)
    # Two syllables, a quiet answer and a click.
    for start, end, level in [
        (2000, 2300, 30),
        (2400, 2800, 25),
        (9000, 9500, 12),
        (15000, 15005, 40),
    ]:
        loudness[start:end] = level
    sound = loudness * np.random.default_rng(0).normal(size=20_000)
    spans = active_spans(sound, 1000, AnswerSettings(channel="Mic"))
    assert spans == pytest.approx(np.array([[2, 2.8], [9, 9.5]]), abs=0.02)
    with pytest.raises(InputError, match="never rises above its noise"):
        active_spans(sound / loudness, 1000, AnswerSettings(channel="Mic"))


def test_a_button_gives_press_and_release():
    button = np.full(5000, 5.0)
    button[1200:1210] = 0
    assert active_spans(button, 1000, AnswerSettings(channel="B")).tolist() == [[1.2, 1.21]]
