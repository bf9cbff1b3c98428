"""Each atom of a ground program as a binary decision diagram over the random choices."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, reduce
from operator import and_, or_
from typing import Any, NamedTuple

from instil.errors import InstilError
from instil.relational.probability.choices import Choices
from instil.relational.probability.elimination import CONSTANT, elimination_order, solved
from instil.relational.probability.sums import Sums, sums_of

try:
    from oxidd.bcdd import BCDDManager
    from oxidd.util import DDMemoryError
except ImportError:
    raise InstilError(
        "Probabilities need OxiDD. Install it: pip install 'instil[relational]'."
    ) from None

type Body = tuple[int, ...]

_STACK, _DEEP = 250 * 2**20, 1000
"""OxiDD recurses once per variable, so `_DEEP` or more need a thread with a stack of `_STACK`."""


class Problem(NamedTuple):
    bodies: dict[int, list[Body]]
    steps: list[Sequence[int]]
    """In the order of the strata: a tuple of one atom, or a list of the atoms of a cycle."""
    choices: Choices
    wanted: Sequence[int | None]
    violation: int | None
    limit: int


def attempt(problem: Problem, order: Sequence[int], nodes: int, cache: int) -> Sums | int:
    """The sums, or how many steps were made before the nodes ran out."""

    def run() -> Sums | int:
        diagrams = _Diagrams(problem, order, nodes, cache)
        try:
            return sums_of(diagrams.roots(), problem.choices, diagrams.levels, problem.limit)
        except DDMemoryError:
            return diagrams.steps

    if len(order) < _DEEP:
        return run()
    usual = threading.stack_size(_STACK)
    try:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(run).result()
    finally:
        threading.stack_size(usual)


class _Diagrams:
    """Builds the diagrams. A choice among k outcomes is encoded in bits on neighbouring levels."""

    def __init__(self, problem: Problem, order: Sequence[int], nodes: int, cache: int) -> None:
        self._problem, self._order, self._nodes = problem, order, nodes
        self._manager = manager = BCDDManager(5 * nodes // 4, cache, 1)
        self._true, self._false = manager.true(), manager.false()
        certain = problem.choices.certain.items()
        self._known = {marker: self._true if holds else self._false for marker, holds in certain}
        self.levels: list[tuple[int, range]] = []
        """For each variable: its choice, and all the variables of that."""
        self.steps = 0

    def roots(self) -> list[Any]:
        for choice in self._order:
            self._add_choice(choice)
        for atoms in self._problem.steps:
            if isinstance(atoms, tuple):
                self._known[atoms[0]] = self._any(self._problem.bodies[atoms[0]])
            elif not self._solve_cycle(atoms):
                self._iterate_cycle(atoms)
        allowed = ~self._known.get(self._problem.violation or 0, self._false)
        found = (
            self._counted(self._known.get(a or 0, self._false) & allowed)
            for a in self._problem.wanted
        )
        return [*found, allowed]

    def _add_choice(self, choice: int) -> None:
        members = self._problem.choices.members[choice]
        bits = self._manager.add_vars(len(members).bit_length())
        self.levels += [(choice, bits)] * len(bits)
        codes = [self._true]
        for bit in map(self._manager.var, reversed(bits)):
            codes = [side & code for side in (bit, ~bit) for code in codes]
        self._known |= zip(members, codes, strict=False)

    def _counted(self, diagram: Any) -> Any:
        self.steps += 1
        if self._manager.approx_num_inner_nodes() > self._nodes:
            raise DDMemoryError
        return diagram

    def _all(self, body: Body) -> Any:
        known = self._known
        return reduce(and_, (known[n] if n > 0 else ~known[-n] for n in body), self._true)

    def _any(self, bodies: Sequence[Body]) -> Any:
        found = [self._counted(self._all(body)) for body in bodies]
        # From the lowest up, so that each alternative adds to the top of the others.
        found.sort(key=lambda each: -(each.node_level() or 0))
        return reduce(lambda one, other: self._counted(or_(one, other)), found, self._false)

    @cached_property
    def _read_outside(self) -> set[int | None]:
        """The atoms that are wanted, or that a later step reads."""
        problem = self._problem
        found = {*problem.wanted, problem.violation}
        for atoms in problem.steps:
            read = {abs(each) for atom in atoms for body in problem.bodies[atom] for each in body}
            found |= read.difference(atoms)
        return found

    def _solve_cycle(self, atoms: Sequence[int]) -> bool:
        """Solve a cycle by elimination. Return False if it is not linear, or is too dense."""
        inside = set(atoms)
        terms: dict[int, dict[int, list[Body]]] = {atom: defaultdict(list) for atom in atoms}
        for atom in atoms:
            for body in self._problem.bodies[atom]:
                read, *others = inside.intersection(body) or [CONSTANT]
                if others:
                    return False
                terms[atom][read].append(tuple(each for each in body if each != read))
        needed = inside & self._read_outside
        if (order := elimination_order(terms, needed)) is None:
            return False
        equations = {a: {n: self._any(each) for n, each in terms[a].items()} for a in atoms}
        self._known |= solved(equations, order, len(needed), self._true, self._counted)
        return True

    def _iterate_cycle(self, atoms: Sequence[int]) -> None:
        """The least fixed point. A body is tried again only when an atom of it has grown."""
        known, bodies, inside = self._known, self._problem.bodies, set(atoms)
        known |= dict.fromkeys(atoms, self._false)
        readers: dict[int, list[tuple[int, Body]]] = defaultdict(list)
        for atom in atoms:
            for body in bodies[atom]:
                for each in inside.intersection(body):
                    readers[each].append((atom, body))
        due = {atom: dict.fromkeys(bodies[atom]) for atom in atoms}
        while due:
            atom = next(iter(due))
            grown = self._counted(known[atom] | self._any(list(due.pop(atom))))
            if grown != known[atom]:
                known[atom] = grown
                for reader, body in readers[atom]:
                    due.setdefault(reader, {})[body] = None
