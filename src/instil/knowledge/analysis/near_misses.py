"""Rules that one test keeps from firing, and that test."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from instil.knowledge.circuit.graph import (
    FALSE,
    GATES,
    TRUE,
    Op,
    is_negated,
    literal_of,
    negate,
    node_of,
)
from instil.knowledge.knowledge import Knowledge

_CLOSE = 0.5
"""How close to its threshold a row must be, in standard deviations."""


class _Gap(NamedTuple):
    """What a literal lacks on each row. The first row supposes that no atom holds."""

    tests: np.ndarray
    """The fewest atoms that would have to change."""
    culprit: np.ndarray
    """One of them, as a literal."""
    distance: np.ndarray


def near_misses(
    knowledge: Knowledge, values: np.ndarray, literals: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Find the one test that keeps each literal false, and the row's distance from it.

    Both results are `[literals, rows]`, and the test is `TRUE` where there is no near miss.

    A literal that is a single test nearly holds only if the row is close to its threshold.
    """
    circuit, layout = knowledge.circuit, knowledge.fact_encoder.layout
    facts = knowledge.facts(values).T
    gaps: dict[int, _Gap] = {}
    for index in circuit.formula_nodes(literals):
        for literal in (literal_of(index), negate(literal_of(index))):
            if circuit.nodes[index].op in GATES:
                gaps[literal] = _gate(knowledge, gaps, literal)
                continue
            fails = facts[layout.exact[index]] != (-1 if is_negated(literal) else 1)
            tests = np.append(literal != TRUE, fails) * (2.0 if literal == FALSE else 1.0)
            margins = facts[layout.margin[index]] if index in layout.margin else np.ones(len(fails))
            gaps[literal] = _Gap(
                tests, np.full(len(tests), literal), np.append([0.0], np.abs(margins))
            )
    tests, culprits, distances = (
        np.array([gaps[each] for each in literals])
        .reshape(len(literals), 3, len(values) + 1)
        .swapaxes(0, 1)
    )
    near = (tests == 1) & ((tests[:, :1] > 1) | (distances <= _CLOSE))
    return np.where(near, culprits, TRUE)[:, 1:].astype(int), distances[:, 1:]


def _gate(knowledge: Knowledge, gaps: dict[int, _Gap], literal: int) -> _Gap:
    node, negated = knowledge.circuit.nodes[node_of(literal)], is_negated(literal)
    if node.op is Op.EQUIVALENT:
        left, right = node.literals[0], node.literals[1] ^ negated
        both, neither = [gaps[left], gaps[right]], [gaps[negate(left)], gaps[negate(right)]]
        return _cheapest([_cheapest(both, 2), _cheapest(neither, 2)], 1)
    count, operands = node.at_least(negated)
    return _cheapest([gaps[each] for each in operands], count)


def _cheapest(operands: list[_Gap], count: int) -> _Gap:
    stacked = np.array(operands, dtype=float)
    order = np.lexsort((stacked[:, 2], stacked[:, 0]), axis=0)[:count]
    tests, culprits, distances = np.take_along_axis(stacked, order[:, None], 0).swapaxes(0, 1)
    return _Gap(tests.sum(axis=0), culprits[-1], distances[-1])
