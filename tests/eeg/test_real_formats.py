"""Public files of each format load with the right channels and events, or are refused truly."""

from collections import Counter

import numpy as np
import pytest

from dyadecode import InputError
from dyadecode.eeg.channels import load_montage
from dyadecode.eeg.reading import peek_channels, read_header, read_signal
from dyadecode.eeg.recording import Recording
from dyadecode.eeg.xdf import eeg_streams
from dyadecode.study.recording_settings import RecordingKeys

FORMATS = {
    "brainvision/test.vhdr": (
        {"eeg": 26, "misc": 6},
        {"Stimulus/S255": 5, "Stimulus/S253": 2},
        "Fp1",
    ),
    "brainvision/test_old_layout_latin1_software_filter.vhdr": (
        {"eeg": 24, "eog": 4, "misc": 1},
        {},
        "POz",
    ),
    "edf/test.edf": ({"eeg": 136, "misc": 2, "stim": 1}, {"type A": 3, "type B": 1}, "A1"),
    "edf/test_edf_overlapping_annotations.edf": ({"eeg": 64}, {"T0": 19, "T1": 10, "T2": 9}, "FC5"),
    "edf/test_edf_stim_channel.edf": (
        {"eeg": 19, "eog": 2, "ecg": 2, "stim": 1, "misc": 1},
        {},
        "Fp1",
    ),
    "bdf/test.bdf": ({"eeg": 64, "eog": 3, "misc": 5, "stim": 1}, {"128": 1}, "Iz"),
    "bdf/test_bdf_stim_channel.bdf": ({"eeg": 3, "stim": 1}, {"1": 7, "2": 1, "4": 1}, "Cz"),
    "eeglab/test_raw_2021.set": ({"eeg": 3}, {"square": 4, "rt": 2}, "000"),
    "eeglab/test_epochs_onefile.set": ({"eeg": 2}, {"S255/S  9": 2, "S  8": 1}, "Fp1"),
    "../eeglab_sample/eeglab_data.set": ({"eeg": 30, "eog": 2}, {"square": 80, "rt": 74}, "Fpz"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_types_events_and_amplitude(shared, name):
    types, events, channel = FORMATS[name]
    recording = Recording(shared / "eeg/formats" / name)
    header = read_header(recording, RecordingKeys())
    assert Counter(header.types.values()) == types
    assert events.items() <= Counter(header.marker_names).items()
    assert channel in header.eeg
    raw = read_signal(recording, header, header.eeg)
    assert 5e-7 < np.median(raw.get_data("eeg").std(axis=1)) < 5e-4


def test_a_repeated_label_is_refused_until_one_is_dropped(shared):
    recording = Recording(shared / "eeg/formats/edf/duplicate_channel_labels.edf")
    with pytest.raises(InputError, match="'EEG F1-Ref-0' and 'EEG F1-Ref-1' have the same name"):
        read_header(recording, RecordingKeys())
    settings = RecordingKeys(channels={"drop": ["EEG F1-Ref-1"]})
    assert read_header(recording, settings).eeg == ["F1", "F2"]


def test_biosemi_sockets_get_no_positions_from_sites_of_the_same_name(shared):
    recording = Recording(shared / "eeg/formats/edf/test.edf")
    header = read_header(recording, RecordingKeys())
    assert "C3" in header.eeg
    assert read_signal(recording, header, header.eeg).get_montage() is None


def test_a_part_of_a_recording_points_to_its_header(shared):
    with pytest.raises(InputError, match=r"List test\.vhdr instead"):
        read_header(Recording(shared / "eeg/formats/brainvision/test.eeg"), RecordingKeys())


def test_a_file_of_positions_is_a_montage(shared):
    assert "Fpz" in load_montage("eeglab_chan32.locs", shared / "eeg/eeglab_sample").ch_names


def test_xdf_streams_go_by_type_and_an_amplifier_without_a_head_is_refused(shared):
    path = shared / "eeg/hypyp_dyad/dyad-example-noise.xdf"
    first, second = eeg_streams(path)
    assert (first, second) == ("LSLOutletHS1-EEG", "LSLOutletHS2-EEG")
    assert peek_channels(path)[:2] == ["Ch1", "Ch2"]
    header = read_header(Recording(path, stream=first), RecordingKeys())
    assert (len(header.eeg), header.sfreq, header.scale) == (32, 500, 1)
    assert header.pace * 500 == pytest.approx(500.001, abs=1e-3)
    with pytest.raises(InputError, match=r"typical amplitude of 0\.0\d+ V.*no brain signal"):
        read_header(Recording(path, stream=second), RecordingKeys())
    with pytest.raises(InputError, match=f"2 EEG streams.*{first}, {second}"):
        read_header(Recording(path), RecordingKeys())


def test_xdf_markers_are_timed_from_each_streams_first_sample(shared):
    path = shared / "eeg/hypyp_dyad/dyad-example-with-markers.xdf"
    one, two = (read_header(Recording(path, stream=s), RecordingKeys()) for s in eeg_streams(path))
    assert one.marker_names == two.marker_names == ["ev1"] * 12
    assert one.marker_times - two.marker_times == pytest.approx(0.0138, abs=1e-4)
