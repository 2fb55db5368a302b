"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class InputError(ValueError):
    """A file, setting or option is wrong. The message names it and the remedy."""


class DesignError(InputError):
    """The study is sound, but its design cannot answer the question asked."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the closest of `choices`, or lists them."""
    choices = list(choices)
    if close := get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(choices[:20])}{', ...' if len(choices) > 20 else ''}."


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Name the install command if one of `modules`, which `extra` provides, is missing."""
    for module in modules:
        try:
            found = find_spec(module) is not None
        except ImportError:
            found = False
        if not found:
            raise InputError(
                f"{purpose} needs {module}, from the extra dyadecode[{extra}]. "
                f'In the dyadecode folder, run: pip install ".[{extra}]"'
            )
