"""From the channel names in a file to one person's channels, with standard names and types."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

from dyadecode.runtime.errors import InputError, suggest
from dyadecode.study.recording_settings import ChannelSettings

_PREFIX = re.compile(r"^EEG[ .:_-]+", re.IGNORECASE)
_REFERENCE = re.compile(r"[-_ ](REF|LE|AVG|AV)$", re.IGNORECASE)
_TYPES_BY_NAME = {
    "eog": r".*EOG.*|[HV]EO[LU]?|[LS]O[12]|IO[12]?",
    "ecg": r".*(ECG|EKG).*",
    "emg": r".*EMG.*",
    "stim": r"STATUS|.*TRIG.*|STI ?\d+|STIM|MARKERS?|EVENTS?|DIN ?\d*|TTL.*",
    "misc": r"(EXG|AUX|GSR|EDA|RESP|TEMP|PLET|PPG|ERG|ACC|GYRO|MIC|AUDIO|PHOTO|BUTTON|SYNC|BATT|REF"
    r"|GND|CMS|DRL|TIME|SAMPLE|COUNTER|INDEX|UNNAMED|BIP|PACKET|LABEL|CLASS|CONDITION|TARGET|TRIAL"
    r"|EPOCH|BLOCK|SESSION|SUBJECT|LIE|TRUTH).*",
}
_EARS = {"A1", "A2", "M1", "M2"}
_SHARE_OF_A_STANDARD_CAP = 0.7
# MNE lists these caps in the order of their sockets.
_MONTAGES_IN_SOCKET_ORDER = ("biosemi16", "biosemi32", "biosemi64")


@cache
def standard_montage() -> Any:
    """Return the 10-05 system, under whichever name the installed MNE gives it."""
    from mne.channels import get_builtin_montages, make_standard_montage

    name = "colin27_1005" if "colin27_1005" in get_builtin_montages() else "standard_1005"
    return make_standard_montage(name)


@cache
def _sites() -> dict[str, str]:
    return {name.casefold(): name for name in standard_montage().ch_names}


def standard_name(name: str) -> str:
    """Return a channel's name without padding or ``EEG`` prefix, as the 10-05 system spells it."""
    bare = _bare(name)
    return _sites().get(bare.casefold(), bare)


def load_montage(name: str | None, root: Path) -> Any:
    """Return the montage that the manifest names: one of MNE's, or a file of positions."""
    from mne.channels import get_builtin_montages, make_standard_montage, read_custom_montage

    if name is None:
        return None
    is_file = (root / name).is_file()
    try:
        montage = read_custom_montage(root / name) if is_file else make_standard_montage(name)
    except (ValueError, KeyError, IndexError) as error:
        advice = str(error) if is_file else suggest(name, get_builtin_montages())
        raise InputError(
            f"montage: {name!r} is neither a readable file of positions nor an MNE cap. {advice}"
        ) from error
    montage.rename_channels({old: standard_name(old) for old in montage.ch_names})
    return montage


def propose_heads(names: Sequence[str]) -> tuple[str, str] | None:
    """Return the two patterns that split `names` into two like caps, if there are such."""
    cores = defaultdict(set)
    for name in names:
        name = _PREFIX.sub("", name.strip(" ."))
        for cut in range(1, len(name) - 1):
            cores[f"{name[:cut]}*"].add(name[cut:])
            cores[f"*{name[-cut:]}"].add(name[:-cut])
    large = {
        pattern: {standard_name(core) for core in found}
        for pattern, found in cores.items()
        if len(found) >= max(2, 0.3 * len(names))
    }
    # A1..A32 beside B1..B32 is one BioSemi cap, so a name must be more than a number.
    pairs = [
        (sum(core.casefold() in _sites() for core in shared), -len(one + two), one, two)
        for one, two in combinations(sorted(large), 2)
        if (one[0] == "*") == (two[0] == "*")
        and len(shared := large[one] & large[two]) >= 0.8 * max(len(large[one]), len(large[two]))
        and all(re.fullmatch(r"[A-Za-z].+", core) for core in shared)
        and (
            all(re.search(r"\W|_", pattern.strip("*")) for pattern in (one, two))
            or (_is_standard_cap(list(shared)) and not _is_standard_cap(names))
        )
        and not any(_inside(name, one) and _inside(name, two) for name in names)
    ]
    # One cap may have plain names, and the other a mark.
    plain = {standard_name(name) for name in names}
    pairs = pairs or [
        (len(shared), -len(pattern), f"not {pattern}", pattern)
        for pattern, found in large.items()
        if _is_standard_cap(list(found))
        and len(shared := found & plain) >= max(3, 0.8 * len(found))
        and not _is_standard_cap(names)
    ]
    return max(pairs)[2:] if pairs else None


