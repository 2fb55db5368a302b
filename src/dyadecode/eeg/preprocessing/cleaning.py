"""The cleaning steps in order, and the record of what they did."""

import logging
from typing import Any, TypedDict

import mne
import numpy as np
from numpy.typing import NDArray

from dyadecode.eeg.channels import propose_heads
from dyadecode.eeg.preprocessing import bad_channels, ica
from dyadecode.eeg.preprocessing.artefacts import Artefact, find_artefacts
from dyadecode.eeg.preprocessing.filters import choose_notch, filter_and_resample
from dyadecode.eeg.preprocessing.planning import Plan, plan
from dyadecode.eeg.preprocessing.segments import mean_spectra, sample_segments
from dyadecode.runtime.errors import InputError
from dyadecode.study.signal_settings import PreprocessSettings

logger = logging.getLogger(__name__)

_SECONDS_FOR_SPECTRA = 120
_SECONDS_FOR_CHANNELS = 200
_SECONDS_FOR_ICA = 600
_HIGHEST_SHOWN = 125.0  # Hz
_CHUNK_SAMPLES = 8192


class Record(TypedDict):
    """What cleaning measured and changed. JSON can hold it.

    Attributes
    ----------
    sfreq : float
        The sampling rate afterwards.
    bandpass : [float | None, float | None]
    notch : float | None
    bad_channels : list of str
        Marked in the file or found; `bad_reasons` says why. Those that could not be interpolated
        are also in `unrepaired_channels`.
    rank, n_components : int | None
        The dimensions of the good channels, and the components fitted in them.
    removed_components : list of dict
    adapted : dict of str to str
        For each step that was changed or skipped, how and why.
    frequencies, spectrum_before, spectrum_after : list of float
        The median channel's power in dB re 1 µV²/Hz. The last ends at the new Nyquist frequency.
    messages : list of str
        All of this in words, for a log.
    """

    sfreq: float
    bandpass: list[float | None]
    notch: float | None
    bad_channels: list[str]
    bad_reasons: dict[str, str]
    unrepaired_channels: list[str]
    rank: int | None
    n_components: int | None
    removed_components: list[Artefact]
    adapted: dict[str, str]
    frequencies: list[float]
    spectrum_before: list[float]
    spectrum_after: list[float]
    messages: list[str]


def preprocess(raw: Any, **settings: Any) -> Any:
    """Clean one person's EEG, and return it as a new Raw.

    The steps are band-pass, notch, downsampling, bad channels, ICA and the reference. A default
    that cannot apply is adapted or skipped, and logged. A frequency that you give is used or
    refused.

    Parameters
    ----------
    raw : mne.io.Raw
        One head, in volts. Left unchanged.
    **settings
        The keys of a manifest's ``preprocess``; False switches a step off. The defaults are
        ``bandpass=(1, 45)``, ``notch="auto"``, ``bad_channels=True``, ``ica=True``,
        ``reference="average"`` and ``resample=250``.

    Returns
    -------
    mne.io.Raw
        With the same channels. Only those that could not be interpolated are still marked bad.
    """
    parsed = PreprocessSettings.parse(settings, "preprocess")
    if not isinstance(raw, mne.io.BaseRaw):
        raise InputError(f"preprocess takes an MNE Raw, not {type(raw).__name__}.")
    if heads := propose_heads([raw.ch_names[pick] for pick in _picks(raw, eeg=True)]):
        raise InputError(
            f"The channels look like two caps ({' and '.join(heads)}), and a joint reference would "
            "mix the two brains. Pick one person's channels first."
        )
    cleaned = raw.copy().load_data(verbose="error")
    triggers = _count_triggers(cleaned)
    _, record = clean(cleaned, parsed)
    if (lost := triggers - _count_triggers(cleaned)) > 0:
        logger.warning(
            "Downsampling merged %d of %d triggers. Read the events from the original Raw.",
            lost,
            triggers,
        )
    for message in record["messages"]:
        logger.info(message)
    return cleaned


def clean(raw: Any, settings: PreprocessSettings) -> tuple[Any, Record]:
    """Clean one person's preloaded Raw in place, and return it with the record."""
    with mne.use_log_level("error"):
        return raw, _clean(raw, settings)


