import mne

from dyadecode.eeg.reading import quiet


def test_mne_stays_silent_until_the_last_of_two_overlapping_users_leaves():
    with mne.use_log_level("info"):
        level = mne.utils.logger.level
        first, second = quiet(), quiet()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert mne.utils.logger.level > level
        assert mne.utils.logger.level == level
