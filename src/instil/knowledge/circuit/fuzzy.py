"""The fuzzy reading of a circuit: a gather for each level of gates, a reduction for each shape.

Truths are `[literals, ..., rows]`, as NumPy arrays or as torch tensors.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from instil.knowledge.circuit.facts import Layout
from instil.knowledge.circuit.graph import (
    GATES,
    Circuit,
    Op,
    is_negated,
    literal_of,
    negate,
    node_of,
)
from instil.knowledge.circuit.logics import Logic
from instil.knowledge.circuit.operations import Array, library_of


class Gather(NamedTuple):
    """Picks some truths by their rows, and negates some of them."""

    rows: np.ndarray
    negated: np.ndarray

    @classmethod
    def of(cls, literals: Sequence[int], rows: dict[int, int]) -> "Gather":
        places = [rows[each if each in rows else negate(each)] for each in literals]
        return cls(np.array(places, dtype=int), np.array([each not in rows for each in literals]))

    def __call__(self, truths: Array) -> Array:
        xp = library_of(truths)
        picked = truths[xp.asarray(self.rows)]
        if not self.negated.any():
            return picked
        negated = xp.asarray(self.negated[:, None], dtype=truths.dtype, device=truths.device)
        return picked * (1 - 2 * negated) + negated


class Group(NamedTuple):
    """Gates of the same kind and size, which one reduction evaluates."""

    op: Op
    operands: int
    gates: int
    least: int

    def combine(self, logic: Logic, operands: Array) -> Array:
        operands = operands.reshape(self.operands, self.gates, *operands.shape[1:])
        match self.op:
            case Op.AND:
                return logic.conjunction(operands)
            case Op.OR:
                return logic.disjunction(operands)
            case Op.AT_LEAST:
                return logic.at_least(self.least, operands)
            case Op.IMPLIES:
                return logic.implication(*operands)
        return logic.equivalence(*operands)


class Level(NamedTuple):
    groups: list[Group]
    links: list[tuple[int, int]]
    """The gate and the literal of each operand."""
    operands: Gather
    carried: Gather
    """What later levels still read."""


def levels_of(
    circuit: Circuit, sources: Sequence[int], gates: Iterable[int], outputs: Sequence[int]
) -> tuple[list[Level], Gather]:
    """The steps from the truths of `sources` to those of `outputs`."""
    layers = circuit.layers(gates)
    last_use = dict.fromkeys(map(node_of, outputs), len(layers))
    for depth, layer in reversed(list(enumerate(layers))):
        for index in chain.from_iterable(layer):
            for literal in circuit.nodes[index].literals:
                last_use.setdefault(node_of(literal), depth)
    levels, rows = [], {literal: row for row, literal in enumerate(sources)}
    for depth, layer in enumerate(layers):
        groups, links, results = [], [], []
        for alike in layer:
            counted = sorted((circuit.nodes[index].constants, index) for index in alike)
            for constants, pairs in groupby(counted, key=lambda pair: pair[0]):
                nodes = {index: circuit.nodes[index] for _, index in pairs}
                op, operands = circuit.nodes[alike[0]].op, len(circuit.nodes[alike[0]].literals)
                groups.append(Group(op, operands, len(nodes), int(sum(constants))))
                links += [
                    (i, node.literals[k]) for k in range(operands) for i, node in nodes.items()
                ]
                results += list(nodes)
        carried = [literal for literal in rows if last_use.get(node_of(literal), 0) > depth]
        read = Gather.of([literal for _, literal in links], rows)
        levels.append(Level(groups, links, read, Gather.of(carried, rows)))
        rows = {each: row for row, each in enumerate([*carried, *map(literal_of, results)])}
    return levels, Gather.of(outputs, rows)


def operands_outside(
    circuit: Circuit, gates: Sequence[int], outputs: Sequence[int], also_inside: Sequence[int] = ()
) -> list[int]:
    """The literals that these gates and outputs need, and do not compute themselves."""
    inside = {*gates, *also_inside}
    needed = {*outputs, *(literal for index in gates for literal in circuit.nodes[index].literals)}
    return sorted(literal for literal in needed if node_of(literal) not in inside)


class Known:
    """Maps facts to a mask `[rows, literals]`, which is 0 where a literal is unknown."""

    def __init__(self, circuit: Circuit, literals: Sequence[int], logic: Logic) -> None:
        # The first fact is the constant `true`.
        places = [0 if logic.counts_near_misses else circuit.truths[node_of(x)] for x in literals]
        self._places = np.array(places, dtype=int)

    def __call__(self, facts: Array) -> Array:
        return abs(facts[:, library_of(facts).asarray(self._places)])


def through_level(
    groups: Sequence[Group], logic: Logic, operands: Array, carried: Array | None
) -> Array:
    """The truths that the next level reads."""
    sizes, xp = [group.operands * group.gates for group in groups], library_of(operands)
    parts = [operands]
    if len(groups) > 1:
        parts = np.split(operands, np.cumsum(sizes)[:-1]) if xp is np else operands.split(sizes)
    results = [] if carried is None else [carried]
    results += [group.combine(logic, part) for group, part in zip(groups, parts, strict=True)]
    return xp.concatenate(results) if len(results) > 1 else results[0]


class FuzzyReading:
    """Facts `[rows, facts]` to the truth of some literals `[rows, literals]`, as written."""

    def __init__(self, circuit: Circuit, literals: Sequence[int], logic: Logic) -> None:
        layout, self._logic = Layout(circuit), logic
        gates = [i for i in circuit.formula_nodes(literals) if circuit.nodes[i].op in GATES]
        atoms = operands_outside(circuit, gates, literals)
        smooth = layout.exact | ({} if logic.crisp else layout.ramp)
        self._exact = np.array([layout.exact[node_of(atom)] for atom in atoms], dtype=int)
        self._ramps = np.array([smooth[node_of(atom)] for atom in atoms], dtype=int)
        self._signed = Gather(np.arange(len(atoms)), np.array([*map(is_negated, atoms)]))
        self._levels, self._outputs = levels_of(circuit, atoms, gates, literals)
        self.known = Known(circuit, literals, logic)

    def __call__(self, facts: Array) -> Array:
        own = library_of(facts).asarray
        truths = self._signed(facts.T[own(self._ramps)].clip(0, None))
        # An unknown atom makes neither itself nor its negation true.
        truths = truths * abs(facts.T[own(self._exact)])
        for groups, _, operands, carried in self._levels:
            kept = carried(truths) if len(carried.rows) else None
            truths = through_level(groups, self._logic, operands(truths), kept)
        return self._outputs(truths).T * self.known(facts)
