"""The one type that every analysis returns, and its stored form."""

import json
import math
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dyadecode.runtime.errors import InputError
from dyadecode.runtime.files import write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT_VERSION = 1


class Unit(TypedDict):
    """One dyad's value."""

    dyad: str
    value: float | None
    n_trials: int | None


class Exclusion(TypedDict):
    """Something that was left out, and why."""

    what: str
    reason: str


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """The answer to one question. What does not apply is None.

    Attributes
    ----------
    analysis, statistic : str
        The question asked, and the name of what `value` measures.
    value, ci, p : float, (float, float), float
        The estimate, its 95% interval and its p-value, corrected if it belongs to a family.
    p_uncorrected : float
        In a family of tests, the p-value before correction.
    n_permutations, n_trials : int
        The null values behind `p`, and the trials scored.
    chance : float
        The mean of the null.
    conclusion : str
        The answer in one plain sentence.
    notes : list of str
        What else a reader must know, such as a confound in the design.
    units, excluded, parts
        Each dyad's value; everything left out; named sub-results.
    baselines : dict of str to float
        What can be scored without a valid test, or without the brain.
    published : dict of str to float
        In a reproduction, the published figures, under the names of the fields they match.
    plan : dict
        In a study with a frozen plan, whether this result is confirmatory, and any differences.
    tables, arrays : dict
        Null values, held-out scores, curves and maps.
    settings, input_hashes, versions : dict
        What is needed to compute the result again.
    """

    analysis: str
    statistic: str | None = None
    value: float | None = None
    ci: tuple[float, float] | None = None
    p: float | None = None
    p_uncorrected: float | None = None
    n_permutations: int | None = None
    n_trials: int | None = None
    chance: float | None = None
    conclusion: str | None = None
    notes: list[str] = field(default_factory=list)
    units: list[Unit] = field(default_factory=list)
    excluded: list[Exclusion] = field(default_factory=list)
    parts: dict[str, "Result"] = field(default_factory=dict)
    baselines: dict[str, float] = field(default_factory=dict)
    published: dict[str, Any] | None = None
    plan: dict[str, Any] | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    input_hashes: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        numbers = {self.statistic or "value": self.value, "p": self.p}
        shown = [f"{name}={number:.3g}" for name, number in numbers.items() if number is not None]
        return f"<Result {' '.join([self.analysis, *shown])}>"

    def to_dict(self, *, details: bool = False) -> dict[str, Any]:
        """Return the JSON form; with `details`, the tables and arrays too."""
        content: dict[str, Any] = {"format_version": FORMAT_VERSION}
        for name in (entry.name for entry in fields(self)):
            if name not in ("parts", "tables", "arrays"):
                content[name] = _plain(getattr(self, name))
        content["parts"] = {key: part.to_dict(details=details) for key, part in self.parts.items()}
        if details:
            content["tables"] = {
                key: {str(name): _plain(table[name].tolist()) for name in table}
                for key, table in self.tables.items()
            }
            content["arrays"] = {
                key: {
                    "dtype": array.dtype.str,
                    "shape": array.shape,
                    "values": _plain(array.ravel()),
                }
                for key, array in self.arrays.items()
            }
        return content

    def to_json(self, *, details: bool = False) -> str:
        """Return strict JSON text; with `details`, the tables and arrays too."""
        indent = None if details else 2
        return json.dumps(self.to_dict(details=details), indent=indent, allow_nan=False)

    def save(self, path: str | Path) -> None:
        """Write the whole result to a JSON file."""
        write_text(Path(path), self.to_json(details=True))

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "Result":
        """Rebuild a result from `to_dict`'s output."""
        content = dict(content)
        if (version := content.pop("format_version")) > FORMAT_VERSION:
            raise InputError(f"its format, version {version}, needs a newer dyadecode")
        content["ci"] = content["ci"] and tuple(content["ci"])
        content["parts"] = {key: cls.from_dict(part) for key, part in content["parts"].items()}
        content["tables"] = {
            key: pd.DataFrame(table) for key, table in content.get("tables", {}).items()
        }
        content["arrays"] = {
            key: np.array(array["values"], dtype=array["dtype"]).reshape(array["shape"])
            for key, array in content.get("arrays", {}).items()
        }
        return cls(**content)

    @classmethod
    def load(cls, path: str | Path) -> "Result":
        """Read a result that `save` or ``--json`` wrote."""
        try:
            return cls.from_dict(json.loads(Path(path).read_bytes()))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} cannot be read as a result: {error}. Run that analysis again."
            ) from error

    def to_frame(self) -> pd.DataFrame:
        """Return a tidy table with one row for this result and one for each part, at any depth."""
        return pd.DataFrame(self._rows(self.analysis))

    def _rows(self, path: str) -> list[dict[str, Any]]:
        low, high = self.ci or (None, None)
        row = {"result": path, "statistic": self.statistic, "value": self.value}
        row |= {"ci_low": low, "ci_high": high}
        for name in ("p", "p_uncorrected", "chance", "n_permutations", "n_trials"):
            row[name] = getattr(self, name)
        below = [part._rows(f"{path}/{name}") for name, part in self.parts.items()]
        return [row, *(row for rows in below for row in rows)]

    def plot(self) -> "Figure":
        """Draw this result's main figure."""
        from dyadecode import report

        return report.plot(self)

    def _repr_html_(self) -> str:
        from dyadecode import report

        return report.notebook_html(self)


def _plain(value: Any) -> Any:
    """Convert to what JSON holds. Numbers that are not finite become None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if value is pd.NA or value is pd.NaT else str(value)
