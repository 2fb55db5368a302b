"""The base of every group of settings: frozen, and strict about unknown keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from dyadecode.runtime.errors import InputError, suggest


@dataclass(frozen=True)
class _Unknown:
    """Stands in for an unknown key's value, and so carries the advice to the error message."""

    advice: str


class Settings(BaseModel):
    """Validated settings. Build them from users' input with `parse`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @classmethod
    def parse(cls, content: Any, source: str = "Settings") -> Self:
        """Validate `content`, or raise an InputError with a line for each wrong key."""
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            lines = _describe(error, content)
            raise InputError("\n".join(f"{source}: {line}" for line in lines)) from None

    @model_validator(mode="before")
    @classmethod
    def _mark_unknown_keys(cls, content: Any) -> Any:
        if not isinstance(content, Mapping) or cls.model_config.get("extra") != "forbid":
            return content
        known = [field.alias or name for name, field in cls.model_fields.items()]
        return {
            key: value
            if key in known or key in cls.model_fields
            else _Unknown(suggest(str(key), known))
            for key, value in content.items()
        }


def _describe(error: ValidationError, content: Any) -> list[str]:
    """Word one line per key. A key that may take several forms fails once for each of them."""
    faults: dict[tuple[str, ...], list[Any]] = {}
    for fault in error.errors(include_url=False):
        faults.setdefault(_keys(fault, content), []).append(fault)
    outer = {keys[:depth] for keys in faults for depth in range(len(keys))}
    return [_line(keys, found) for keys, found in faults.items() if keys not in outer]


def _keys(fault: Any, content: Any) -> tuple[str, ...]:
    """Follow a fault's location through the input, which skips pydantic's names for types."""
    keys = []
    for step in fault["loc"]:
        if isinstance(content, Mapping) and step in content:
            keys.append(str(step))
            content = content[step]
        elif isinstance(content, list | tuple) and isinstance(step, int) and step < len(content):
            keys.append(f"item {step + 1}")
            content = content[step]
    if fault["type"] == "missing" and isinstance(fault["loc"][-1], str):
        keys.append(fault["loc"][-1])
    return tuple(keys)


def _line(keys: tuple[str, ...], faults: list[Any]) -> str:
    key, first = ".".join(keys).replace(".item ", ", item "), faults[0]
    if first["type"] == "extra_forbidden":
        return f"unknown key {key!r}. {getattr(first['input'], 'advice', '')}".strip()
    if first["type"] == "missing" and isinstance(first["loc"][-1], str):
        return f"the key {key!r} is required."
    if own := [fault for fault in faults if fault["type"] == "value_error"]:
        message = str(own[0]["ctx"]["error"]).rstrip(".")
        return f"{key}: {message}." if key else f"{message}."
    wanted = dict.fromkeys(_expectation(fault) for fault in faults)
    return f"{key or 'the content'} should be {', or '.join(wanted)}, not {first['input']!r:.60}."


def _expectation(fault: Any) -> str:
    if fault["type"] in {"model_type", "dict_type"}:
        return "a mapping of keys to values"
    if fault["type"] in {"tuple_type", "list_type"}:
        return "a list"
    if fault["type"] == "missing":
        return "a longer list"
    return str(fault["msg"]).removeprefix("Input should be ").split(", unable to")[0]
