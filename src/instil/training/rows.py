"""Training rows, packed so that one gather fetches a batch for a whole population."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from instil.injectors.educated import Educated
from instil.knowledge.knowledge import Knowledge
from instil.tables.sample import Sample

_SHUFFLED_AHEAD = 2048


@dataclass(frozen=True, eq=False)
class Rows:
    """A table as one educated module reads it. Its `x` is `numbers`, then `flags` as 0 or 1."""

    numbers: Tensor
    flags: Tensor
    prepared: Tensor
    targets: Tensor

    @classmethod
    def of(
        cls,
        sample: Sample,
        knowledge: Knowledge,
        module: Educated,
        weights: np.ndarray | None = None,
    ) -> "Rows":
        numbers, flags = map(torch.from_numpy, knowledge.encoder.parts(sample.values))
        prepared = prepare(module, knowledge, sample.values)
        shares = None if weights is None else torch.tensor(weights)
        targets = module.outputs.targets(torch.tensor(sample.labels), shares)
        return cls(numbers, flags, prepared, targets)

    def __len__(self) -> int:
        return len(self.numbers)

    def inputs(self, rows: slice) -> Tensor:
        return torch.cat([self.numbers[rows], self.flags[rows].float()], dim=1)


@torch.no_grad()
def prepare(module: Educated, knowledge: Knowledge, values: np.ndarray) -> Tensor:
    if not module.reads_facts:
        return torch.empty(len(values), 0)
    blocks = knowledge.blocks(values)
    return torch.cat([module.prepare(torch.from_numpy(knowledge.facts(rows))) for rows in blocks])


class Store:
    """Each row is one short run of bytes, so fetching it touches few cache lines."""

    def __init__(self, tables: Sequence[Rows], device: torch.device) -> None:
        distinct = list(dict.fromkeys(tables))
        starts = dict(zip(distinct, accumulate(map(len, distinct), initial=0), strict=False))
        self.offsets = np.array([starts[rows] for rows in tables])
        """Where each of `tables` starts."""
        first = tables[0]
        self._widths = [part.shape[1] for part in (first.numbers, first.prepared, first.targets)]
        self._floats, self._flags = sum(self._widths), first.flags.shape[1]
        width = self._floats + (self._flags + 3) // 4
        self._words = torch.zeros(sum(map(len, distinct)), width, dtype=torch.int32, device=device)
        for rows, start in starts.items():
            floats, flags = self._unpack(self._words[start : start + len(rows)])
            floats.copy_(torch.cat([rows.numbers, rows.prepared, rows.targets], dim=1))
            flags.copy_(rows.flags)

    def _unpack(self, words: Tensor) -> tuple[Tensor, Tensor]:
        flags = words.view(torch.uint8).narrow(-1, 4 * self._floats, self._flags)
        return words.view(torch.float32).narrow(-1, 0, self._floats), flags

    def fetch(self, rows: Tensor) -> "Fetched":
        """The rows at `[members, rows]`."""
        words = self._words.index_select(0, rows.flatten()).view(*rows.shape, -1)
        floats, flags = self._unpack(words)
        numbers, prepared, targets = floats.split(self._widths, dim=-1)
        return Fetched(numbers, flags, prepared, targets.mT.contiguous().mT)


class Fetched(NamedTuple):
    numbers: Tensor
    flags: Tensor
    prepared: Tensor
    targets: Tensor

    def inputs(self, rows_at_once: int) -> Iterator[Tensor]:
        """The networks' inputs, widened to floats only just before each batch is used."""
        batches = self.numbers.split(rows_at_once, dim=1), self.flags.split(rows_at_once, dim=1)
        width = self.numbers.shape[-1]
        for numbers, flags in zip(*batches, strict=True):
            if not flags.shape[-1]:
                yield numbers
            elif not width:
                yield flags.float()
            else:
                x = numbers.new_empty(*numbers.shape[:-1], width + flags.shape[-1])
                x[..., width:] = flags
                x[..., :width] = numbers
                yield x


class Shuffler:
    """One member's rows, shuffled for each pass. A batch may span two passes, so all are full."""

    def __init__(self, rows: np.ndarray, seed: int) -> None:
        self._rows = rows
        self._random = np.random.default_rng(seed)
        self._waiting = rows[:0]

    def take(self, count: int) -> np.ndarray:
        if (lacking := count - len(self._waiting)) > 0:
            passes = np.tile(self._rows, (-(-max(lacking, _SHUFFLED_AHEAD) // len(self._rows)), 1))
            shuffled = self._random.permuted(passes, axis=1, out=passes)
            self._waiting = np.concatenate([self._waiting, shuffled.ravel()])
        taken, self._waiting = self._waiting[:count], self._waiting[count:]
        return taken
