"""A theory with some of its statements left out."""

from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from instil.knowledge.knowledge import Knowledge
from instil.language.syntax import SyntaxTree
from instil.robustness.wrong_rules import dropped


class Omission(NamedTuple):
    """The positions of the clauses and declarations to leave out."""

    clauses: tuple[int, ...] = ()
    declarations: tuple[int, ...] = ()

    def apply(self, program: SyntaxTree) -> SyntaxTree:
        """Leave the statements out.

        A rule is only disabled, so that references to its class still compile.
        """
        clauses = (dropped(c) if at in self.clauses else c for at, c in enumerate(program.clauses))
        kept = (d for at, d in enumerate(program.declarations) if at not in self.declarations)
        return replace(program, clauses=tuple(clauses), declarations=tuple(kept))


def omissions(
    program: SyntaxTree, knowledge: Knowledge, values: np.ndarray, most: int
) -> list[tuple[Omission, int]]:
    """Choose up to `most` omissions, each with its number of rules and directions.

    Rules, from the one that fires most often, alternate with directions. If there are too many, the
    last omission holds all the rest. The choice does not depend on the labels.
    """
    circuit = knowledge.circuit
    places = [place for place, rule in enumerate(circuit.rules) if rule.label is not None]
    fires = knowledge.exact.fires(values, [circuit.rules[place].holds for place in places]).sum(0)
    rules = [Omission((places[each],)) for each in np.argsort(-fires, kind="stable")]
    # The directions on one column go together, since one may imply another.
    columns: dict[int, set[object]] = {}
    for direction in circuit.directions:
        columns.setdefault(direction.column, set()).add(direction.declaration)
    directions = [
        Omission((), tuple(at for at, each in enumerate(program.declarations) if each in stated))
        for stated in columns.values()
    ]
    every = [each for pair in zip_longest(rules, directions) for each in pair if each]
    if len(every) <= most:
        return [(each, 1) for each in every]
    alone, rest = every[: most - 1], every[most - 1 :]
    together = Omission(*(tuple(sorted(sum(part, ()))) for part in zip(*rest, strict=True)))
    return [*((each, 1) for each in alone), (together, len(rest))]