def select_head(names: Sequence[str], pattern: str | None) -> dict[str, str]:
    """Map the file's names that belong to one person to what the pattern's ``*`` stands for."""
    if pattern is None:
        if heads := propose_heads(names):
            raise InputError(
                f"its channels ({examples(names)}) look like two caps, or repeat a name. Give each "
                f"person a pattern in the recordings table's channels column: {' and '.join(heads)}"
                ". If they are one person's, leave out the repeats with channels: {drop: [...]}."
            )
        return {name: name for name in names}
    if pattern.count("*") != 1:
        raise InputError(f"the channels pattern {pattern!r} needs exactly one *, as in A_* or *S2.")
    own = {name: core for name in names if (core := match_pattern(name, pattern))}
    if not own:
        heads = propose_heads(names)
        raise InputError(
            f"the channels pattern {pattern!r} matches none of its channels, which are named like "
            f"{examples(names)}." + (f" Try {' and '.join(heads)}." if heads else "")
        )
    return own


def match_pattern(name: str, pattern: str) -> str | None:
    """Return what a pattern's ``*`` stands for in `name`. ``not 2_*`` takes the rest, as it is."""
    if (other := pattern.removeprefix("not ")) != pattern:
        return None if _inside(name, other) else name
    return _inside(name, pattern)


def name_channels(
    file_types: Mapping[str, str],
    pattern: str | None,
    settings: ChannelSettings,
    montage_name: str | None = None,
    montage: Any = None,
) -> tuple[dict[str, str], dict[str, str]]:
    """Return the file's name and the type of one person's channels, both by standard name."""
    dropped = {_key(name) for name in settings.drop}
    own = select_head([name for name in file_types if _key(name) not in dropped], pattern)
    renames = {_key(old): new for old, new in settings.rename.items()}
    declared = {_key(name): kind for name, kind in settings.types.items()}
    names, types, explicit = {}, {}, set()
    for source, core in own.items():
        if _is_copy(source, file_types):
            core = core.removesuffix(source[-2:])
        name = standard_name(renames.get(_key(source), renames.get(_key(core), core)))
        keys = [_key(source), _key(core), _key(name)]
        if dropped.isdisjoint(keys):
            kind = next((declared[key] for key in keys if key in declared), None)
            names[source], types[source] = name, kind or infer_type(name, file_types[source])
            explicit |= {source} if kind or _key(name) in map(_key, settings.use) else set()

    cap = [source for source in names if types[source] == "eeg"]
    names |= _number_to_site({source: names[source] for source in cap}, montage_name, montage)
    placed = set(montage.ch_names) if montage else set()
    extras = _extra_inputs([names[source] for source in cap], placed)
    types |= {source: "misc" for source in set(cap) - explicit if names[source] in extras}
    _refuse_repeats({source: name for source, name in names.items() if types[source] == "eeg"})
    sources = {names[source]: source for source in sorted(names, key=lambda s: types[s] == "eeg")}
    order = in_standard_order(list(sources))
    return {name: sources[name] for name in order}, {name: types[sources[name]] for name in order}


def infer_type(name: str, file_type: str) -> str:
    """Return a channel's type. Most formats call everything EEG, so the name has the last word."""
    for kind, pattern in _TYPES_BY_NAME.items():
        is_vague = file_type == "eeg" or (file_type == "misc" and kind != "misc")
        if is_vague and re.fullmatch(pattern, name, re.IGNORECASE):
            return kind
    return file_type if file_type in ("eeg", "eog", "ecg", "emg", "stim") else "misc"


def find_channel(name: str, own: Mapping[str, str], file_names: Sequence[str]) -> str | None:
    """Return the file's name for a channel of this person's, or else for one that both share."""
    known = {_key(source): source for source in file_names} | {_key(n): s for n, s in own.items()}
    return known.get(_key(name))


def positions_for(names: Sequence[str]) -> Any:
    """Return the standard montage if `names` are scalp sites, which BioSemi's C3 and F4 are not."""
    return standard_montage() if _is_standard_cap(names) else None


