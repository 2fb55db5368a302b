"""The manifest: what a study is made of, and how it is processed."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, field_validator, model_validator

from dyadecode.study.columns import standard_name
from dyadecode.study.recording_settings import RecordingKeys
from dyadecode.study.settings import Settings
from dyadecode.study.signal_settings import SignalKeys

MANIFEST_NAME = "data_manifest.yaml"
FORMAT_VERSION = 1

_MEANINGS = {"lie", "truth", "exclude"}


def _as_texts(value: Any) -> Any:
    values = value if isinstance(value, list | tuple | set) else [value]
    return [str(item).strip() if isinstance(item, str | int | float) else item for item in values]


Texts = Annotated[list[str], BeforeValidator(_as_texts)]
"""One value or a list of them, as text."""


class Dataset(Settings):
    """A published dataset. `name` picks the adapter, and other keys are the adapter's own."""

    model_config = ConfigDict(extra="allow")

    name: str
    root: Path = Path()
    source: Any = None
    version: str | None = None
    licence: str | None = None
    citation: str | None = None
    files: Any = None
    options: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies defaults)


class Bids(Settings):
    """A BIDS folder, and how its people form pairs."""

    root: Path
    pairs: (
        Literal["channels", "subject", "session", "acquisition", "participants", "none"] | None
    ) = None
    channels: dict[str, str] = {}  # noqa: RUF012
    subject: str | None = None
    column: str | None = None
    task: str | None = None
    deceivers: dict[str, str] = {}  # noqa: RUF012

    @field_validator("subject")
    @classmethod
    def _pattern_marks_the_dyad(cls, pattern: str | None) -> str | None:
        if pattern and (re.sub(r"[^()]", "", pattern) != "()" or pattern.count("*") > 1):
            raise ValueError("put the dyad's part in brackets, with one * at most, as in '(*)?'")
        return pattern


class Exclude(Settings):
    """Recordings or trials to leave out: those that match every key given."""

    dyad: Texts | None = None
    session: Texts | None = None
    person: Texts | None = None
    run: Texts | None = None
    file: Texts | None = None
    trial: Texts | None = None
    reason: str = "excluded in the manifest"

    @property
    def conditions(self) -> dict[str, list[str]]:
        """The keys that were given, without the reason."""
        return self.model_dump(exclude={"reason"}, exclude_none=True)

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not self.conditions:
            raise ValueError("name a dyad, session, person, run, file or trial to exclude")
        if self.trial is not None and self.file is not None:
            raise ValueError("name a trial by its dyad and session, not by its file")
        return self


class Manifest(RecordingKeys, SignalKeys):
    """The content of data_manifest.yaml. docs/manifest.md describes each key.

    Paths are as written. `Study.path` resolves them.
    """

    format_version: int = FORMAT_VERSION
    name: str | None = None
    modality: Literal["eeg", "fmri"] = "eeg"
    recordings: Path | None = None
    trials: Path | None = None
    table: Path | None = None
    dataset: Dataset | None = None
    bids: Bids | None = None
    columns: dict[str, str] = {}  # noqa: RUF012
    constants: dict[str, str] = {}  # noqa: RUF012
    milliseconds: Texts = []  # noqa: RUF012
    labels: dict[str, Literal["lie", "truth", "exclude"]] = {}  # noqa: RUF012
    where: dict[str, Texts] = {}  # noqa: RUF012
    adjust: Texts = []  # noqa: RUF012
    exclude: list[Exclude] = []  # noqa: RUF012
    mask: Path | None = None
    fmri: dict[str, Any] = {}  # noqa: RUF012

    @field_validator("format_version")
    @classmethod
    def _not_from_the_future(cls, version: int) -> int:
        if version > FORMAT_VERSION:
            raise ValueError(f"this release reads up to version {FORMAT_VERSION}. Update dyadecode")
        return version

    @field_validator("dataset", mode="before")
    @classmethod
    def _dataset_by_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @field_validator("bids", mode="before")
    @classmethod
    def _bids_by_root(cls, value: Any) -> Any:
        return {"root": value} if isinstance(value, str | Path) else value

    @field_validator("labels", mode="before")
    @classmethod
    def _spelling_to_label(cls, value: Any) -> Any:
        """Accept both ``{bluff: lie}`` and ``{lie: [bluff, deceive]}``."""
        if not isinstance(value, Mapping):
            return value
        pairs = [
            (str(key).strip().casefold(), str(text).casefold())
            for key, texts in value.items()
            for text in _as_texts(texts)
        ]
        if not {label for _, label in pairs} <= _MEANINGS:
            if not {key for key, _ in pairs} <= _MEANINGS:
                raise ValueError("map each spelling to lie, truth or exclude, as in {bluff: lie}")
            pairs = [(spelling, label) for label, spelling in pairs]
        if len(dict(pairs)) < len(set(pairs)):
            raise ValueError("one spelling is given two meanings")
        return dict(pairs)

    @field_validator("where", "columns", "constants")
    @classmethod
    def _standard_keys(cls, by_column: dict[str, Any]) -> dict[str, Any]:
        return {standard_name(name): value for name, value in by_column.items()}

    @field_validator("adjust", "milliseconds")
    @classmethod
    def _standard_columns(cls, names: list[str]) -> list[str]:
        return [standard_name(name) for name in names]

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        named = [key for key in ("recordings", "table", "dataset", "bids") if getattr(self, key)]
        if len(named) > 1:
            raise ValueError(f"{' and '.join(named)} each name the study's data. Keep one")
        return self
