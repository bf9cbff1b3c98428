"""Enumerates the fillings of a missing cell, and the values that a sum's terms take for each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from instil.data.schema import UNSEEN, Kind, Schema
from instil.knowledge.circuit.graph import COMPARISONS, Node, Op, is_negated, node_of
from instil.knowledge.circuit.operations import apply

_MOST_NODES = 500
"""The most nodes in a term that is evaluated on every filling."""


class Fillings:
    def __init__(self, nodes: Sequence[Node], schema: Schema) -> None:
        self._nodes, self._schema = nodes, schema

    def under(self, tops: Iterable[int], *, truths: bool) -> list[int]:
        """These nodes and those below, children first. A search through truths may stop short."""
        seen = set(pending := list(tops))
        while pending and not (truths and len(seen) > _MOST_NODES):
            node = self._nodes[pending.pop()]
            pending += (new := set(node.children if truths else node.numbers) - seen)
            seen |= new
        return sorted(seen)

    def is_flag(self, number: int) -> bool:
        node = self._nodes[number]
        return node.op is Op.COLUMN and self._schema.columns[int(node.constants[0])].binary

    def grouped(self, terms: Iterable[int]) -> Iterator[tuple[list[int], np.ndarray | None]]:
        """Terms that read one and the same column, with their values `[terms, fillings]`.

        Any other term comes alone, with None.
        """
        groups = defaultdict(list)
        for term in terms:
            below = self.under([term], truths=True)
            columns = [each for each in below if self._nodes[each].op is Op.COLUMN]
            if len(columns) == 1 and len(below) <= _MOST_NODES:
                groups[columns[0]].append(term)
            else:
                yield [term], None
        for column, group in groups.items():
            if (values := self._values(column, group)) is None:
                yield from (([term], None) for term in group)
            else:
                yield group, values

    def _values(self, column: int, terms: list[int]) -> np.ndarray | None:
        below = sorted({each for term in terms for each in self.under([term], truths=True)})
        if (cases := self._cells(column, terms, below)) is None:
            return None
        # The last two cells are a stray value and a missing one.
        cells = np.array([*cases, 2.0 if self.is_flag(column) else cases[0], np.nan])
        found = {column: cells}
        for index in below:
            node = self._nodes[index]
            if node.op in (Op.CONSTANT, Op.TRUE, Op.PREDICTION):
                value = np.nan if node.op is Op.PREDICTION else (*node.constants, 1)[0]
                found[index] = np.full(len(cells), value)
            elif index != column:
                truths = [found[node_of(x)] * (-1 if is_negated(x) else 1) for x in node.literals]
                numbers = np.array([found[each] for each in node.numbers], dtype=float)
                constants = np.array(node.constants)[:, None]
                with np.errstate(all="ignore"):
                    found[index] = apply(np, node.op, numbers, np.array(truths), constants)
        values = np.array([found[term] for term in terms])
        unknown = np.isnan(values)
        are_unknown_together = unknown[:, -1].all() and len(set(unknown[:, -2])) == 1
        return values[:, :-2] if are_unknown_together and not unknown[:, :-2].any() else None

    def _cells(self, column: int, terms: list[int], below: list[int]) -> list[float] | None:
        """Return a cell for each case that the terms distinguish, or None if they are endless."""
        described = self._schema.columns[int(self._nodes[column].constants[0])]
        readers = [self._nodes[each] for each in below if column in self._nodes[each].numbers]
        if described.kind is Kind.CATEGORY:
            has_both = described.codes_meaning(True) and described.codes_meaning(False)
            is_closed = has_both or (described.is_ordered and described.codes_meaning(True) is None)
            others = [] if is_closed else [UNSEEN]
            return [*range(len(described.categories)), *others]
        marks: list[float] = []
        for node in readers:
            beside = [self._nodes[each] for each in node.numbers if each != column]
            if node.op in COMPARISONS and [each.op for each in beside] == [Op.CONSTANT]:
                marks += beside[0].constants
            else:
                return [0, 1] if described.binary else None
        if column in terms:
            return [0, 1] if described.binary else None
        return [*marks, *np.nextafter(marks, -np.inf), *np.nextafter(marks, np.inf)]
