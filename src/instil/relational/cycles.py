"""The least fixed point of gates that read each other, under min and max.

Those only ever pick one of their operands. So the gates pass on ranks, and the result is a plain
gather from outside the cycle, with that gather's gradient.
"""

from itertools import chain

import numpy as np
import torch
from torch import Tensor

from instil.knowledge.circuit.logics import with_gradient_of
from instil.relational.schedule import FALSE, Op, Schedule
from instil.relational.spans import spans


class Cycles:
    def __init__(self, schedule: Schedule, nodes: list[int], *, explores: bool) -> None:
        """If it `explores`, the alternatives that lose a max get some of its gradient too."""
        lists = [schedule.operands[node] for node in nodes]
        self.outside = sorted({FALSE, *chain.from_iterable(lists)} - set(nodes))
        """The nodes that it reads."""
        places = {node: place for place, node in enumerate([*nodes, *self.outside])}
        operands = np.array([places[node] for each in lists for node in each])
        sizes = np.array(list(map(len, lists)))
        readers = np.repeat(np.arange(len(nodes)), sizes)
        self._operands = _Lists(operands, sizes)
        self._readers = _Lists(
            readers[np.argsort(operands)], np.bincount(operands, minlength=len(places))
        )
        self._signs = np.array([[1 if schedule.ops[n] is Op.OR else -1] for n in nodes], np.int32)
        explored = (self._signs[readers, 0] > 0) & explores
        self._explored = torch.from_numpy(np.stack([readers, operands])[:, explored])

    def __call__(self, outside: Tensor) -> Tensor:
        """`[outside, batch]` to `[gates, batch]`."""
        order = outside.detach().argsort(dim=0, stable=True)
        gates = len(self._signs)
        ranks = np.zeros((gates + len(order), order.shape[1]), dtype=np.int32)
        ranks[gates:] = order.argsort(dim=0).cpu().numpy()
        due = np.arange(gates)
        while len(due):
            operands, starts, sizes = self._operands.of(due)
            signs = self._signs[due]
            signed = ranks[operands] * signs.repeat(sizes, axis=0)
            new = np.maximum.reduceat(signed, starts) * signs
            risen = due[(new > ranks[due]).any(axis=1)]
            ranks[due] = new
            due = np.unique(self._readers.of(risen)[0])
        truths = outside.gather(0, order.gather(0, torch.from_numpy(ranks[:gates]).to(order)))
        if not (self._explored.numel() and truths.requires_grad):
            return truths
        readers, alternatives = self._explored.to(order.device)
        sums = truths.index_add(0, readers, torch.cat([truths, outside])[alternatives])
        return with_gradient_of(truths, truths.lerp(sums, 1 - truths.detach()))


class _Lists:
    """Lists of unequal lengths, end to end."""

    def __init__(self, items: np.ndarray, sizes: np.ndarray) -> None:
        self._items, self._sizes, self._starts = items, sizes, sizes.cumsum() - sizes

    def of(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Their items, where each starts among those, and their sizes."""
        sizes = self._sizes[chosen]
        return self._items[spans(self._starts[chosen], sizes)], sizes.cumsum() - sizes, sizes
