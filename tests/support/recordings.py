"""Small recordings and studies whose right answers are known."""

import struct

import mne
import numpy as np
import pandas as pd
import yaml

CAP = ["Fp1", "Fz", "Cz", "Pz", "O1", "O2"]
UNCLEANED = {"preprocess": False, "reject": False, "features": ["mean"], "epoch": {"tmax": 0.5}}
"""Settings under which a feature is the plain mean of the first half second."""


def noise(n_channels, seconds, sfreq=100.0, seed=0):
    return np.random.default_rng(seed).normal(0, 1e-5, (n_channels, round(seconds * sfreq)))


def make_raw(data, names=CAP, sfreq=100.0, markers=(), types="eeg", first_samp=0):
    info = mne.create_info(list(names), sfreq, types, verbose="error")
    raw = mne.io.RawArray(data, info, first_samp=first_samp, verbose="error")
    if len(markers):
        times, texts = zip(*markers, strict=True)
        raw.set_annotations(mne.Annotations(times, 0.0, texts))
    return raw


def numbered(onsets, seconds, sfreq=100.0, seed=0, n_channels=6):
    """Noise in which trial k stands 100 k µV high, so that a mean tells which trial was cut."""
    data = noise(n_channels, seconds, sfreq, seed)
    for number, onset in enumerate(onsets, 1):
        start = round(onset * sfreq)
        data[:, start : start + round(0.5 * sfreq)] += number * 1e-4
    return data


def trial_numbers(table, column="x_Cz_mean_w0"):
    return (table[column] / 100).round().tolist()


def irregular(count, seed=0, start=3.0):
    return (start + np.cumsum(np.random.default_rng(seed).uniform(1.5, 3, count))).round(2)


def save(raw, path):
    if path.suffix == ".fif":
        raw.save(path, overwrite=True, verbose="error")
    else:
        raw.export(path, overwrite=True, verbose="error")
    return path


def write_study(folder, recordings, trials=None, **manifest):
    """Write a study's tables. Dyad, session, deceiver and alternating labels are filled in."""
    ids = {"dyad": "d1", "session": "1"}
    pd.DataFrame([ids | row for row in recordings]).to_csv(folder / "recordings.csv", index=False)
    manifest = {"name": "test", "recordings": "recordings.csv", **manifest}
    if trials is not None:
        table = pd.DataFrame(trials)
        usual = ids | {"deceiver": "A", "label": np.resize(["lie", "truth"], len(table))}
        table = table.assign(**{name: value for name, value in usual.items() if name not in table})
        table.to_csv(folder / "trials.csv", index=False)
        manifest["trials"] = "trials.csv"
    (folder / "data_manifest.yaml").write_text(yaml.safe_dump(manifest))
    return folder


def write_xdf(path, streams):
    """Write streams of (name, nominal rate, time stamps, samples). Rate 0 is a marker stream."""

    def chunk(tag, content):
        return struct.pack("<BIH", 4, len(content) + 2, tag) + content

    content = b"XDF:" + chunk(1, b"<info><version>1.0</version></info>")
    for number, (name, rate, stamps, samples) in enumerate(streams, 1):
        kind, form, count = ("EEG", "float32", len(CAP)) if rate else ("Markers", "string", 1)
        labels = "".join(f"<channel><label>{c}</label><unit>uV</unit></channel>" for c in CAP)
        header = (
            f"<info><name>{name}</name><type>{kind}</type><channel_count>{count}</channel_count>"
            f"<nominal_srate>{rate}</nominal_srate><channel_format>{form}</channel_format>"
            f"<desc><channels>{labels if rate else ''}</channels></desc></info>"
        )
        body = b"".join(
            struct.pack("<Bd", 8, stamp)
            + (
                sample.astype("<f4").tobytes()
                if rate
                else bytes([1, len(sample)]) + sample.encode()
            )
            for stamp, sample in zip(stamps, samples, strict=True)
        )
        prefix = struct.pack("<I", number)
        content += chunk(2, prefix + header.encode())
        content += chunk(3, prefix + struct.pack("<BI", 4, len(stamps)) + body)
        content += chunk(4, prefix + struct.pack("<dd", stamps[0], 0.0))
    path.write_bytes(content)
    return path
