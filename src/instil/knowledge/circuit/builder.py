"""Adds nodes to a circuit, sharing equal ones and folding constants."""

from collections.abc import Iterable, Sequence

import numpy as np

from instil.knowledge.circuit.graph import FALSE, TRUE, Node, Op, literal_of, negate
from instil.knowledge.circuit.operations import ARITHMETIC


class Builder:
    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        self.nodes = list(nodes)
        self._known = {node: index for index, node in enumerate(self.nodes)}
        self.add(Node(Op.TRUE))

    def add(self, node: Node) -> int:
        index = self._known.setdefault(node, len(self.nodes))
        if index == len(self.nodes):
            self.nodes.append(node)
        return index

    def column(self, position: int) -> int:
        return self.add(Node(Op.COLUMN, constants=(position,)))

    def constant(self, value: float) -> int:
        return self.add(Node(Op.CONSTANT, constants=(value,)))

    def prediction(self) -> int:
        return self.add(Node(Op.PREDICTION))

    def value_of(self, number: int) -> float | None:
        node = self.nodes[number]
        return node.constants[0] if node.op is Op.CONSTANT else None

    def arithmetic(self, op: Op, numbers: Sequence[int]) -> int:
        values = [self.value_of(number) for number in numbers]
        if None not in values:
            with np.errstate(all="ignore"):
                folded = float(ARITHMETIC[op](np, np.array(values, dtype=float)))
            if np.isfinite(folded):
                return self.constant(folded)
        return self.add(Node(op, tuple(numbers)))

    def select(self, alternatives: Sequence[tuple[int, int]]) -> int:
        """Add a node that picks among (literal, number) pairs, which agree where several hold."""
        literals, numbers = zip(*alternatives, strict=True)
        return self.add(Node(Op.SELECT, numbers, literals))

    def otherwise(self, number: int, stand_in: int) -> int:
        return self.add(Node(Op.OTHERWISE, (number, stand_in)))

    def indicator(self, literal: int) -> int:
        if literal in (TRUE, FALSE):
            return self.constant(float(literal == TRUE))
        return self.add(Node(Op.INDICATOR, literals=(literal,)))

    def compare(self, operator: str, left: int, right: int, trainable: bool = False) -> int:
        """Every comparison is `>` or `=`, perhaps negated, so opposites share one node."""
        if operator in ("<", ">="):
            left, right = right, left
        equality = operator in ("=", "\\=")
        a, b = self.value_of(left), self.value_of(right)
        if a is not None and b is not None:
            literal = TRUE if (a == b if equality else a > b) else FALSE
        elif equality:
            literal = literal_of(self.add(Node(Op.EQUAL, tuple(sorted((left, right))))))
        else:
            literal = literal_of(self.add(Node(Op.GREATER, (left, right), trainable=trainable)))
        return negate(literal) if operator in ("\\=", "=<", ">=") else literal

    def member(self, number: int, members: Iterable[float]) -> int:
        # No cell holds -2, so an empty set is false, yet still unknown for a missing cell.
        constants = tuple(sorted(set(members))) or (-2,)
        return literal_of(self.add(Node(Op.MEMBER, (number,), constants=constants)))

    def missing(self, number: int) -> int:
        return literal_of(self.add(Node(Op.MISSING, (number,))))

    def all_of(self, literals: Iterable[int], trainable: bool = False) -> int:
        return self._junction(Op.AND, literals, TRUE, trainable)

    def any_of(self, literals: Iterable[int], trainable: bool = False) -> int:
        return self._junction(Op.OR, literals, FALSE, trainable)

    def at_least(self, count: int, literals: Sequence[int], trainable: bool) -> int:
        if count == 0:
            return TRUE
        node = Node(Op.AT_LEAST, (), tuple(literals), (count,), trainable)
        return literal_of(self.add(node))

    def connect(self, op: Op, left: int, right: int, trainable: bool) -> int:
        return literal_of(self.add(Node(op, literals=(left, right), trainable=trainable)))

    def _junction(self, op: Op, literals: Iterable[int], neutral: int, trainable: bool) -> int:
        distinct = set(literals) - {neutral}
        if negate(neutral) in distinct:
            return negate(neutral)
        if len(distinct) < 2:
            return distinct.pop() if distinct else neutral
        node = Node(op, literals=tuple(sorted(distinct)), trainable=trainable)
        return literal_of(self.add(node))