def _clean(raw: Any, settings: PreprocessSettings) -> Record:
    # Sorted by name, so that the order of the channels in the file changes nothing.
    eeg = np.array(
        sorted(_picks(raw, eeg=True), key=lambda pick: raw.ch_names[pick].casefold()), dtype=np.intp
    )
    names = [raw.ch_names[pick] for pick in eeg]
    steps = plan(settings, raw.info["sfreq"], names)
    adapted = dict(steps.adapted)
    filtered = _picks(raw, eeg=True, eog=True)
    bad = {name: "marked bad in the file" for name in names if name in raw.info["bads"]}
    bad = _bridge_gaps(raw, eeg, filtered) | bad

    segments = sample_segments(raw, eeg, _SECONDS_FOR_SPECTRA)
    frequencies, before = mean_spectra(segments, raw.info["sfreq"])
    mains, no_notch = choose_notch(steps, raw.info, frequencies, before)
    if no_notch:
        adapted["notch"] = no_notch
    if settings.bad_channels:
        bad = bad_channels.find_flat(segments, names) | bad
    _require_good_channels(bad, names)
    filter_and_resample(raw, filtered, steps, mains)
    if settings.bad_channels:
        others = eeg[[name not in bad for name in names]]
        segments = sample_segments(raw, others, _SECONDS_FOR_CHANNELS)
        bad |= bad_channels.find_noisy(segments, [raw.ch_names[pick] for pick in others])
    _require_good_channels(bad, names)

    good = np.array([name not in bad for name in names])
    positions = bad_channels.scalp_positions(raw.info, eeg)
    operator = np.eye(len(eeg))
    rank = count = None
    artefacts: list[Artefact] = []
    if settings.ica:
        outcome = _remove_artefacts(raw, eeg[good], positions[good], steps)
        if isinstance(outcome, str):
            adapted["ica"] = f"skipped: {outcome}"
        else:
            operator[np.ix_(good, good)], rank, count, artefacts = outcome
    weights, repaired = bad_channels.interpolation_weights(positions, ~good)
    operator[repaired] = weights @ operator
    usable = good | repaired
    operator = _reference(operator, steps, names, usable)
    _apply(raw, eeg, operator)
    unrepaired = [name for name, is_usable in zip(names, usable, strict=True) if not is_usable]
    raw.info["bads"] = [name for name in raw.info["bads"] if name not in names] + unrepaired
    if steps.reference:
        raw.set_eeg_reference([])  # tells MNE that the data carry their own reference

    _, after = mean_spectra(sample_segments(raw, eeg, _SECONDS_FOR_SPECTRA), steps.sfreq)
    shown = int((frequencies <= _HIGHEST_SHOWN).sum())
    record = Record(
        sfreq=float(steps.sfreq),
        bandpass=[steps.low, steps.high],
        notch=mains,
        bad_channels=sorted(bad),
        bad_reasons=bad,
        unrepaired_channels=unrepaired,
        rank=rank,
        n_components=count,
        removed_components=artefacts,
        adapted=adapted,
        frequencies=frequencies[:shown].round(3).tolist(),
        spectrum_before=_median_decibels(before[:, :shown]),
        spectrum_after=_median_decibels(after[:, :shown]),
        messages=[],
    )
    record["messages"] = _in_words(record)
    return record


def _picks(raw: Any, **types: bool) -> NDArray[np.intp]:
    return np.asarray(mne.pick_types(raw.info, exclude=(), **types), dtype=np.intp)


def _count_triggers(raw: Any) -> int:
    codes = (raw[int(pick), :][0][0] for pick in _picks(raw, stim=True))
    return sum(int(np.count_nonzero(code[np.diff(code, prepend=0) != 0])) for code in codes)


