"""Each atom of a ground program as a binary decision diagram over the random choices."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import and_, or_
from threading import stack_size
from typing import Any

from instil.errors import InstilError
from instil.relational.grounding import Body, Grounding
from instil.relational.probability.choices import Choices
from instil.relational.probability.orders import orders
from instil.relational.probability.sums import Sums, sums_of
from instil.relational.strata import strata

try:
    from oxidd.bcdd import BCDDManager
    from oxidd.util import DDMemoryError
except ImportError:
    raise InstilError(
        "Probabilities need OxiDD. Install it: pip install 'instil[relational]'."
    ) from None

NODES_PER_RULE = 8
"""`limit` ground rules allow this many times as many nodes to be made."""
_FIRST_TRY, _GROWTH, _CACHE_PER_NODE = 10_000, 6, 8
_RACE = 200_000
"""Beyond this many nodes, only the order that got furthest is tried."""
_STACK = 250 * 2**20
"""OxiDD recurses once for each variable."""


class _OutOfNodes(Exception):
    pass


def too_hard(cause: str) -> InstilError:
    return InstilError(
        f"Exact probabilities are out of reach for this program, since {cause}. Ask a narrower "
        "goal, raise the limit, or choose a fuzzy logic, 'product' or 'godel', which gives truths "
        "and not probabilities."
    )


def compile_sums(
    grounding: Grounding, choices: Choices, wanted: Sequence[int | None], limit: int
) -> Sums:
    """Its roots are each wanted atom together with the constraints, and last those alone.

    None is an atom that cannot hold. Each order of the variables is tried with ever more nodes.
    """
    roots = [atom for atom in (*wanted, grounding.violation) if atom is not None]
    steps = [step for atoms, cycles in strata(grounding, roots) for step in (*zip(atoms), *cycles)]
    # A choice is known by a negative number here.
    reads = {
        atom: [
            [
                ~choices.of[n] if n in choices.of else n
                for n in map(abs, body)
                if n not in choices.certain
            ]
            for body in grounding.bodies[atom]
        ]
        for step in steps
        for atom in step
    }
    most, untried = NODES_PER_RULE * limit, orders(reads, roots)
    nodes = min(max(most, 100), _FIRST_TRY + 40 * sum(map(len, reads.values())))

    def race(nodes: int, candidates: Any) -> Sums:
        progress: dict[tuple[int, ...], int] = {}
        for order in (tuple(~each for each in order) for order in candidates):
            if order not in progress:
                diagrams = _Diagrams(grounding, choices, order, nodes)
                try:
                    return sums_of(
                        diagrams.of(steps, wanted), choices, diagrams.levels, limit, too_hard
                    )
                except _OutOfNodes, DDMemoryError:
                    progress[order] = diagrams.steps
                del diagrams
        if nodes >= most:
            raise too_hard(f"its decision diagrams need more than {most:,} nodes")
        ranked = [[~each for each in order] for order in sorted(progress, key=progress.__getitem__)]
        nodes = most if 2 * nodes * _GROWTH > most else nodes * _GROWTH
        return race(nodes, ranked[-1:] if nodes > _RACE else ranked[::-1])

    return _with_deep_stack(lambda: race(nodes, untried), len(choices.members))


def _with_deep_stack[T](work: Callable[[], T], variables: int) -> T:
    if variables < 1000:
        return work()
    usual = stack_size(_STACK)
    try:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(work).result()
    finally:
        stack_size(usual)


class _Diagrams:
    """A choice among k outcomes takes the bits of a number below k, on neighbouring levels."""

    def __init__(
        self, grounding: Grounding, choices: Choices, order: Sequence[int], nodes: int
    ) -> None:
        self._grounding, self._nodes = grounding, nodes
        # OxiDD's cache forgets, and an operation that outgrows it takes exponential time. So the
        # nodes must run out first.
        cache = min(_CACHE_PER_NODE * nodes, max(2**24, 2 * nodes))
        self._manager = manager = BCDDManager(5 * nodes // 4, cache, 1)
        self._true, self._false = manager.true(), manager.false()
        self._known = {
            m: self._true if holds else self._false for m, holds in choices.certain.items()
        }
        self.levels: list[tuple[int, range]] = []
        """For each variable: its choice, and all the variables of that."""
        self.steps = 0
        self._choices, self._order = choices, order

    def of(self, steps: Sequence[Sequence[int]], wanted: Sequence[int | None]) -> list[Any]:
        for choice in self._order:
            self._add_choice(choice)
        for atoms in steps:
            if isinstance(atoms, tuple):
                self._known[atoms[0]] = self._any(self._grounding.bodies[atoms[0]])
            else:
                self._add_cycle(atoms)
        allowed = ~self._known.get(self._grounding.violation or 0, self._false)
        found = (self._counted(self._known.get(a or 0, self._false) & allowed) for a in wanted)
        return [*found, allowed]

    def _add_choice(self, choice: int) -> None:
        members = self._choices.members[choice]
        bits = self._manager.add_vars(len(members).bit_length())
        self.levels += [(choice, bits)] * len(bits)
        codes = [self._true]
        for bit in map(self._manager.var, reversed(bits)):
            codes = [side & code for side in (bit, ~bit) for code in codes]
        self._known |= zip(members, codes, strict=False)

    def _counted(self, diagram: Any) -> Any:
        self.steps += 1
        if self._manager.approx_num_inner_nodes() > self._nodes:
            raise _OutOfNodes
        return diagram

    def _all(self, body: Body) -> Any:
        known = self._known
        return reduce(and_, (known[n] if n > 0 else ~known[-n] for n in body), self._true)

    def _any(self, bodies: Sequence[Body]) -> Any:
        found = [self._counted(self._all(body)) for body in bodies]
        # From the lowest up, so that each alternative adds to the top of the others.
        found.sort(key=lambda each: -(each.node_level() or 0))
        return reduce(lambda one, other: self._counted(or_(one, other)), found, self._false)

    def _add_cycle(self, atoms: Sequence[int]) -> None:
        """The least fixed point. A body is tried again only when an atom of it has grown."""
        known, bodies, inside = self._known, self._grounding.bodies, set(atoms)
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
