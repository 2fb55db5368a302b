import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dyadecode.eeg.rejection import rejection_reasons

NAMES = ["Fz", "Cz", "Pz", "Oz"]


def spoilt():
    epochs = np.random.default_rng(0).normal(0, 1e-5, (30, 4, 100))
    epochs[3, 2, 50] += 1e-3
    epochs[7] = 0
    epochs[9, 0, 0] = np.nan
    return epochs


def dropped(epochs, reject="auto"):
    return {trial: why for trial, why in enumerate(rejection_reasons(epochs, NAMES, reject)) if why}


def test_gross_flat_and_incomplete_trials_go_with_their_reasons():
    reasons = dropped(spoilt())
    assert list(reasons) == [3, 7, 9]
    assert reasons[3].startswith("Pz spans 10")
    assert (reasons[7], reasons[9]) == ("flat on every channel", "missing samples")


@given(gain=st.floats(1e-2, 1e3), offset=st.floats(-0.3, 0.3))
def test_the_limit_follows_the_recordings_own_amplitude(gain, offset):
    assert list(dropped(gain * spoilt() + offset)) == [3, 7, 9]


def test_neither_a_large_nor_a_quiet_channel_costs_trials():
    epochs = spoilt()
    epochs[:, 0] *= 10
    epochs[:, 1] *= 0.01
    epochs[5, 1] *= 50
    assert list(dropped(epochs)) == [3, 7, 9]


def test_a_limit_in_microvolts_or_none():
    assert list(dropped(spoilt(), 2000.0)) == [7, 9]
    assert len(dropped(spoilt(), 20.0)) == 30
    assert list(dropped(spoilt(), False)) == [9]


def test_flat_trials_go_even_if_they_are_the_majority():
    epochs = spoilt()
    epochs[10:] *= 1e-6  # what a filter leaves after an amplifier has stopped
    assert list(dropped(epochs)) == [3, 7, 9, *range(10, 30)]
