"""Rules over a graph, and their grounding by joins on its training triples."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from instil.errors import InstilError
from instil.graphs.index import Index, Names
from instil.language.source import Mistake, Source
from instil.language.syntax import Call, Clause, Name, Number, Term, Text, is_operation
from instil.relational.annotations import sides
from instil.relational.bodies import conjunctions, named_apart, names
from instil.relational.ground_terms import written
from instil.relational.mined_rules import is_mined
from instil.relational.program import Program
from instil.relational.reading import refuse_misreadings

MOST_GROUNDINGS = 20_000_000

End = str | int
"""A variable, or an entity."""
Bindings = dict[End, np.ndarray]


class Link(NamedTuple):
    head: End
    relation: int
    tail: End


@dataclass(frozen=True)
class GraphRule:
    clause: Clause
    conclusion: Link
    premises: tuple[Link, ...]
    different: tuple[tuple[End, End], ...]

    def groundings(self, index: Index, given: dict[End, int] | None = None) -> Bindings:
        """Each way in which the premises are training triples: a column for each variable."""
        links = (self.conclusion, *self.premises)
        ends = [end for link in links for end in link[::2]] + [*sum(self.different, ())]
        known = (given or {}) | {end: end for end in ends if isinstance(end, int)}
        bound: Bindings = {end: np.array([entity]) for end, entity in known.items()}
        pending = list(self.premises)
        while pending:
            pending.sort(key=lambda link: (link.head in bound) + (link.tail in bound))
            bound = self._join(bound, pending.pop(), index)
        for left, right in self.different:
            bound = _taken(bound, bound[left] != bound[right])
        return bound

    def _join(self, bound: Bindings, link: Link, index: Index) -> Bindings:
        head, relation, tail = link
        if head not in bound and tail in bound:
            head, relation, tail = tail, relation + len(index.relations), head
        if head not in bound:
            heads = np.unique(index.links.pairs(relation)[0])
            rows = max(map(len, bound.values()), default=1)
            self._check_size(rows * len(heads))
            bound = _taken(bound, np.arange(rows).repeat(len(heads))) | {head: np.tile(heads, rows)}
        if tail in bound:
            return _taken(bound, index.links.has(bound[head], relation, bound[tail]))
        self._check_size(index.links.sizes(bound[head], relation).sum())
        places, tails = index.links.tails(bound[head], relation)
        return _taken(bound, places) | {tail: tails}

    def _check_size(self, size: int) -> None:
        if size > MOST_GROUNDINGS:
            raise InstilError(
                f"The rule on line {self.clause.line}, {self.clause} joins {size:,} combinations "
                f"of triples, and the limit is {MOST_GROUNDINGS:,}. Make it narrower, or drop it."
            )

    def reason(self, index: Index, bound: Bindings, row: int) -> str:
        """The premises of one grounding."""
        entity = {end: index.entities.names[column[row]] for end, column in bound.items()}
        return ", ".join(
            written((index.relations.names[relation], entity[head], entity[tail]))
            for head, relation, tail in self.premises
        )


def _taken(bound: Bindings, rows: np.ndarray) -> Bindings:
    return {end: column[rows] for end, column in bound.items()}


def as_program(given: Any) -> Program:
    """Make a program from a file, text, or the result of `mine`."""
    if isinstance(given, os.PathLike):
        return Program.read(given)
    if isinstance(given, Program):
        return given
    if hasattr(given, "clauses"):  # A theory.
        refuse_misreadings(given.program, given.source)
        return Program(given.source, given.clauses)
    if given is None or "rule" in getattr(given, "columns", ()):
        return Program.parse("" if given is None else "\n".join(given["rule"]), name="<rules>")
    is_text = isinstance(given, str)
    if not (is_text and ("\n" in given or given.rstrip().endswith(".") or is_mined(given))):
        raise InstilError(f"{given!r} is not rules. For a file, pass Program.read(path).")
    return Program.parse(given, name="<rules>")


def bind_rules(program: Program, index: Index) -> list[GraphRule]:
    rules, mistakes = list[GraphRule](), []
    for clause in program.clauses:
        try:
            rules += _bind(clause, program.source, index)
        except Mistake as mistake:
            mistakes.append(mistake)
    if mistakes:
        raise program.source.error(mistakes)
    return rules


def _bind(clause: Clause, source: Source, index: Index) -> Iterator[GraphRule]:
    def code(kind: Names, name: str, term: Term) -> int:
        try:
            return kind.code(name)
        except InstilError as error:
            raise Mistake(str(error), term.span) from None

    def end(term: Term) -> End:
        if isinstance(term, Name) and term.is_variable:
            return term.text
        if isinstance(term, Name | Text):
            return code(index.entities, term.text, term)
        if isinstance(term, Number):  # As it is spelt, since 007 is not 7.
            return code(index.entities, source.text[term.span.start : term.span.end], term)
        raise Mistake(f"{term} is neither a variable nor an entity. Quote a name.", term.span)

    def link(term: Term | None) -> Link:
        if not (isinstance(term, Call) and len(term.arguments) == 2):
            raise Mistake(
                "A graph's rule is made of links, like 'near(X, Y)', and tests like 'X \\= Y'. It "
                "has no negation, since a triple that a graph lacks may still be true.",
                (term or clause).span,
            )
        head, tail = map(end, term.arguments)
        return Link(head, code(index.relations, term.name.text, term.name), tail)

    if sides(clause.head):
        raise Mistake(
            "A graph's rule has one conclusion, and a number for its confidence. Annotated "
            "disjunctions and computed probabilities are for programs.",
            clause.span,
        )
    conclusion = link(clause.head)
    for goals in conjunctions(clause.body and named_apart(clause.body)):
        tests = [goal for goal in goals if is_operation(goal, "\\=")]
        atoms = [goal for goal in goals if goal not in tests]
        premises = tuple(map(link, atoms))
        for name, variable in names([clause.head or Name("true"), *tests]).items():
            if name not in names(atoms):
                raise Mistake(
                    f"This rule is unsafe: no link of its body has {name.split()[0]}, so that "
                    "could be any entity. Use it in a link of the body.",
                    variable.span,
                )
        different = tuple((end(test.parts[0]), end(test.parts[1])) for test in tests)
        yield GraphRule(clause, conclusion, premises, different)
