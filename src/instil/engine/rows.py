"""Training rows, packed so that one gather fetches a batch for a whole population."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from instil.data.sample import Sample
from instil.knowledge.knowledge import Knowledge
from instil.nn.educated import Educated


@dataclass(frozen=True, eq=False)
class Rows:
    """A table as one educated module reads it."""

    numbers: Tensor
    """The first columns of `x`."""
    bits: Tensor
    """All of `x` at one bit a cell, with 0 for the numbers; empty if there are only numbers."""
    width: int
    prepared: Tensor
    targets: Tensor

    @classmethod
    def of(cls, sample: Sample, knowledge: Knowledge, module: Educated) -> "Rows":
        numbers, flags = knowledge.encoder.parts(sample.values)
        if flags.shape[1]:
            flags = np.hstack([np.zeros(numbers.shape, dtype=bool), flags])
        bits = torch.from_numpy(np.packbits(np.ascontiguousarray(flags), axis=1))
        prepared = prepare(module, knowledge, sample.values)
        shares = None if sample.weights is None else torch.tensor(sample.weights)
        targets = module.outputs.targets(torch.tensor(sample.labels), shares)
        return cls(torch.from_numpy(numbers), bits, knowledge.encoder.width, prepared, targets)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def bytes_per_row(self) -> int:
        parts = self.numbers, self.bits, self.prepared, self.targets
        return sum(part.shape[1] * part.element_size() for part in parts)

    def inputs(self, rows: slice) -> Tensor:
        return _inputs(self.numbers[rows], self.bits[rows], self.width)


def _inputs(numbers: Tensor, bits: Tensor, width: int) -> Tensor:
    if not bits.shape[-1]:
        return numbers.contiguous()
    if bits.is_cpu:
        flags = torch.from_numpy(np.unpackbits(bits.numpy(), axis=-1, count=width))
    else:
        shifts = torch.arange(7, -1, -1, dtype=torch.uint8, device=bits.device)
        flags = ((bits.unsqueeze(-1) >> shifts) & 1).flatten(-2)[..., :width]
    x = flags.float()
    x[..., : numbers.shape[-1]] = numbers
    return x


@torch.no_grad()
def prepare(module: Educated, knowledge: Knowledge, values: np.ndarray) -> Tensor:
    if not module.reads_facts:
        return torch.empty(len(values), 0)
    blocks = knowledge.blocks(values)
    return torch.cat([module.prepare(torch.from_numpy(knowledge.facts(rows))) for rows in blocks])


class Store:
    """Each row is one short run of bytes, so fetching it touches few cache lines."""

    def __init__(self, tables: Sequence[Rows], device: torch.device, rows_last: bool) -> None:
        self._rows_last = rows_last
        distinct = list(dict.fromkeys(tables))
        starts = dict(zip(distinct, accumulate(map(len, distinct), initial=0), strict=False))
        self.offsets = np.array([starts[rows] for rows in tables])
        """Where each of `tables` starts."""
        first = tables[0]
        self._widths = [part.shape[1] for part in (first.numbers, first.prepared, first.targets)]
        self._floats, self._bytes = sum(self._widths), first.bits.shape[1]
        self._inputs = first.width
        # NumPy asks the kernel for huge pages, which halve the cost of a scattered read.
        shape = sum(map(len, distinct)), self._floats + (self._bytes + 3) // 4
        words = torch.from_numpy(np.empty(shape, dtype=np.int32))
        for rows, start in starts.items():
            floats, bits = self._unpack(words[start : start + len(rows)])
            floats.copy_(torch.cat([rows.numbers, rows.prepared, rows.targets], dim=1))
            bits.copy_(rows.bits)
        self._words = words.to(device)

    def _unpack(self, words: Tensor) -> tuple[Tensor, Tensor]:
        bits = words.view(torch.uint8).narrow(-1, 4 * self._floats, self._bytes)
        return words.view(torch.float32).narrow(-1, 0, self._floats), bits

    def fetch(self, rows: Tensor) -> "Fetched":
        """The rows at `[members, rows]`."""
        if rows.is_cpu:
            # Twice as fast as torch's, on rows this short.
            words = torch.from_numpy(self._words.numpy().take(rows.numpy(), axis=0))
        else:
            words = self._words[rows]
        floats, bits = self._unpack(words)
        numbers, prepared, targets = floats.split(self._widths, dim=-1)
        prepared = _rows_last(prepared) if self._rows_last else prepared
        return Fetched(numbers, bits, self._inputs, prepared, _rows_last(targets))


def _rows_last(table: Tensor) -> Tensor:
    """The same table, laid out in memory as modules work on it."""
    return table.mT.contiguous().mT


class Fetched(NamedTuple):
    numbers: Tensor
    bits: Tensor
    width: int
    prepared: Tensor
    targets: Tensor

    def inputs(self, rows_at_once: int) -> Iterator[Tensor]:
        """The networks' inputs, widened to floats only just before each batch is used."""
        batches = self.numbers.split(rows_at_once, dim=1), self.bits.split(rows_at_once, dim=1)
        return (_inputs(*batch, self.width) for batch in zip(*batches, strict=True))
