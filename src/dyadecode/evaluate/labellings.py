"""Many labellings of the same trials, packed so that a large study's take little memory."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from dyadecode.evaluate.arrays import ABSENT, Labels, Rows

_CELLS_WORTH_UNPACKING_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Labellings:
    """A matrix of trials by labellings. Indexing it by rows unpacks them; nothing else copies.

    Each byte holds the labels of several trials. One more trial, the last, is always `ABSENT`.
    """

    _packed: NDArray[np.uint8]
    _bits: int
    _rows: Rows

    @classmethod
    def of(cls, blocks: Sequence[Labels]) -> "Labellings":
        """Pack matrices of labels side by side."""
        bits = 2 if max(block.max(initial=0) for block in blocks) - ABSENT < 4 else 4
        n_rows, per_byte = len(blocks[0]), 8 // bits
        edges = np.cumsum([0, *(block.shape[1] for block in blocks)])
        packed = np.zeros((n_rows // per_byte + 1, edges[-1]), np.uint8)
        for block, start, stop in zip(blocks, edges, edges[1:], strict=False):
            for place in range(per_byte):
                codes = (block[place::per_byte] - ABSENT).astype(np.uint8)
                packed[: len(codes), start:stop] |= codes << place * bits
        return cls(packed, bits, np.arange(n_rows))

    @property
    def shape(self) -> tuple[int, int]:
        """Trials and labellings."""
        return len(self._rows), self._packed.shape[1]

    def __getitem__(self, rows: slice | Rows) -> Labels:
        byte, place = np.divmod(self._rows[rows], 8 // self._bits)
        codes = self._packed[byte]
        codes >>= (place * self._bits).astype(np.uint8)[:, None]
        codes &= 2**self._bits - 1
        labels = codes.view(np.int8)
        labels += ABSENT
        return labels

    def unpacked_if_small(self) -> "Labellings | Labels":
        """Return what is quickest to read many times, within a bound on memory."""
        return self[:] if self.shape[0] * self.shape[1] <= _CELLS_WORTH_UNPACKING_ONCE else self

    def of_rows(self, rows: Rows) -> "Labellings":
        """Keep some trials."""
        return replace(self, _rows=self._rows[rows])

    def batch(self, columns: slice) -> "Labellings":
        """Keep some labellings."""
        return replace(self, _packed=self._packed[:, columns])

    def spread(self, rows: Rows, n_rows: int) -> "Labellings":
        """Undo `of_rows`: place these trials at `rows` of `n_rows`, whose others are absent."""
        places = np.full(n_rows, len(self._packed) * (8 // self._bits) - 1)
        places[rows] = self._rows
        return replace(self, _rows=places)

    def distinct(self) -> tuple["Labellings", Rows]:
        """Return the labellings that differ as packed, and which of them each one is."""
        numbers: dict[bytes, int] = {}
        keys = (hashlib.sha1(column).digest() for column in np.ascontiguousarray(self._packed.T))
        copies = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
        first = np.unique(copies, return_index=True)[1]
        return replace(self, _packed=self._packed.take(first, axis=1)), copies
