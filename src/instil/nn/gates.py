"""A circuit's gates as a module, whose literals may have weights that train."""

from collections.abc import Iterable, Iterator, Sequence

import torch
from torch import Tensor, nn

from instil.knowledge.circuit.fuzzy import Gather, levels_of, through_level
from instil.knowledge.circuit.graph import Circuit, Op
from instil.knowledge.circuit.logics import Logic
from instil.nn.stackable import Stackable

_FULL_WEIGHT = 4.0
"""The logit of an untrained literal's weight: near 1, but not so near that it cannot move."""


class Gates(Stackable):
    """Maps the truths of `sources` to those of `outputs`. Both are `[literals, ..., rows]`."""

    def __init__(
        self,
        circuit: Circuit,
        sources: Sequence[int],
        gates: Iterable[int],
        outputs: Sequence[int],
        logic: Logic,
        trainable: bool,
    ) -> None:
        super().__init__()
        self.logic = logic
        self._plan, last = levels_of(circuit, sources, gates, outputs)

        def is_weighted(gate: int) -> bool:
            node = circuit.nodes[gate]
            return trainable and node.trainable and node.op in (Op.AND, Op.AT_LEAST)

        self.levels = nn.ModuleList(
            _Literals(level.operands, [is_weighted(gate) for gate, _ in level.links])
            for level in self._plan
        )
        self.carried = nn.ModuleList(_Literals(level.carried) for level in self._plan)
        self.outputs = _Literals(last)

    def forward(self, truths: Tensor) -> Tensor:
        for level, operands, carried in zip(self._plan, self.levels, self.carried, strict=True):
            kept = carried(truths) if len(level.carried.rows) else None
            truths = through_level(level.groups, self.logic, operands(truths), kept)
        return self.outputs(truths)

    def weights(self) -> Iterator[tuple[int, int, float]]:
        """Each gate and literal that has a trainable weight, with that weight."""
        for (_, links, *_), level in zip(self._plan, self.levels, strict=True):
            if level.weight is not None:
                slacks = zip(links, level.slack().tolist(), strict=True)  # type: ignore[operator]
                yield from ((*link, 1 - slack) for link, slack in slacks if slack)


class _Literals(Stackable):
    """Picks truths, negates some, and weighs some: t becomes 1 - w(1 - t)."""

    rows: Tensor
    negated: Tensor
    weighted: Tensor

    def __init__(self, gather: Gather, weighted: Sequence[bool] = ()) -> None:
        super().__init__()
        self.share("rows", gather.rows, torch.long)
        self.share("negated", gather.negated, torch.float32)
        self.share("weighted", weighted, torch.float32)
        self.negates = gather.negated.any()
        self.weight = nn.Parameter(torch.zeros(len(weighted))) if any(weighted) else None

    def slack(self) -> Tensor:
        assert self.weight is not None
        return torch.sigmoid(-_FULL_WEIGHT * (1 + self.weight)) * self.weighted

    def forward(self, truths: Tensor) -> Tensor:
        picked = truths.index_select(0, self.rows)
        if self.weight is None and not self.negates:
            return picked
        scale, offset = 1 - 2 * self.negated, self.negated
        if self.weight is not None:
            slack = self.slack()
            scale, offset = scale - slack * scale, offset + slack * (1 - offset)
        return picked.mul_(per_literal(scale, picked)).add_(per_literal(offset, picked))


def per_literal(values: Tensor, truths: Tensor) -> Tensor:
    """Line up `[..., literals]` with `[literals, ..., rows]`."""
    if values.dim() == 1:
        return values.view(-1, *[1] * (truths.dim() - 1))
    return values.T.contiguous().unsqueeze(-1)
