"""The slow work on one recording, in two cached steps: cleaning, then features.

The cleaned signal is kept so that new trials, windows or features, and the analyses of waveforms
and synchrony, start from it. Neither step sees a label.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from dyadecode.eeg.rejection import rejection_reasons
from dyadecode.evaluate.data import Matrix, Values
from dyadecode.pipeline.comparable import SAME_RATE
from dyadecode.pipeline.headers import Source, cache_folder
from dyadecode.pipeline.placement import TOUCHES_A_GAP, touches
from dyadecode.runtime import cache
from dyadecode.runtime.errors import InputError
from dyadecode.study.recording_settings import EpochSettings
from dyadecode.study.signal_settings import PreprocessSettings
from dyadecode.study.study import Study

_COPIES_WHILE_CLEANING = 2.5
_BYTES_OF_A_WORKER = 4e8
_SAMPLES_CLEANED_PER_SECOND = 8e6
_ICA_SECONDS_PER_CHANNEL_PAIR = 1.5e-3


class Cleaned(TypedDict):
    """A cleaned recording: EEG channels first, in volts. `record` is that of preprocessing."""

    signal: Matrix
    names: list[str]
    types: list[str]
    gaps: Values
    record: dict[str, Any]


class Measured(TypedDict):
    """The features of a recording's trials.

    `values` has the shape (kept trials, channels, features, windows). `reasons` has an entry for
    every trial, which is empty for those kept and for those that had no place to begin with.
    """

    values: Matrix
    kept: np.typing.NDArray[np.bool_]
    reasons: list[str]
    channels: list[str]
    peripheral: list[str]
    features: list[str]
    record: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Job:
    """One recording, with the channels, rate and epochs (see `Part.zeros`) that it must give."""

    study: Study
    source: Source
    channels: list[str]
    sfreq: float
    epoch: EpochSettings
    zeros: Values

    @property
    def name(self) -> str:
        """How messages refer to it."""
        return self.source.recording.name

    @property
    def n_times(self) -> int:
        """The samples in an epoch."""
        return round((self.epoch.tmax - self.epoch.tmin) * self.sfreq)

    @property
    def preprocess(self) -> PreprocessSettings:
        """The manifest's settings, with the rate that the whole study shares."""
        settings = self.study.manifest.preprocess
        is_faster = self.source.header.sfreq / self.sfreq - 1 > SAME_RATE
        return settings.model_copy(update={"resample": self.sfreq}) if is_faster else settings

    @property
    def n_bytes(self) -> float:
        """An estimate of the memory that a worker needs for it."""
        epochs = 4.0 * len(self.zeros) * len(self.channels) * self.n_times
        return _BYTES_OF_A_WORKER + 8 * _COPIES_WHILE_CLEANING * self._n_samples + epochs

    @property
    def seconds(self) -> float:
        """An estimate of the time that it takes."""
        ica = self.preprocess.ica * _ICA_SECONDS_PER_CHANNEL_PAIR * min(len(self.channels), 64) ** 2
        return 0.1 + ica + self._n_samples / _SAMPLES_CLEANED_PER_SECOND

    @property
    def _n_samples(self) -> float:
        return self.source.header.seconds * self.source.header.sfreq * len(self.channels)

    def cleaned(self) -> Cleaned:
        """Return the cleaned recording."""
        folder = cache_folder(self.study, "signals")
        return cache.cached(folder, self.name, self.cleaning_key, self._clean, keep=2)

    def measured(self) -> Measured:
        """Return the features."""
        return cache.cached(*self._features_entry(), self._measure)

    def measured_before(self) -> Measured | None:
        """Return the features if they are in the cache."""
        found: Measured | None = cache.load(*self._features_entry())
        return found

    def cut(self, cleaned: Cleaned, chosen: Any, channels: list[str]) -> Matrix:
        """Return the `chosen` trials' epochs, shape (trials, channels, samples)."""
        signal, sfreq = cleaned["signal"], cleaned["record"]["sfreq"]
        starts = np.floor(self.zeros[chosen] * sfreq + 0.5 + 1e-6) + round(self.epoch.tmin * sfreq)
        # Rounding at the new rate can push an epoch one sample past an end.
        starts = starts.astype(int).clip(0, signal.shape[1] - self.n_times)
        picks = [cleaned["names"].index(name) for name in channels]
        epochs = np.empty((len(starts), len(picks), self.n_times), dtype=np.float32)
        for epoch, start in zip(epochs, starts, strict=True):
            epoch[:] = signal[picks, start : start + self.n_times]
        return epochs

    @contextmanager
    def named_errors(self) -> Iterator[None]:
        """Say which recording an error is about."""
        try:
            yield
        except InputError as error:
            if self.name in str(error):
                raise
            raise InputError(f"{self.source.recording.file.name} ({self.name}): {error}") from error

    @property
    def cleaning_key(self) -> list[Any]:
        """All that the cleaned signal depends on."""
        explicit = sorted(self.preprocess.model_fields_set & {"bandpass"})
        settings = [self.preprocess, explicit, self.study.manifest.montage]
        return [self.source.signal_key, self.channels, settings]

    def _features_entry(self) -> tuple[Path | None, str, list[Any]]:
        manifest = self.study.manifest
        settings = [self.epoch, self.sfreq, manifest.reject, manifest.windows, manifest.features]
        key = [self.cleaning_key, self.zeros, settings]
        return cache_folder(self.study, "features"), self.name, key

    def _clean(self) -> Cleaned:
        from dyadecode.eeg.channels import load_montage
        from dyadecode.eeg.preprocessing import clean
        from dyadecode.eeg.reading import quiet, read_signal

        with quiet(), self.named_errors():
            montage = load_montage(self.study.manifest.montage, self.study.root)
            raw = read_signal(self.source.recording, self.source.header, self.channels, montage)
            raw, record = clean(raw, self.preprocess)
        onsets, durations = raw.annotations.onset - raw.first_time, raw.annotations.duration
        is_missing = raw.annotations.description == "BAD_missing"
        signal = np.empty((len(raw.ch_names), raw.n_times), dtype=np.float32)
        for pick, row in enumerate(signal):  # the whole would be copied in double precision first
            row[:] = np.nan_to_num(raw.get_data([pick])[0], copy=False)
        return Cleaned(
            signal=signal,
            names=raw.ch_names,
            types=raw.get_channel_types(),
            gaps=np.column_stack([onsets, onsets + durations])[is_missing],
            record=dict(record),
        )

    def _measure(self) -> Measured:
        from dyadecode.eeg.features import compute_features

        manifest, cleaned = self.study.manifest, self.cleaned()
        record = cleaned["record"]
        usable = [name for name in self.channels if name not in record["unrepaired_channels"]]
        kinds = zip(cleaned["names"], cleaned["types"], strict=True)
        peripheral = [name for name, kind in kinds if kind in ("eog", "emg")]

        placed = ~np.isnan(self.zeros)
        spans = self.zeros + self.epoch.tmin, self.zeros + self.epoch.tmax
        in_gap = placed & touches(cleaned["gaps"], *spans)
        reasons = np.where(in_gap, TOUCHES_A_GAP, "").astype(object)
        whole = placed & ~in_gap
        found = rejection_reasons(self.cut(cleaned, whole, usable), usable, manifest.reject)
        reasons[whole] = [f"gross artefact: {reason}" if reason else "" for reason in found]
        kept = placed & (reasons == "")
        with self.named_errors():
            features = compute_features(
                self.cut(cleaned, kept, usable + peripheral),
                self.sfreq,
                features=manifest.features,
                length=manifest.windows.length,
                overlap=manifest.windows.overlap,
            )
        return Measured(
            values=features.values,
            kept=kept,
            reasons=reasons.tolist(),
            channels=usable,
            peripheral=peripheral,
            features=features.features,
            record=record | {"messages": record["messages"] + features.notes},
        )
