"""The least solution of a cycle whose bodies each read at most one of its atoms.

Such a cycle, as in reachability, is a system of linear equations over "or" and "and". Gaussian
elimination solves it with far smaller diagrams than iteration, which builds one for each length of
path.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any

type Equations = dict[int, dict[int, Any]]
"""For each atom, the diagram that multiplies each atom that it reads."""

CONSTANT = 0
"""In place of an atom, for the bodies that read none of the cycle."""
_FREE_STEPS, _STEPS_PER_TERM = 5000, 10


def elimination_order(
    reads: Mapping[int, Collection[int]], last: Collection[int]
) -> list[int] | None:
    """Order the atoms by least fill-in (Markowitz). None if the equations would grow too dense."""
    rows = {atom: {*own} - {atom} for atom, own in reads.items()}
    readers = _readers(rows)
    steps = _FREE_STEPS + _STEPS_PER_TERM * sum(map(len, rows.values()))

    def rank(atom: int) -> tuple[bool, int, int]:
        return atom in last, len(rows[atom]) * len(readers[atom]), atom

    queue, order = sorted(map(rank, rows)), []
    while queue:
        _, fill, atom = entry = heapq.heappop(queue)
        if atom not in rows or entry != rank(atom):
            continue
        if (steps := steps - fill) < 0:
            return None
        order.append(atom)
        own, others = rows.pop(atom), readers.pop(atom)
        for reader in others:
            rows[reader] |= own
            rows[reader] -= {atom, reader}
        for each in own:
            readers[each] |= others
            readers[each] -= {atom, each}
        for each in (own | others) - {CONSTANT}:
            heapq.heappush(queue, rank(each))
    return order


def solved(
    equations: Equations, order: list[int], count: int, true: Any, counted: Callable[[Any], Any]
) -> dict[int, Any]:
    """Solve for the last `count` atoms of the order. This changes `equations`."""
    readers = _readers(equations)
    for atom in order:
        # An atom gains nothing from itself.
        equations[atom].pop(atom, None)
        for each in equations[atom]:
            readers[each].discard(atom)
        for reader in readers[atom] - {atom}:
            row = equations[reader]
            through = row.pop(atom)
            for each, factor in equations[atom].items():
                if each != reader:
                    term = counted(through & factor)
                    row[each] = counted(row[each] | term) if each in row else term
                    readers[each].add(reader)
    found = {CONSTANT: true}
    for atom in order[::-1][:count]:
        found[atom] = ~true
        for each, factor in equations[atom].items():
            found[atom] = counted(found[atom] | counted(factor & found[each]))
    del found[CONSTANT]
    return found


def _readers(rows: Mapping[int, Collection[int]]) -> dict[int, set[int]]:
    readers: dict[int, set[int]] = defaultdict(set)
    for atom, row in rows.items():
        for each in row:
            readers[each].add(atom)
    return readers
