"""Proves that literals cannot hold together on any table. It may miss a proof, but never errs."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from instil.knowledge.circuit.graph import FALSE, Node, Op, is_negated, negate, node_of

_STEPS = 200


def contradictory(nodes: Sequence[Node], literals: Iterable[int]) -> bool:
    """Split disjunctions into cases, and look for clashing atoms in each."""
    cases: list[tuple[frozenset[int], tuple[int, ...]]] = [(frozenset(), tuple(literals))]
    for _ in range(_STEPS):
        if not cases:
            return True
        settled, pending = cases.pop()
        atoms, disjunctions = _unfold(nodes, pending)
        settled |= atoms
        if _clash(nodes, settled):
            continue
        if not disjunctions:
            return False
        first, *rest = sorted(disjunctions, key=lambda each: len(nodes[node_of(each)].literals))
        cases += [(settled, (*rest, option)) for option in _operands(nodes, first)]
    return False


def _operands(nodes: Sequence[Node], literal: int) -> list[int]:
    operands = nodes[node_of(literal)].literals
    return [negate(each) if is_negated(literal) else each for each in operands]


def _unfold(nodes: Sequence[Node], literals: Iterable[int]) -> tuple[set[int], list[int]]:
    """Every literal that must hold, and those of them that are disjunctions."""
    seen: set[int] = set()
    disjunctions = []
    pending = list(literals)
    while pending and len(seen) < 10 * _STEPS:
        literal = pending.pop()
        if literal in seen:
            continue
        seen.add(literal)
        op = nodes[node_of(literal)].op
        if op is (Op.OR if is_negated(literal) else Op.AND):
            pending += _operands(nodes, literal)
        elif op in (Op.AND, Op.OR):
            disjunctions.append(literal)
    return seen, disjunctions


def _clash(nodes: Sequence[Node], literals: frozenset[int]) -> bool:
    signs: dict[tuple[int, int], set[int]] = defaultdict(lambda: {-1, 0, 1})
    members: dict[int, set[float]] = {}
    outsiders: dict[int, set[float]] = defaultdict(set)
    for literal in literals:
        if literal == FALSE or negate(literal) in literals:
            return True
        node, negated = nodes[node_of(literal)], is_negated(literal)
        if node.op in (Op.GREATER, Op.EQUAL):
            # A sum that is decided despite missing cells compares alike on every filling.
            left, right = (
                nodes[each].numbers[0] if nodes[each].op is Op.OTHERWISE else each
                for each in node.numbers
            )
            allowed = {1} if node.op is Op.GREATER else {0}
            allowed = {-1, 0, 1} - allowed if negated else allowed
            signs[left, right] &= allowed
            signs[right, left] &= {-sign for sign in allowed}
        elif node.op is Op.MEMBER and negated:
            outsiders[node.numbers[0]].update(node.constants)
        elif node.op is Op.MEMBER:
            members.setdefault(node.numbers[0], set(node.constants)).intersection_update(
                node.constants
            )
    return (
        not all(signs.values())
        or any(inside <= outsiders[number] for number, inside in members.items())
        or _empty_range(nodes, signs)
    )


def _empty_range(nodes: Sequence[Node], signs: dict[tuple[int, int], set[int]]) -> bool:
    low: dict[int, float] = defaultdict(lambda: -math.inf)
    high: dict[int, float] = defaultdict(lambda: math.inf)
    for (number, bound), allowed in signs.items():
        if nodes[bound].op is Op.CONSTANT:
            value = nodes[bound].constants[0]
            if -1 not in allowed:
                least = value if 0 in allowed else math.nextafter(value, math.inf)
                low[number] = max(low[number], least)
            if 1 not in allowed:
                most = value if 0 in allowed else math.nextafter(value, -math.inf)
                high[number] = min(high[number], most)
    return any(least > high[number] for number, least in low.items())
