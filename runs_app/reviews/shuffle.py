"""A random order of a run's positions that can be read from either end without listing them."""

import random
import struct

_ROUNDS = 8


class Shuffle:
    """A Feistel network over random tables. A value past the size is put through it again."""

    def __init__(self, seed: str, size: int) -> None:
        self._size = size
        self._half = max(3, (size.bit_length() + 1) // 2)
        self._mask = (1 << self._half) - 1
        source, width = random.Random(seed), 1 << self._half
        self._tables = [
            struct.unpack(f"<{width}H", source.randbytes(2 * width)) for _round in range(_ROUNDS)
        ]

    def position_at(self, rank: int) -> int:
        return self._walk(rank, self._tables)

    def rank_of(self, position: int) -> int:
        return self._walk(position, self._tables[::-1])

    def _walk(self, value: int, tables: list[tuple[int, ...]]) -> int:
        while True:
            left, right = value >> self._half, value & self._mask
            for table in tables:
                left, right = right, left ^ table[right] & self._mask
            value = right << self._half | left
            if value < self._size:
                return value
