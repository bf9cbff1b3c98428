"""The compiled form of a theory: a graph of shared sub-formulas that every reading evaluates.

Nodes are numbered so that children come first. A *literal* is a truth node with a sign:
`2 * node` as it is, and `2 * node + 1` negated.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

from instil.language.syntax import Clause, Declaration

TRUE, FALSE = 0, 1


class Op(Enum):
    # Numbers
    COLUMN = auto()
    CONSTANT = auto()
    PREDICTION = auto()
    """The predicted number in a constraint. It has no value, and serves only to derive bounds."""
    SUM = auto()
    NEGATE = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    MIN = auto()
    MAX = auto()
    ABS = auto()
    POWER = auto()
    SQRT = auto()
    LOG = auto()
    EXP = auto()
    FLOOR = auto()
    ROUND = auto()
    SELECT = auto()
    """The number whose literal holds, or missing if none does."""
    OTHERWISE = auto()
    """The first number, or the second where the first is missing."""
    INDICATOR = auto()
    # Atoms: truths about numbers
    TRUE = auto()
    GREATER = auto()
    EQUAL = auto()
    MEMBER = auto()
    MISSING = auto()
    # Gates: truths about truths
    AND = auto()
    OR = auto()
    AT_LEAST = auto()
    IMPLIES = auto()
    EQUIVALENT = auto()


COMPARISONS = frozenset({Op.GREATER, Op.EQUAL})
GATES = frozenset({Op.AND, Op.OR, Op.AT_LEAST, Op.IMPLIES, Op.EQUIVALENT})
COUNTING_GATES = GATES - {Op.EQUIVALENT}
TRUTHS = GATES | COMPARISONS | {Op.TRUE, Op.MEMBER, Op.MISSING}


class Node(NamedTuple):
    op: Op
    numbers: tuple[int, ...] = ()
    """Children that are numbers, as nodes."""
    literals: tuple[int, ...] = ()
    """Children that are truths."""
    constants: tuple[float, ...] = ()
    """A column's position, a constant's value, the members of a set, or the M of "M of"."""
    trainable: bool = False

    @property
    def children(self) -> tuple[int, ...]:
        return self.numbers + tuple(map(node_of, self.literals))

    def at_least(self, negated: bool = False) -> tuple[int, list[int]]:
        """Express this gate, or its negation, as "at least M of these".

        It is not for equivalences.
        """
        literals = list(self.literals)
        if self.op is Op.IMPLIES:
            literals[0] = negate(literals[0])
        count = len(literals) if self.op is Op.AND else int(sum(self.constants) or 1)
        if negated:
            return len(literals) - count + 1, list(map(negate, literals))
        return count, literals


def literal_of(node: int) -> int:
    return 2 * node


def node_of(literal: int) -> int:
    return literal >> 1


def negate(literal: int) -> int:
    return literal ^ 1


def is_negated(literal: int) -> bool:
    return bool(literal & 1)


@dataclass(frozen=True)
class Rule:
    clause: Clause
    label: int | None
    """The class that the clause concludes, 0 if it gives a value, or else None."""
    body: int
    holds: int
    """The body, without the rows that an earlier rule of another class takes in a decision list."""
    value: int | None = None
    """In regression, the number node that it gives."""

    @property
    def risk(self) -> float | None:
        """The stated share of its class among the rows where it holds."""
        return self.clause.confidence if self.clause.confidence < 1 else None


class Direction(NamedTuple):
    """As a column rises, a class's probability or the predicted number moves one way only."""

    declaration: Declaration
    column: int
    label: int
    """The class, or 0 in regression."""
    sign: int
    """1 if it never falls, and -1 if it never rises."""


class Bound(NamedTuple):
    applies: int
    """A literal. The bound holds unless this is definitely false."""
    number: int
    is_upper: bool
    excludes_number: bool


@dataclass(frozen=True)
class Constraint:
    clause: Clause
    forbids: tuple[int, ...] = ()
    """For each class, the body's literal if that class is predicted."""
    bounds: tuple[Bound, ...] = ()

    @property
    def nodes(self) -> list[int]:
        literals = [*self.forbids, *(bound.applies for bound in self.bounds)]
        return [*map(node_of, literals), *(bound.number for bound in self.bounds)]


