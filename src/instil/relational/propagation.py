"""Propagates truths through a schedule's gates, in time proportional to the number of gates."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from instil.knowledge.circuit.logics import Logic, Product
from instil.relational.cycles import Cycles
from instil.relational.schedule import Op, Schedule


class Propagation(nn.Module):
    """Maps the truths of a schedule's sources to those of `outputs`: both `[nodes, batch]`."""

    reads: Tensor
    outputs: Tensor

    def __init__(
        self, schedule: Schedule, outputs: Sequence[int], logic: Logic, *, explores: bool
    ) -> None:
        super().__init__()
        if type(logic) is Product:
            # A softmax's products are rightly tiny, and a floor would drown their differences.
            logic = Product(floors_gradient=False)
        steps, reads = schedule.steps(), []
        self.functions: list[Callable[[Tensor], Tensor]] = []
        for op, nodes in steps:
            if op is None:
                self.functions.append(cycles := Cycles(schedule, nodes, logic, explores=explores))
                reads.append(cycles.outside)
            else:
                self.functions.append(partial(_combine, op, logic, len(nodes)))
                columns = zip(*map(schedule.operands.__getitem__, nodes), strict=True)
                reads.append(list(chain.from_iterable(columns)))
        # Each step writes one run of rows.
        rows = np.argsort(
            [*range(schedule.sources), *(node for _, nodes in steps for node in nodes)]
        )
        self.ends = list(accumulate((len(nodes) for _, nodes in steps), initial=schedule.sources))
        self.read_counts = list(map(len, reads))
        for name, nodes_read in (("reads", chain.from_iterable(reads)), ("outputs", outputs)):
            places = torch.from_numpy(rows[np.fromiter(nodes_read, dtype=int)])
            self.register_buffer(name, places, persistent=False)

    def forward(self, sources: Tensor) -> Tensor:
        return _InPlace.apply(sources, self, torch.is_grad_enabled() and sources.requires_grad)


def _combine(op: Op, logic: Logic, gates: int, operands: Tensor) -> Tensor:
    if op is Op.NOT:
        return 1 - operands
    stacked = operands.unflatten(0, (-1, gates))
    if op is Op.SUM:
        return stacked.sum(0).clamp(max=1)
    return logic.conjunction(stacked) if op is Op.AND else logic.disjunction(stacked)


class _InPlace(torch.autograd.Function):
    """All steps share one table of truths, and one of gradients. Autograd alone would copy the
    whole table at every step."""

    @staticmethod
    def forward(context: Any, sources: Tensor, module: Propagation, has_gradient: bool) -> Tensor:
        truths = sources.new_empty(module.ends[-1], sources.shape[1])
        truths[: len(sources)] = sources
        context.module, context.taken = module, []
        reads = module.reads.split(module.read_counts)
        with torch.set_grad_enabled(has_gradient):
            for function, rows, start in zip(module.functions, reads, module.ends, strict=False):
                operands = truths.index_select(0, rows).requires_grad_(has_gradient)
                results = function(operands)
                truths[start : start + len(results)] = results.detach()
                if has_gradient:
                    context.taken.append((rows, start, operands, results))
        return truths[module.outputs]

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        module = context.module
        gradients = gradient.new_zeros(module.ends[-1], gradient.shape[1])
        gradients.index_add_(0, module.outputs, gradient)
        for rows, start, operands, results in reversed(context.taken):
            above = gradients[start : start + len(results)]
            (below,) = torch.autograd.grad(results, operands, above, retain_graph=True)
            gradients.index_add_(0, rows, below)
        return gradients[: module.ends[0]], None, None
