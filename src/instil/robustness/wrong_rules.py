"""The degradation that corrupts the rules, and leaves the data as it is."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from instil.data.encoding import mean_and_spread
from instil.data.sample import Sample
from instil.data.schema import Kind
from instil.knowledge.circuit.graph import Circuit
from instil.knowledge.compiler.names import Names
from instil.knowledge.compiler.scopes import conjuncts
from instil.language.syntax import (
    COMPARISONS,
    SIGNS,
    Call,
    Clause,
    Declaration,
    Name,
    Number,
    Operation,
    SyntaxTree,
    Term,
    is_operation,
    variables,
)
from instil.robustness.degradations import check_share

_ODDS_FACTOR, _LEAST_RISK = 3, 1e-9


@dataclass(frozen=True)
class WrongRules:
    """Drop, negate or shift a share `level` of the rules that conclude something, and at least one.

    A shift moves each of a rule's own thresholds, and the number that it gives, by one standard
    deviation. A rule that cannot be negated is shifted, and the other way round, or else dropped.
    Half the time, a rule with a stated risk has its odds tripled or cut to a third instead. The
    directions on a column count as one rule, and are reversed.
    """

    name: ClassVar[str] = "rules"
    levels: ClassVar[tuple[float, ...]] = (0.25, 0.5, 1.0)

    def check(self, level: float) -> None:
        check_share(self, level)

    def degrade(self, sample: Sample, level: float, rng: np.random.Generator) -> Sample:
        return sample

    def corrupt(
        self,
        program: SyntaxTree,
        circuit: Circuit,
        sample: Sample,
        level: float,
        rng: np.random.Generator,
    ) -> SyntaxTree:
        places = [place for place, rule in enumerate(circuit.rules) if rule.label is not None]
        clauses, declarations = list(program.clauses), program.declarations
        # The directions on one column are reversed together, or they could contradict one another.
        columns = list(dict.fromkeys(each.column for each in circuit.directions))
        places += range(len(clauses), len(clauses) + len(columns))
        for place in rng.permutation(places)[: max(1, round(level * len(places)))]:
            if place >= len(clauses):
                column = columns[place - len(clauses)]
                turned = [each.declaration for each in circuit.directions if each.column == column]
                declarations = tuple(_reversed(d) if d in turned else d for d in declarations)
                continue
            clause = clauses[place]
            if clause.confidence < 1 and rng.integers(2):
                clauses[place] = _misstated(clause, rng)
                continue
            ways = [_negated(clause), _shifted(clause, sample, rng)]
            ways = [[], ways, ways[::-1]][rng.integers(3)]
            clauses[place] = next((w for w in ways if w != clause), dropped(clause))
        return replace(program, clauses=tuple(clauses), declarations=declarations)


def dropped(clause: Clause) -> Clause:
    return replace(clause, body=Operation("and", (Name("false"), clause.body or Name("true"))))


def _reversed(direction: Declaration) -> Declaration:
    return replace(direction, kind=next(kind for kind in SIGNS if kind != direction.kind))


def _misstated(clause: Clause, rng: np.random.Generator) -> Clause:
    """Triple the odds of a stated risk or cut them to a third, which keeps it between 0 and 1."""
    risk = min(max(clause.confidence, _LEAST_RISK), 1 - _LEAST_RISK)
    odds = risk / (1 - risk) * _ODDS_FACTOR ** float(rng.choice([-1, 1]))
    return replace(clause, confidence=odds / (1 + odds))


def _negated(clause: Clause) -> Clause:
    """Negate a rule's tests. Goals that share a variable compute a value, and are left alone."""
    goals = conjuncts(clause.body) if clause.body else []
    value = clause.head.parts[-1:] if clause.head else ()
    listed = clause.head.parts[:-1] if clause.head else ()
    counts = Counter(name for term in (*goals, *value) for name in set(variables(term)))
    tests = [g for g in goals if all(counts[v] == 1 or v in listed for v in variables(g))]
    if not tests:
        return clause
    negation = Operation("not", (Operation("and", tuple(tests)),))
    return replace(clause, body=Operation("and", (negation, *(g for g in goals if g not in tests))))


def _shifted(clause: Clause, sample: Sample, rng: np.random.Generator) -> Clause:
    columns, (_, spreads) = Names(sample.schema.names), mean_and_spread(sample.values)
    value = clause.head.parts[-1] if clause.head and sample.target.is_numeric else None

    def offset(term: Term, spread: float) -> Term:
        return Operation("+", (term, Number(float(rng.choice([-1, 1]) * spread))), span=term.span)

    def shift(term: Term) -> Term:
        if not isinstance(term, Operation):
            return term
        if is_operation(term, "is") and term.parts[0] == value:
            variable, formula = term.parts
            return replace(term, operands=(variable, offset(formula, np.nanstd(sample.labels))))
        if is_operation(term, *COMPARISONS[2:]):
            for side, other in ((0, 1), (1, 0)):
                found = columns.matches(term.parts[other])
                if (
                    isinstance(term.parts[side], Number)
                    and found
                    and sample.schema.columns[found[0]].kind is Kind.NUMBER
                ):
                    operands = list(term.parts)
                    operands[side] = offset(operands[side], spreads[found[0]])
                    return replace(term, operands=tuple(operands))
        return replace(term, operands=tuple(map(shift, term.parts)))

    head = clause.head
    if isinstance(head, Call) and isinstance(value, Number):
        head = replace(head, arguments=(*head.parts[:-1], offset(value, np.nanstd(sample.labels))))
    return replace(clause, head=head, body=clause.body and shift(clause.body))
