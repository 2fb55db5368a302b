import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.recordings import irregular

from dyadecode.eeg.clocks import AmbiguousMatchError, MatchError, fit_clock

REGULAR = 5 + 4.0 * np.arange(30)


def fit(reference, other, **options):
    return fit_clock((reference, ["t"] * len(reference)), (other, ["t"] * len(other)), **options)


@pytest.mark.parametrize("slope", [1000.012 / 1000, 1 + 0.4 / 120, 1 - 0.4 / 1200])
def test_offset_and_drift_equal_the_least_squares_line(slope):
    reference = irregular(500)
    other = (7.25 + slope * reference).round(3)
    clock = fit(reference, other)
    assert [clock.slope, clock.offset] == pytest.approx(np.polyfit(reference, other, 1))
    assert clock.residual == pytest.approx(np.abs(clock(reference) - other).max())
    assert clock.residual < 1e-3


@given(st.integers(0, 10_000), st.integers(12, 300), st.floats(-2e-3, 2e-3), st.floats(-1e4, 2e9))
def test_lost_and_extra_triggers_never_mispair(seed, count, drift, offset):
    rng = np.random.default_rng(seed)
    truth = irregular(count, seed)
    seen = [np.sort(rng.permutation(count)[count // 12 :]) for _ in range(2)]
    extra = rng.choice(truth, 1) + 0.7
    other = np.sort(np.r_[truth[seen[1]] + rng.normal(0, 0.002, len(seen[1])), extra])
    clock = fit(truth[seen[0]], offset + (1 + drift) * other)
    assert len(clock.pairs) == len(np.intersect1d(*seen))
    assert np.abs(truth[seen[0]][clock.pairs[:, 0]] - other[clock.pairs[:, 1]]).max() < 0.02


@pytest.mark.parametrize("swap", [False, True])
def test_the_eleventh_of_thirty_regular_triggers_may_be_lost(swap):
    both = [REGULAR, np.delete(REGULAR, 10) + 2.5]
    clock = fit(*both[::-1]) if swap else fit(*both)
    assert clock.offset == pytest.approx(-2.5 if swap else 2.5)
    assert len(clock.pairs) == 29


@pytest.mark.parametrize(
    ("reference", "other"),
    [
        (REGULAR, REGULAR[1:]),
        (REGULAR, REGULAR[5:20]),
        (np.delete(REGULAR, 10), np.delete(REGULAR, 11)),
        # Here a shift by one pairs more triggers than the truth does.
        (np.delete(REGULAR, [5, 12, 20]), np.delete(REGULAR, [6, 13, 21])),
    ],
)
def test_an_ambiguous_match_is_refused(reference, other):
    with pytest.raises(AmbiguousMatchError, match="ambiguous"):
        fit(reference, other + 2.5)


def test_jitter_within_the_tolerance_still_tells_triggers_apart():
    reference = REGULAR + np.random.default_rng(0).uniform(-0.02, 0.02, 30)
    assert fit(reference, reference[1:] + 2.5).offset == pytest.approx(2.5)


def test_names_tell_regular_triggers_apart():
    names = np.random.default_rng(0).choice(["lie", "truth"], 30).tolist()
    assert fit_clock((REGULAR, names), (REGULAR[3:] - 9, names[3:])).offset == pytest.approx(-9)


def test_each_persons_own_key_presses_do_not_get_in_the_way():
    shared, lists = irregular(40), []
    for seed in (1, 2):
        times = np.r_[shared, np.random.default_rng(seed).uniform(0, 95, 60)]
        order = np.argsort(times)
        lists.append((times[order] + seed, ["t" if at < 40 else "key" for at in order]))
    assert fit_clock(*lists).offset == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("count", [8, 30, 200])
def test_unrelated_recordings_are_not_aligned(count):
    for seed in range(15):
        with pytest.raises(MatchError):
            fit(irregular(count, seed), irregular(count, seed + 100))


def test_times_after_lost_samples_are_in_doubt():
    reference = irregular(40)
    clock = fit(reference, reference + 2 - 0.3 * (np.arange(40) >= 35))
    assert clock(reference)[:35] == pytest.approx(reference[:35] + 2)
    assert np.isnan(clock(reference)[35:]).all()


def test_a_fit_is_reused_for_the_same_markers_and_settings_alone():
    reference = irregular(40)
    other = reference + 2
    other[20] += 0.03
    clock = fit(reference, other)
    assert fit(reference.copy(), other.copy()) is clock
    assert (len(clock.pairs), len(fit(reference, other, tolerance=0.01).pairs)) == (40, 39)
    other += 1
    assert fit(reference, other).offset == pytest.approx(clock.offset + 1)
    with pytest.raises(MatchError, match="share no marker"):
        fit_clock((reference, ["t"] * 40), (other, ["u"] * 40))
