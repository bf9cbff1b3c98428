"""Sums of products in torch, for batches, with exact gradients."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from instil.relational.probability.answers import SAFE, impossible
from instil.relational.probability.sums import ALWAYS, Sums

_CELLS_PER_BLOCK = 2**26


class Counting(nn.Module):
    """From float64 weights `[rows, batch]` to the probabilities of the roots, `[roots, batch]`.

    Plain products are quicker than logarithms, and keep the gradient at a weight of 0. Logarithms
    take over wherever a result is too small for them.
    """

    parents: Tensor
    children_: Tensor
    rows: Tensor
    roots: Tensor

    def __init__(self, sums: Sums) -> None:
        super().__init__()
        self.sums, self.size = sums, sums.size
        self.counts = [edges.stop - edges.start for edges in sums.levels()]
        arrays = sums.parents, sums.children, sums.weights, sums.roots
        for name, array in zip(("parents", "children_", "rows", "roots"), arrays, strict=True):
            self.register_buffer(name, torch.tensor(array), persistent=False)

    def forward(self, weights: Tensor, *, in_logs: bool = False) -> Tensor:
        blocks = weights.split(max(1, _CELLS_PER_BLOCK // max(len(self.rows), 1)), dim=1)
        return torch.cat([_Count.apply(block, self, in_logs) for block in blocks], dim=1)

    def logarithms(self, weights: Tensor, log_weights: Callable[[], Tensor]) -> Tensor:
        plain = self(weights)
        return plain.log() if (plain > SAFE).all() else self(log_weights(), in_logs=True)

    def conditional(self, weights: Tensor, log_weights: Callable[[], Tensor]) -> Tensor:
        """Of each root but the last, given the last."""
        plain = self(weights)
        if (plain[-1] > SAFE).all():
            return plain[:-1] / plain[-1]
        return given_last(self(log_weights(), in_logs=True)).exp()

    def levels(self, weights: Tensor) -> list[tuple[Tensor, ...]]:
        parts = self.parents, self.children_, weights.index_select(0, self.rows)
        return (
            list(zip(*(each.split(self.counts) for each in parts), strict=True))
            if self.counts
            else []
        )


def given_last(logarithms: Tensor) -> Tensor:
    if logarithms[-1].isneginf().any():
        raise impossible()
    return logarithms[:-1] - logarithms[-1]


def safe_log(weights: Tensor) -> Tensor:
    """With no gradient at 0, where it would be infinite."""
    return torch.where(weights > 0, weights, 1).log().masked_fill(weights <= 0, -torch.inf)


class _Count(torch.autograd.Function):
    """All levels share one table. Autograd alone would copy it at every level."""

    @staticmethod
    def forward(context: Any, weights: Tensor, module: Counting, in_logs: bool) -> Tensor:
        values = weights.new_full((module.size, weights.shape[1]), -torch.inf if in_logs else 0)
        values[ALWAYS] = 0 if in_logs else 1
        totals, levels = torch.zeros_like(values) if in_logs else values, module.levels(weights)
        for parents, children, factors in levels:
            terms = values.index_select(0, children)
            if not in_logs:
                values.index_add_(0, parents, terms.mul_(factors))
                continue
            values.scatter_reduce_(
                0, parents[:, None].expand_as(terms), terms.add_(factors), "amax"
            )
            peaks = values.index_select(0, parents).nan_to_num_(neginf=0)
            totals.index_add_(0, parents, terms.sub_(peaks).exp_())
            values.index_copy_(0, parents, totals.index_select(0, parents).log_().add_(peaks))
        context.state = module, levels, values, in_logs, len(weights)
        return values.index_select(0, module.roots)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        module, levels, values, in_logs, rows = context.state
        flows, found = torch.zeros_like(values), values.new_zeros(rows, values.shape[1])
        flows.index_add_(0, module.roots, gradient)
        owners = module.rows.split(module.counts) if levels else ()
        for (parents, children, factors), own in zip(levels[::-1], owners[::-1], strict=True):
            above, below = flows.index_select(0, parents), values.index_select(0, children)
            if in_logs:
                shares = below.add_(factors).sub_(values.index_select(0, parents)).exp_()
                found.index_add_(0, own, above.mul_(shares.nan_to_num_(nan=0)))
                flows.index_add_(0, children, above)
            else:
                found.index_add_(0, own, below.mul_(above))
                flows.index_add_(0, children, above.mul_(factors))
        return found, None, None
