"""Ground rules as gates, in steps that each take a few tensor operations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from instil.relational.grounding import Body, Grounding
from instil.relational.strata import strata

FALSE, TRUE = 0, 1
"""The first two nodes. The markers' follow, and then the gates."""


class Op(Enum):
    AND = auto()
    OR = auto()
    SUM = auto()
    NOT = auto()


class Step(NamedTuple):
    op: Op | None
    """None for the gates of cycles, which read each other."""
    nodes: list[int]


class Schedule:
    def __init__(
        self, grounding: Grounding, wanted: Iterable[int], families: Mapping[int, object]
    ) -> None:
        """Build the gates.

        At most one atom of a family holds, so alternatives that differ in one are added up.
        """
        self._grounding = grounding
        self._families = dict(families)
        self.node_of = {atom: TRUE + n for n, atom in enumerate(grounding.markers, start=1)}
        """The node of each literal."""
        self.sources = TRUE + 1 + len(self.node_of)
        self.ops: dict[int, Op] = {}
        self.operands: dict[int, list[int]] = {}
        self._levels = [0] * self.sources
        self._in_cycles: set[int] = set()
        for atoms, cycles in strata(grounding, wanted):
            for atom in atoms:
                self.node_of[atom] = self._alternatives(grounding.bodies[atom])
            for cycle in cycles:
                self._add_cycle(cycle)
            if self._families:
                self._find_families(atoms)

    def steps(self) -> list[Step]:
        alike: dict[tuple, list[int]] = defaultdict(list)
        for node, op in self.ops.items():
            shape = (None, 0) if node in self._in_cycles else (op, len(self.operands[node]))
            alike[self._levels[node], *shape].append(node)
        return [Step(key[1], alike[key]) for key in sorted(alike, key=lambda key: key[0])]

    def _new(self, op: Op, operands: list[int]) -> int:
        node = len(self._levels)
        self.ops[node], self.operands[node] = op, operands
        self._levels.append(1 + max(map(self._levels.__getitem__, operands), default=0))
        return node

    def _gate(self, op: Op, operands: list[int]) -> int:
        if len(operands) > 1:
            return self._new(op, operands)
        return operands[0] if operands else TRUE if op is Op.AND else FALSE

    def _literal(self, literal: int) -> int:
        if literal not in self.node_of:
            self.node_of[literal] = self._new(Op.NOT, [self.node_of[-literal]])
        return self.node_of[literal]

    def _conjunction(self, body: Body) -> int:
        return self._gate(Op.AND, list(map(self._literal, body)))

    def _alternatives(self, bodies: Sequence[Body]) -> int:
        if not self._families:
            return self._gate(Op.OR, list(map(self._conjunction, bodies)))
        cases: dict[frozenset, dict[frozenset, list[int]]] = defaultdict(lambda: defaultdict(list))
        for families, choice, body in self._choices(bodies):
            cases[families][choice].append(self._conjunction(body))
        sums = [[self._gate(Op.OR, nodes) for nodes in each.values()] for each in cases.values()]
        return self._gate(Op.OR, [self._gate(Op.SUM, nodes) for nodes in sums])

    def _choices(self, bodies: Sequence[Body]) -> Iterator[tuple[frozenset, frozenset, Body]]:
        """Each body's families, and its atom of each. One with two of a family cannot hold."""
        for body in bodies:
            choice = frozenset(literal for literal in body if literal in self._families)
            families = frozenset(map(self._families.__getitem__, choice))
            if len(families) == len(choice):
                yield families, choice, body

    def _find_families(self, atoms: Sequence[int]) -> None:
        """Make a family of derived atoms that exclude each other, such as the sums of digits."""
        derived: dict[tuple, list[tuple[frozenset, int]]] = defaultdict(list)
        for atom in atoms:
            choices = list(self._choices(self._grounding.bodies[atom]))
            if len(kinds := {families for families, *_ in choices}) == 1 and all(kinds):
                predicate = self._grounding.atoms[atom][0]
                derived[predicate, *kinds] += {(choice, atom) for _, choice, _ in choices}
        for pairs in derived.values():
            if len(dict(pairs)) == len(pairs):
                family = object()
                for _, atom in pairs:
                    self._families.setdefault(atom, family)

    def _add_cycle(self, atoms: Sequence[int]) -> None:
        bodies, inside = self._grounding.bodies, set(atoms)
        within = {atom: [b for b in bodies[atom] if not inside.isdisjoint(b)] for atom in atoms}
        # What comes from outside is combined as it would be with no cycle.
        entries = [
            self._alternatives([b for b in bodies[a] if inside.isdisjoint(b)]) for a in atoms
        ]
        read = {each for atom in atoms for body in within[atom] for each in body} - inside
        level = 1 + max(self._levels[node] for node in (*entries, *map(self._literal, read)))
        first = len(self._levels)
        self.node_of |= {
            a: self._new(Op.OR, [node]) for a, node in zip(atoms, entries, strict=True)
        }
        for atom in atoms:
            self.operands[self.node_of[atom]] += map(self._conjunction, within[atom])
        self._in_cycles.update(range(first, len(self._levels)))
        self._levels[first:] = [level] * (len(self._levels) - first)