def in_standard_order(names: Sequence[str]) -> list[str]:
    """Sort names in a way that depends on no file, with A2 before A10."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(6), name), name))


def examples(names: Sequence[str]) -> str:
    """Show a few names from both ends of a list."""
    shown = list(names) if len(names) <= 8 else [*names[:4], "...", *names[-3:]]
    return ", ".join(shown)


def _bare(name: str) -> str:
    return _REFERENCE.sub("", _PREFIX.sub("", name.strip(" .\0"))).strip(" .") or name


def _key(name: str) -> str:
    return _bare(name).casefold()


def _inside(name: str, pattern: str) -> str | None:
    before, _, after = (re.escape(part) for part in pattern.strip().partition("*"))
    for spelling in (name.strip(" ."), _PREFIX.sub("", name.strip(" .")), _bare(name)):
        if found := re.fullmatch(f"{before}(.+){after}", spelling, re.IGNORECASE):
            return found[1]
    return None


def _is_standard_cap(names: Sequence[str]) -> bool:
    known = sum(_key(name) in _sites() for name in names)
    return known > 0 and known >= _SHARE_OF_A_STANDARD_CAP * len(names)


def _extra_inputs(cap: Sequence[str], placed: set[str]) -> set[str]:
    """Beside sites or numbers, an odd name is far more often an extra input than a brain signal."""
    unknown = {name for name in cap if name not in placed and name.casefold() not in _sites()}
    if _is_standard_cap(cap):
        return unknown | _EARS
    words = {name for name in unknown if not re.search(r"\d", name)}
    return words if len(words) <= (1 - _SHARE_OF_A_STANDARD_CAP) * len(cap) else set()


def _number_to_site(cap: dict[str, str], montage_name: str | None, montage: Any) -> dict[str, str]:
    """Rename a numbered cap (Ch1, 1, or BioSemi's A1 to B32) after the montage's sites."""
    if montage is None:
        return {}
    from mne.channels import get_builtin_montages

    sites = montage.ch_names
    known = {site.casefold(): site for site in sites}
    matched = {s: known[name.casefold()] for s, name in cap.items() if name.casefold() in known}
    if len(matched) > len(cap) / 2:
        return matched
    numbers = {source: number for source, name in cap.items() if (number := _socket(name))}
    by_number = {_socket(site): site for site in sites}
    if None not in by_number or (len(by_number) >= len(sites) - 1 > 1):  # such as E1 to E128, Cz
        if renamed := {s: by_number[n] for s, n in numbers.items() if n in by_number}:
            return renamed
    elif sorted(numbers.values()) == list(range(1, len(sites) + 1)) and (
        montage_name in _MONTAGES_IN_SOCKET_ORDER
        or not (montage_name in get_builtin_montages() or str(montage_name).startswith("standard"))
    ):
        return {source: sites[number - 1] for source, number in numbers.items()}
    raise InputError(
        f"its {len(cap)} EEG channels ({examples(list(cap.values()))}) do not fit the montage "
        f"{montage_name} ({examples(sites)}). Name the right montage, or map the names with "
        "channels: {rename: {Ch1: Fp1, ...}}."
    )


def _socket(name: str) -> int | None:
    if found := re.fullmatch(r"(?:Ch|Chan|Channel|E|EEG)?[ _-]?(\d+)", name, re.IGNORECASE):
        return int(found[1])
    if found := re.fullmatch(r"([AB])(\d+)", name, re.IGNORECASE):
        return int(found[2]) + 32 * (found[1].upper() == "B")
    return None


def _is_copy(name: str, names: Mapping[str, str]) -> bool:
    """Tell whether MNE numbered a repeated name, as opposed to a cap numbered Ch-0 to Ch-31."""
    siblings = [f"{name[:-2]}-{number}" in names for number in range(4)]
    return bool(re.fullmatch(r".+-[0-2]", name)) and all(siblings[:2]) and not siblings[3]


def _refuse_repeats(names: dict[str, str]) -> None:
    seen: dict[str, str] = {}
    for source, name in names.items():
        key = _key(name)
        if key in seen:
            raise InputError(
                f"the channels {seen[key]!r} and {source!r} have the same name. If they are two "
                "people's, give each a pattern such as *-0 in the recordings table's channels "
                f"column. Otherwise leave one out with channels: {{drop: [{source}]}}."
            )
        seen[key] = source
