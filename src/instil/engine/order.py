"""The order in which each member of a population meets its rows."""

from collections.abc import Sequence

import numpy as np

_SHUFFLED_AHEAD = 2048


class Order:
    """Members with one seed and the same positions, such as a repeat's levels, share a shuffle."""

    def __init__(
        self, positions: Sequence[np.ndarray], seeds: Sequence[int], offsets: np.ndarray
    ) -> None:
        shared: dict[tuple[int, bytes], _Shuffler] = {}
        self._shufflers = [
            shared.setdefault((seed, rows.tobytes()), _Shuffler(rows, seed))
            for rows, seed in zip(positions, seeds, strict=True)
        ]
        self._offsets = offsets[:, None]
        self._waiting = self._offsets[:, :0]

    def take(self, count: int) -> np.ndarray:
        """The next `[members, count]` rows of the store."""
        if count > self._waiting.shape[1]:
            ahead = count * -(-_SHUFFLED_AHEAD // count) - self._waiting.shape[1]
            drawn = {shuffler: shuffler.take(ahead) for shuffler in set(self._shufflers)}
            rows = np.stack([drawn[shuffler] for shuffler in self._shufflers])
            rows += self._offsets
            self._waiting = np.hstack([self._waiting, rows]) if self._waiting.size else rows
        taken, self._waiting = np.hsplit(self._waiting, [count])
        return taken

    def keep(self, members: np.ndarray) -> None:
        self._shufflers = [self._shufflers[member] for member in members]
        self._offsets, self._waiting = self._offsets[members], self._waiting[members]


class _Shuffler:
    """Rows, shuffled for each pass. A batch may span two passes, so all batches are full."""

    def __init__(self, rows: np.ndarray, seed: int) -> None:
        self._rows = rows
        self._random = np.random.default_rng(seed)
        self._waiting = rows[:0]

    def take(self, count: int) -> np.ndarray:
        if (lacking := count - len(self._waiting)) > 0:
            passes = np.tile(self._rows, (-(-lacking // len(self._rows)), 1))
            shuffled = self._random.permuted(passes, axis=1, out=passes)
            self._waiting = np.concatenate([self._waiting, shuffled.ravel()])
        taken, self._waiting = self._waiting[:count], self._waiting[count:]
        return taken