@dataclass(frozen=True, eq=False)
class Circuit:
    nodes: tuple[Node, ...]
    rules: tuple[Rule, ...]
    """One for each clause, in file order."""
    classes: dict[int, int]
    """The literal of each class that has a rule."""
    helpers: dict[str, int]
    """The literal of each helper that is one truth about a row."""
    ordered: bool
    constraints: tuple[Constraint, ...]
    concepts: tuple[int, ...]
    """The columns that a network predicts."""
    declarations: tuple[Declaration, ...] = ()
    directions: tuple[Direction, ...] = ()

    @cached_property
    def class_rules(self) -> tuple[Rule, ...]:
        return tuple(rule for rule in self.rules if rule.label is not None)

    @cached_property
    def values(self) -> list[int]:
        """In regression, the number node of each of `class_rules`."""
        return [rule.value for rule in self.rules if rule.value is not None]

    @cached_property
    def _column_sets(self) -> list[int]:
        """For each node, a bit for each column under it."""
        masks: list[int] = []
        for node in self.nodes:
            mask = 1 << int(node.constants[0]) if node.op is Op.COLUMN else 0
            for child in node.children:
                mask |= masks[child]
            masks.append(mask)
        return masks

    def columns_under(self, nodes: Iterable[int]) -> list[int]:
        mask = reduce(or_, (self._column_sets[index] for index in nodes), 0)
        return [position for position in range(mask.bit_length()) if mask >> position & 1]

    @cached_property
    def truths(self) -> dict[int, int]:
        """Each truth node's place among the truth nodes."""
        return self._places(TRUTHS)

    @cached_property
    def comparisons(self) -> dict[int, int]:
        return self._places(COMPARISONS)

    @cached_property
    def columns(self) -> list[int]:
        return [int(node.constants[0]) for node in self.nodes if node.op is Op.COLUMN]

    def thresholds(self, column: int) -> list[float]:
        """The constants with which this column itself is compared."""
        found: list[float] = []
        for index in self.comparisons:
            sides = {self.nodes[n].op: self.nodes[n].constants for n in self.nodes[index].numbers}
            if sides.get(Op.COLUMN) == (column,) and Op.CONSTANT in sides:
                found += sides[Op.CONSTANT]
        return found

    def operand_count(self) -> int:
        """Count the operands of all nodes that the conclusions need, as a measure of their cost."""
        needed = self.nodes_under([*map(node_of, self.classes.values()), *self.values])
        return sum(len(self.nodes[index].children) for index in needed)

    def nodes_under(self, nodes: Iterable[int]) -> list[int]:
        """These nodes and all that they rest on, children first."""
        needed = set(nodes)
        for index in range(max(needed, default=0), 0, -1):
            if index in needed:
                needed.update(self.nodes[index].children)
        return sorted(needed)

    def formula_nodes(self, literals: Iterable[int]) -> list[int]:
        """The gates and atoms that these literals are made of, children first."""
        needed = set(map(node_of, literals))
        for index in range(max(needed, default=0), 0, -1):
            if index in needed and self.nodes[index].op in GATES:
                needed.update(self.nodes[index].children)
        return sorted(needed)

    def movable(self, nodes: Iterable[int]) -> set[int]:
        """Those of `formula_nodes` whose truth training can change."""
        movable: set[int] = set()
        for index in nodes:
            node = self.nodes[index]
            if node.trainable or (node.op in GATES and not movable.isdisjoint(node.children)):
                movable.add(index)
        return movable

    def levels(self, nodes: Iterable[int]) -> dict[int, int]:
        """Each node's longest path from a node outside `nodes`, which has level 0."""
        levels: dict[int, int] = {}
        for index in sorted(nodes):
            below = (levels.get(child, 0) for child in self.nodes[index].children)
            levels[index] = 1 + max(below, default=0)
        return levels

    def layers(self, nodes: Iterable[int]) -> list[list[list[int]]]:
        """Group the nodes of each level by kind and size, for one array operation per group."""
        layers: dict[int, dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, level in self.levels(nodes).items():
            node = self.nodes[index]
            shape = node.op, len(node.numbers), len(node.literals), len(node.constants)
            layers[level][shape].append(index)
        return [list(layers[level].values()) for level in sorted(layers)]

    def _places(self, ops: frozenset[Op]) -> dict[int, int]:
        chosen = (index for index, node in enumerate(self.nodes) if node.op in ops)
        return {index: place for place, index in enumerate(chosen)}
