"""New class rules as a theory that stands alone, with the helpers and constraints that it needs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from instil.data.sample import Sample
from instil.data.schema import Schema
from instil.data.sequences import position_of
from instil.data.target import Target
from instil.knowledge.analysis.decompiler import Decompiler
from instil.knowledge.analysis.rule_terms import label_term, name_term
from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.graph import GATES, Circuit, node_of
from instil.knowledge.compiler.predicates import Helper, Predicate, Predicates, signature
from instil.language.source import Mistake
from instil.language.syntax import Call, Clause, Name, Number, SequenceDirective, SyntaxTree, Term


class Writer:
    """Writes new rules as a theory. Its `builder` starts from the model's own circuit."""

    def __init__(self, circuit: Circuit, schema: Schema, target: Target) -> None:
        self.circuit, self.schema, self.target = circuit, schema, target
        self.builder = Builder(circuit.nodes)
        self._given = tuple(rule.clause for rule in circuit.rules)
        self._predicates = Predicates(SyntaxTree(self._given), target)
        # Classes get new rules, which would change what a helper that uses one means.
        unusable: set[Predicate] = set()
        for step in self._predicates.order:
            if isinstance(step, Helper) and any(
                not isinstance(each, Helper) or each in unusable
                for each in self.named_in(self._clauses_of(step))
            ):
                unusable.add(step)
        usable = self._predicates.definitions.keys() - unusable
        self.helpers = {
            literal: name
            for name, literal in circuit.helpers.items()
            if Helper(name, 0) in usable and circuit.nodes[node_of(literal)].op in GATES
        }
        """The helpers that have more than one test, by their literal."""
        names = [signature(clause.head).name for clause in self._given]
        self.decompiler = Decompiler(
            self.builder.nodes, schema, self.helpers, [*names, *target.names, target.name or "y"]
        )

    def head(self, answer: float) -> Term:
        if not self.target.is_numeric:
            names = self.target.names
            return Call(Name("class"), (label_term(names[int(answer)], names),))
        written = [signature(rule.clause.head).name for rule in self.circuit.class_rules]
        return Call(name_term(self.target.name or [*written, "y"][0]), (Number(answer),))

    def program(self, rules: Sequence[Clause], *, ordered: bool) -> SyntaxTree:
        constraints = [each.clause for each in self.circuit.constraints]
        new = [*self.decompiler.definitions(), *rules, *constraints]
        needed = self.helpers_under(new)
        helpers = [c for c in self._given if c.head and signature(c.head) in needed]
        directives = (
            SequenceDirective(name_term(column.sequence), position_of(column.name))
            for column in self.schema.columns
            if column.sequence
        )
        sequence = next(directives, None)
        return SyntaxTree((*helpers, *new), ordered, sequence, self.circuit.declarations)

    def helpers_under(self, clauses: Iterable[Clause]) -> set[Helper]:
        """The theory's own helpers that these clauses use, however indirectly."""
        needed: set[Helper] = set()
        while found := {p for p in self.named_in(clauses) if isinstance(p, Helper)} - needed:
            needed |= found
            clauses = [clause for helper in found for clause in self._clauses_of(helper)]
        return needed

    def _clauses_of(self, helper: Helper) -> list[Clause]:
        return [self._given[place] for place in self._predicates.definitions[helper]]

    def named_in(self, clauses: Iterable[Clause]) -> Iterator[Predicate]:
        for term in (term for clause in clauses if clause.body for term in clause.body.walk()):
            with suppress(Mistake):
                if predicate := self._predicates.named(term):
                    yield predicate


RuleWriter = Callable[[Writer, Sample, np.ndarray], SyntaxTree]
"""Reads a model's own weights as rules, given weighted rows and which of them are real."""
