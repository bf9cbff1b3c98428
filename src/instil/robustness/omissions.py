"""A theory with some of its statements left out."""

from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from instil.knowledge.knowledge import Knowledge
from instil.language.syntax import SyntaxTree
from instil.robustness.wrong_rules import dropped


class Omission(NamedTuple):
    """Places among the program's clauses and declarations."""

    clauses: tuple[int, ...] = ()
    declarations: tuple[int, ...] = ()

    def apply(self, program: SyntaxTree) -> SyntaxTree:
        """A rule stays, but never fires, so that all that refers to its class still compiles."""
        clauses = (dropped(c) if at in self.clauses else c for at, c in enumerate(program.clauses))
        kept = (d for at, d in enumerate(program.declarations) if at not in self.declarations)
        return replace(program, clauses=tuple(clauses), declarations=tuple(kept))


def omissions(
    program: SyntaxTree, knowledge: Knowledge, values: np.ndarray, most: int
) -> list[tuple[Omission, int]]:
    """At most `most`, each with the number of rules and directions that it stands for.

    If there are too many, directions take turns with the rules that fire most often, and the last
    holds all the rest. No label has a say in that.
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
