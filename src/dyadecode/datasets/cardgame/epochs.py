"""The Preprocessed ``.mat`` files, checked against all that is assumed of them."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dyadecode.runtime.errors import InputError

SFREQ = 100.0
CHANNELS = (
    *("F7", "F3", "Fz", "F4", "F8", "FC5", "FC1", "FC2", "FC6", "T7", "C3", "Cz", "C4", "T8"),
    *("CP5", "CP1", "CP2", "CP6", "P7", "P3", "Pz", "P4", "P8", "PO3", "PO4", "O1", "O2"),
    *("F9", "F10", "Fp2"),
)
MILLISECONDS = {"decision": np.arange(-500, 3000, 10), "feedback": np.arange(-200, 1000, 10)}
STRUCTS = {"deceiver": "player", "observer": "observer"}

_CLASS_NAMES = {
    "decision": ["sponL", "sponT", "instL", "instT"],
    "feedback": ["Correct", "Incorrect"],
}
_FIELDS = ("fs", "x", "clab", "y", "className", "t")
_PLAUSIBLE_MICROVOLTS = (1e-2, 1e4)


@dataclass(frozen=True, eq=False)
class StoredEpochs:
    """One file's epochs, in time order.

    Attributes
    ----------
    classes : ndarray of int, shape (epochs,)
        The row of ``y`` that marks each epoch.
    signals : dict of str to ndarray, shape (epochs, channels, samples)
        Microvolts by role, with channels in the order of `CHANNELS`.
    """

    classes: NDArray[np.intp]
    signals: dict[str, NDArray[np.float64]]


def read_epochs(path: Path, kind: str) -> StoredEpochs:
    """Read a ``decision`` or ``feedback`` file."""
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        content = loadmat(path, simplify_cells=True)
    except (MatReadError, ValueError, OSError, TypeError, IndexError, zlib.error) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Download it again.") from error
    except NotImplementedError as error:
        raise _mismatch(str(path), "the format", "MATLAB v7.3", "v7") from error
    classes, signals = {}, {}
    for role, name in STRUCTS.items():
        if not isinstance(struct := content.get(name), dict):
            found = [key for key in content if not key.startswith("__")]
            raise _mismatch(str(path), "the content", found, "the structs player and observer")
        where = f"{path} ({name})"
        _check_header(struct, kind, where)
        classes[role] = _classes(struct, where)
        signals[role] = _signals(struct, where)
    if not np.array_equal(classes["deceiver"], classes["observer"]):
        raise _mismatch(str(path), "the observer's y", "different", "the player's")
    return StoredEpochs(classes["deceiver"], signals)


def _check_header(struct: dict[str, Any], kind: str, where: str) -> None:
    if not set(_FIELDS) <= set(struct):
        raise _mismatch(where, "the list of fields", list(struct), list(_FIELDS))
    if not np.array_equal(struct["fs"], SFREQ):
        raise _mismatch(where, "the sampling rate fs", f"{struct['fs']} Hz", f"{SFREQ:g} Hz")
    times, expected = np.ravel(struct["t"]), MILLISECONDS[kind]
    if not np.array_equal(times, expected):
        raise _mismatch(where, "the time axis t", _span(times), _span(expected))
    if (names := _texts(struct["className"])) != _CLASS_NAMES[kind]:
        raise _mismatch(where, "className", names, _CLASS_NAMES[kind])
    channels = _texts(struct["clab"])
    if sorted(channels) != sorted(CHANNELS):
        lacks, adds = set(CHANNELS) - set(channels), set(channels) - set(CHANNELS)
        found = f"{len(channels)} channels (lacking {sorted(lacks)}, adding {sorted(adds)})"
        raise _mismatch(where, "clab", found, f"the archive's {len(CHANNELS)}")
    n_epochs = np.shape(struct["y"])[-1:]
    shapes = {"y": (len(names), *n_epochs), "x": (len(times), len(channels), *n_epochs)}
    for name, shape in shapes.items():
        if np.shape(struct[name]) != shape:
            raise _mismatch(where, f"the shape of {name}", np.shape(struct[name]), shape)


def _classes(struct: dict[str, Any], where: str) -> NDArray[np.intp]:
    marks = np.asarray(struct["y"]) != 0
    if len(wrong := np.flatnonzero(marks.sum(axis=0) != 1)):
        column = marks[:, wrong[0]].astype(int).tolist()
        raise _mismatch(where, f"y of epoch {wrong[0] + 1}", column, "exactly one 1")
    return np.asarray(marks.argmax(axis=0))


def _signals(struct: dict[str, Any], where: str) -> NDArray[np.float64]:
    # The order of channels differs between sessions.
    stored = _texts(struct["clab"])
    signals = np.asarray(struct["x"], dtype=np.float64).T[:, [stored.index(c) for c in CHANNELS]]
    ranges = np.ptp(signals, axis=2)
    if len(wrong := np.argwhere(~np.isfinite(ranges))):
        epoch, channel = wrong[0]
        what = f"x of epoch {epoch + 1}, channel {CHANNELS[channel]}"
        raise _mismatch(where, what, "not finite", "numbers")
    low, high = _PLAUSIBLE_MICROVOLTS
    if not low < (typical := np.median(ranges)) < high:
        raise _mismatch(where, "an epoch's typical range", f"{typical:.3g}", "tens of microvolts")
    return signals


def _texts(cells: Any) -> list[str]:
    return [str(cell).strip() for cell in np.ravel(cells)]


def _span(times: NDArray[Any]) -> str:
    return f"{len(times)} samples" + (f" from {times[0]} to {times[-1]} ms" if len(times) else "")


def _mismatch(where: str, what: str, found: object, expected: object) -> InputError:
    return InputError(
        f"{where}: {what} is {found}, but {expected} was expected. This reader is written for "
        "version 3 of the archive: use that version's files as they were downloaded."
    )
