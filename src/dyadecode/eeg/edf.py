"""The one thing that MNE does not check in EDF and BDF files: that time runs on."""

from pathlib import Path

from dyadecode.runtime.errors import InputError


def require_continuous(path: Path) -> None:
    """Refuse an EDF+D file with pauses. MNE would join its samples but not move its markers."""
    with path.open("rb") as stream:
        fixed = stream.read(256)
        if fixed[192:197] not in (b"EDF+D", b"BDF+D"):
            return
        count, width = int(fixed[252:256]), 3 if fixed.startswith(b"\xff") else 2
        fields = stream.read(256 * count)
        labels = [fields[16 * signal :][:16] for signal in range(count)]
        sizes = [width * int(fields[216 * count + 8 * signal :][:8]) for signal in range(count)]
        first = next(signal for signal in range(count) if b"DF Annotations" in labels[signal])
        last = (path.stat().st_size - 256 * (count + 1)) // sum(sizes) - 1
        starts = []
        for record in (0, last):  # each record's annotations open with its own start time
            stream.seek(256 * (count + 1) + record * sum(sizes) + sum(sizes[:first]))
            starts.append(float(stream.read(sizes[first]).partition(b"\x14")[0]))
    paused = starts[1] - starts[0] - last * float(fixed[244:252])
    if paused > 1e-3:
        raise InputError(
            f"it is a discontinuous EDF+ file with {paused:g} s of pauses, so its markers would "
            "point at the wrong samples. Save each stretch as its own file, and list them as runs."
        )
