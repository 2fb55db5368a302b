"""Collect a table's problems, so that users fix them all in one go."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from dyadecode.runtime.errors import InputError


class Problems(list[str]):
    """Messages of one line each. They travel in an InputError as its lines."""

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Note an InputError or a failure to read, and carry on after the block."""
        try:
            yield
        except (InputError, OSError) as error:
            self.extend(str(error).splitlines())

    def raise_any(self) -> None:
        """Raise what was collected."""
        if self:
            raise InputError("\n".join(dict.fromkeys(self)))


def listing(items: Iterable[object], most: int = 5) -> str:
    """Join a few items, and count the rest."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def quoted(items: Iterable[object], most: int = 5) -> str:
    """Join a few distinct cells, quoted so that spaces and control characters show."""
    return listing((f"{str(item)[:60]!r}" for item in dict.fromkeys(items)), most)


def at(source: str, rows: Iterable[object]) -> str:
    """Name rows of a table, as in ``trials.csv, rows 4, 9``."""
    rows = list(rows)
    return f"{source}, row{'s' if len(rows) > 1 else ''} {listing(rows)}"
