"""The order in which a ground program's atoms can be worked out."""

from collections.abc import Iterable, Iterator
from graphlib import TopologicalSorter
from itertools import chain

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from instil.errors import InstilError
from instil.relational.grounding import Grounding


def strata(
    grounding: Grounding, wanted: Iterable[int]
) -> Iterator[tuple[list[int], list[list[int]]]]:
    """What `wanted` depends on, each after all that it reads: single atoms, and cycles."""
    bodies = grounding.bodies
    reads = {head: list(chain.from_iterable(each)) for head, each in bodies.items()}
    heads = np.repeat(list(reads), list(map(len, reads.values()))).astype(int)
    literals = np.fromiter(chain.from_iterable(reads.values()), dtype=int)
    size = 1 + max(chain(bodies, grounding.markers), default=0)
    graph = csr_array((np.ones(len(heads)), (heads, abs(literals))), shape=(size, size))
    labels = connected_components(graph, connection="strong")[1]
    is_inner = labels[heads] == labels[abs(literals)]
    for place in np.flatnonzero(is_inner & (literals < 0))[:1]:
        raise InstilError(
            f"The program is not stratified: {grounding.text(heads[place])} depends on "
            f"{grounding.text(literals[place])}, which depends on it in turn. Take the negation "
            "out of that cycle."
        )
    cyclic, component = set(labels[heads[is_inner]].tolist()), labels.tolist()
    members: dict[int, list[int]] = {}
    for atom in bodies:
        members.setdefault(component[atom], []).append(atom)
    needs: dict[int, set[int]] = {}
    pending = [component[atom] for atom in wanted]
    while pending:
        if (label := pending.pop()) not in needs:
            read = (abs(each) for atom in members[label] for each in reads[atom])
            needs[label] = {component[atom] for atom in read if atom in bodies} - {label}
            pending += needs[label]
    order = TopologicalSorter(needs)
    order.prepare()
    while ready := order.get_ready():
        singles = [members[label][0] for label in ready if label not in cyclic]
        yield singles, [members[label] for label in ready if label in cyclic]
        order.done(*ready)
