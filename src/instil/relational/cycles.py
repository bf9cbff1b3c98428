"""The least fixed point of gates that read each other.

Going round a cycle must add no truth. So an atom takes its strongest alternative, and a body is no
truer than any atom of the cycle in it.
"""

from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from instil.knowledge.circuit.logics import Logic, with_gradient_of
from instil.relational.schedule import Op, Schedule
from instil.relational.spans import spans


class Cycles:
    def __init__(
        self, schedule: Schedule, nodes: list[int], logic: Logic, *, explores: bool
    ) -> None:
        """With `explores`, the alternatives that lose a max get some of its gradient too."""
        lists = [schedule.operands[node] for node in nodes]
        self.outside = sorted({*chain.from_iterable(lists)} - set(nodes))
        """The nodes that it reads."""
        places = {node: place for place, node in enumerate([*nodes, *self.outside])}
        operands = np.array([places[node] for each in lists for node in each])
        sizes = np.array(list(map(len, lists)))
        readers = np.repeat(np.arange(len(nodes)), sizes)
        self._operands = _Lists(operands, sizes)
        self._readers = _Lists(
            readers[np.argsort(operands)], np.bincount(operands, minlength=len(places))
        )
        self._logic, self._sizes = logic, sizes
        self._is_or = np.array([schedule.ops[node] is Op.OR for node in nodes])
        explored = self._is_or[readers] & explores
        self._explored = torch.from_numpy(np.stack([readers, operands])[:, explored])

    def __call__(self, outside: Tensor) -> Tensor:
        """`[outside, batch]` to `[gates, batch]`."""
        with torch.no_grad():
            truths, winners = self._settled(outside.cpu())
        truths, winners = truths.to(outside.device), winners.to(outside.device)
        if not outside.requires_grad:
            return truths
        # One more step from the fixed point has the gradient of each atom's winning alternative.
        fixed, given = truths.requires_grad_(), outside.detach().requires_grad_()
        table = torch.cat([fixed, given])
        stepped = table.gather(0, winners)
        for gates, operands in self._bodies(np.flatnonzero(~self._is_or)):
            places = torch.from_numpy(gates).to(winners)
            stepped = stepped.index_copy(0, places, self._conjoined(table, operands))
        truths = _Implicit.apply(outside, (fixed, given, stepped))
        if not self._explored.numel():
            return truths
        readers, alternatives = self._explored.to(outside.device)
        sums = truths.index_add(0, readers, torch.cat([truths, outside])[alternatives])
        return with_gradient_of(truths, truths.lerp(sums, 1 - truths.detach()))

    def _settled(self, outside: Tensor) -> tuple[Tensor, Tensor]:
        """Iterate to the fixed point. Return the truths, and each "or" gate's winning operand.

        The winner is the operand that last raised the gate, so winners never form a cycle.
        """
        count = len(self._sizes)
        table = torch.cat([outside.new_zeros(count, outside.shape[1]), outside]).double()
        truths, due = table.numpy(), np.arange(count)
        winners = np.repeat(self._operands.firsts[:, None], outside.shape[1], axis=1)
        while len(due):
            before, gates = truths[due], due[self._is_or[due]]
            for conjoined, operands in self._bodies(due[~self._is_or[due]]):
                found = self._conjoined(table, operands).numpy()
                truths[conjoined] = truths[conjoined].clip(min=found)
            if len(gates):
                operands, starts, sizes = self._operands.of(gates)
                best = np.maximum.reduceat(offered := truths[operands], starts)
                is_best = offered == best.repeat(sizes, axis=0)
                chosen = np.maximum.reduceat(np.where(is_best, operands[:, None], 0), starts)
                is_raised, held = best > truths[gates], winners[gates]
                winners[gates] = np.where(is_raised, chosen, held)
                truths[gates] = np.maximum(truths[gates], best)
            has_risen = (truths[due] > before).any(axis=1)
            readers = self._readers.of(due[has_risen])[0]
            due = np.unique(readers)
        return table[:count].to(outside.dtype), torch.from_numpy(winners)

    def _bodies(self, gates: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Group "and" gates by their length, each group with its operands as `[length, gates]`."""
        groups = (gates[self._sizes[gates] == size] for size in np.unique(self._sizes[gates]))
        return [(each, self._operands.of(each)[0].reshape(len(each), -1).T) for each in groups]

    def _conjoined(self, table: Tensor, operands: np.ndarray) -> Tensor:
        places = torch.from_numpy(operands).to(table.device)
        truths = table[places]
        whole = self._logic.conjunction(truths)
        weakest = torch.where(places[..., None] < len(self._sizes), truths, 1).amin(0)
        return torch.where(whole <= weakest, whole, weakest)


class _Implicit(torch.autograd.Function):
    """A fixed point, whose gradient flows back one step at a time until it has left the cycle."""

    @staticmethod
    def forward(context: Any, outside: Tensor, step: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        context.step = step
        return step[0].detach().clone()

    @staticmethod
    def backward(context: Any, flow: Tensor) -> tuple[Tensor, None]:
        fixed, given, stepped = context.step
        total = torch.zeros_like(given)
        for _ in range(len(fixed)):
            flow, leaving = torch.autograd.grad(stepped, (fixed, given), flow, retain_graph=True)
            total += leaving
            if not flow.any():
                break
        return total, None


class _Lists:
    """Lists of unequal lengths, end to end."""

    def __init__(self, items: np.ndarray, sizes: np.ndarray) -> None:
        self._items, self._sizes, self._starts = items, sizes, sizes.cumsum() - sizes

    @property
    def firsts(self) -> np.ndarray:
        return self._items[self._starts]

    def of(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The chosen lists' items, where each list starts among them, and the lists' sizes."""
        sizes = self._sizes[chosen]
        return self._items[spans(self._starts[chosen], sizes)], sizes.cumsum() - sizes, sizes