def _bridge_gaps(raw: Any, eeg: NDArray[np.intp], picks: NDArray[np.intp]) -> dict[str, str]:
    """Draw lines across missing samples, which a filter would spread, and return empty channels.

    Gaps in the other EEG channels are annotated as bad, so that no trial uses the lines.
    """
    empty = {}
    gaps = np.zeros(raw.n_times, dtype=bool)
    for pick in picks:
        signal = raw[int(pick), :][0][0]
        if np.isfinite(signal.sum()):
            continue
        missing = ~np.isfinite(signal)
        present = np.flatnonzero(~missing)
        signal[missing] = (
            np.interp(np.flatnonzero(missing), present, signal[present]) if len(present) else 0
        )
        raw[int(pick), :] = signal
        if pick in eeg and missing.mean() > 0.5:
            empty[raw.ch_names[pick]] = f"{missing.mean():.0%} of its samples are missing"
        elif pick in eeg and raw.ch_names[pick] not in raw.info["bads"]:
            gaps |= missing
    if gaps.any():
        edges = np.flatnonzero(np.diff(gaps, prepend=False, append=False)) / raw.info["sfreq"]
        raw.annotations.append(edges[::2] + raw.first_time, edges[1::2] - edges[::2], "BAD_missing")
    return empty


def _require_good_channels(bad: dict[str, str], names: list[str]) -> None:
    if 2 * len(bad) > len(names):
        examples = "; ".join(f"{name}: {reason}" for name, reason in list(bad.items())[:3])
        raise InputError(
            f"{len(bad)} of {len(names)} EEG channels are bad ({examples}). Drop the channels "
            "that were not in use, or exclude the recording."
        )


def _remove_artefacts(
    raw: Any, picks: NDArray[np.intp], positions: NDArray[np.float64], steps: Plan
) -> tuple[NDArray[np.float64], int, int, list[Artefact]] | str:
    """Return the cleaning matrix, rank, component count and artefacts, or why ICA cannot run."""
    eog = [pick for pick in _picks(raw, eog=True) if raw.ch_names[pick] not in raw.info["bads"]]
    segments = sample_segments(raw, np.array([*picks, *eog]), _SECONDS_FOR_ICA)
    segments = segments[:, ica.ordinary_segments(segments[: len(picks)])]
    scalp, eyes = segments[: len(picks)], segments[len(picks) :]
    components, rank = ica.fit_components(scalp, steps.sfreq)
    if isinstance(components, str):
        return components
    names = [raw.ch_names[pick] for pick in picks]
    band = (raw.info["highpass"], min(raw.info["lowpass"], 0.45 * steps.sfreq))
    artefacts = find_artefacts(components, scalp, eyes, positions, names, band)
    removal = components.removal([artefact["component"] for artefact in artefacts])
    return removal, rank, len(components.unmixing), artefacts


def _reference(
    operator: NDArray[np.float64], steps: Plan, names: list[str], usable: NDArray[np.bool_]
) -> NDArray[np.float64]:
    if not steps.reference:
        return operator
    rows = usable if steps.reference == "average" else np.isin(names, steps.reference)
    if (rows & ~usable).any():
        raise InputError(
            f"The reference {names[np.argmax(rows & ~usable)]} is a bad channel, and has no "
            "position to interpolate it at. Choose another `reference`, or give a montage."
        )
    return np.asarray(operator - np.outer(usable, operator[rows].mean(axis=0)))


def _apply(raw: Any, picks: NDArray[np.intp], operator: NDArray[np.float64]) -> None:
    """Remove components, interpolate and re-reference in one pass: all three mix channels."""
    if np.array_equal(operator, np.eye(len(picks))):
        return
    for start in range(0, raw.n_times, _CHUNK_SAMPLES):
        chunk = picks, slice(start, start + _CHUNK_SAMPLES)
        raw[chunk] = operator @ raw[chunk][0]


def _median_decibels(spectra: NDArray[np.float64]) -> list[float]:
    return list((10 * np.log10(np.maximum(np.median(spectra, axis=0), 1e-20))).round(2).tolist())


def _in_words(record: Record) -> list[str]:
    messages = [f"{step}: {how}" for step, how in record["adapted"].items()]
    for name, reason in record["bad_reasons"].items():
        unrepaired = name in record["unrepaired_channels"]
        outcome = "cannot be interpolated without positions" if unrepaired else "interpolated"
        messages.append(f"{name} {outcome} ({reason})")
    if record["n_components"]:
        kinds = [artefact["kind"] for artefact in record["removed_components"]]
        messages.append(
            f"removed {kinds.count('eye')} eye and {kinds.count('muscle')} muscle components "
            f"of {record['n_components']}"
        )
    return messages
