"""A circuit's gates as tensor operations: a gather for each level, a reduction for each shape."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

import torch
from torch import Tensor, nn

from instil.knowledge.circuit.graph import Circuit, Op, literal_of, negate, node_of
from instil.knowledge.circuit.logics import Logic
from instil.nn.stackable import Stackable

_FULL_WEIGHT = 4.0
"""The logit of an untrained literal's weight: near 1, but not so near that it cannot move."""


class _Group(NamedTuple):
    op: Op
    operands: int
    gates: int
    least: int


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
        self.groups: list[list[_Group]] = []
        self._links: list[list[tuple[int, int]]] = []
        self.levels = nn.ModuleList()
        self.carried = nn.ModuleList()
        layers = circuit.layers(gates)
        last_use = dict.fromkeys(map(node_of, outputs), len(layers))
        for depth, layer in reversed(list(enumerate(layers))):
            for index in chain.from_iterable(layer):
                for literal in circuit.nodes[index].literals:
                    last_use.setdefault(node_of(literal), depth)
        rows = {literal: row for row, literal in enumerate(sources)}
        for depth, layer in enumerate(layers):
            groups, literals, owners, weighted, results = [], [], [], [], []
            for alike in layer:
                counted = sorted((circuit.nodes[index].constants, index) for index in alike)
                for constants, pairs in groupby(counted, key=lambda pair: pair[0]):
                    indices = [index for _, index in pairs]
                    nodes = [circuit.nodes[index] for index in indices]
                    op, operands = nodes[0].op, len(nodes[0].literals)
                    groups.append(_Group(op, operands, len(nodes), int(sum(constants))))
                    literals += [node.literals[k] for k in range(operands) for node in nodes]
                    has_weights = trainable and op in (Op.AND, Op.AT_LEAST)
                    weighted += [has_weights and node.trainable for node in nodes] * operands
                    owners += indices * operands
                    results += indices
            self.groups.append(groups)
            self._links.append(list(zip(owners, literals, strict=True)))
            self.levels.append(_Literals(rows, literals, weighted))
            # Only what a later level reads is copied on.
            carried = [literal for literal in rows if last_use.get(node_of(literal), 0) > depth]
            self.carried.append(_Literals(rows, carried, [False] * len(carried)))
            rows = {each: row for row, each in enumerate([*carried, *map(literal_of, results)])}
        self.outputs = _Literals(rows, outputs, [False] * len(outputs))

    def forward(self, truths: Tensor) -> Tensor:
        for groups, level, carried in zip(self.groups, self.levels, self.carried, strict=True):
            operands = level(truths)
            sizes = [group.operands * group.gates for group in groups]
            parts = operands.split(sizes) if len(groups) > 1 else [operands]
            results = [] if carried.is_empty else [carried(truths)]
            results += map(self._combine, groups, parts)
            truths = torch.cat(results) if len(results) > 1 else results[0]
        return self.outputs(truths)

    def weights(self) -> Iterator[tuple[int, int, float]]:
        """Each gate and literal that has a trainable weight, with that weight."""
        for links, level in zip(self._links, self.levels, strict=True):
            if level.weight is not None:
                slacks = zip(links, level.slack().tolist(), strict=True)  # type: ignore[operator]
                yield from ((*link, 1 - slack) for link, slack in slacks if slack)

    def _combine(self, group: _Group, operands: Tensor) -> Tensor:
        operands = operands.unflatten(0, (group.operands, group.gates))
        match group.op:
            case Op.AND:
                return self.logic.conjunction(operands)
            case Op.OR:
                return self.logic.disjunction(operands)
            case Op.AT_LEAST:
                return self.logic.at_least(group.least, operands)
            case Op.IMPLIES:
                return self.logic.implication(*operands)
        return self.logic.equivalence(*operands)


class _Literals(Stackable):
    """Picks truths, negates some, and weighs some: t becomes 1 - w(1 - t)."""

    rows: Tensor
    negated: Tensor
    weighted: Tensor

    def __init__(self, rows: dict[int, int], literals: Sequence[int], weighted: list[bool]) -> None:
        super().__init__()
        negated = [literal not in rows for literal in literals]
        self.share(
            "rows", [rows.get(each, rows.get(negate(each), -1)) for each in literals], torch.long
        )
        self.share("negated", negated, torch.float32)
        self.share("weighted", weighted, torch.float32)
        self.negates, self.is_empty = any(negated), not literals
        self.weight = nn.Parameter(torch.zeros(len(literals))) if any(weighted) else None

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
