"""`aggregate_all` over certain facts. Each is worked out beforehand, and becomes a table."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count

from instil.language.source import Mistake
from instil.language.syntax import Call, Clause, Name, Number, Operation, Term, is_operation
from instil.relational.bodies import (
    bound_by,
    conjunctions,
    is_aggregate,
    named_apart,
    names,
    negated,
    outside_negation,
)
from instil.relational.dependencies import Predicate, defined_by, read_by
from instil.relational.formulas import as_formula, check_formula, evaluate
from instil.relational.ground_terms import HIDDEN, LARGEST_NUMBER, Atom, as_term
from instil.relational.unsupported import HOW_TO_COUNT

_TOTALS: dict[str, Callable[[list[float]], float]] = {"sum": math.fsum, "min": min, "max": max}


class Aggregates:
    def __init__(
        self,
        is_certain: Callable[[set[Predicate], set[Predicate]], bool],
        solve: Callable[[Clause, list[Clause]], list[Atom]],
    ) -> None:
        """Take two callbacks from the grounding.

        `is_certain(read, avoided)` says whether the predicates `read` depend on nothing uncertain
        and on none of `avoided`. `solve` gives the heads that a rule derives, given more clauses.
        """
        self._is_certain, self._solve, self._numbers = is_certain, solve, count(1)
        self._unnamed = count(-1, -1)

    def without(self, clause: Clause) -> list[Clause]:
        """The tables, and then the clause with an atom in place of each aggregate."""
        assert clause.body
        tables: list[Clause] = []
        body = self._replaced(clause.body, [clause.head or Name("true")], [], clause, tables)
        return [*tables, replace(clause, body=body)]

    def _replaced(
        self, goal: Term, outside: list[Term], beside: list[Term], clause: Clause, tables: list
    ) -> Term:
        if is_aggregate(goal):
            return self._tabled(goal, outside, beside, clause, tables)
        if not (isinstance(goal, Operation) and is_operation(goal, "and", "or", "not", "=>")):
            return goal
        parts = list(goal.parts)
        for place, part in enumerate(parts):
            others = [] if goal.operator == "or" else parts[:place] + parts[place + 1 :]
            seen = [each.parts[2] if is_aggregate(each) else each for each in others]
            seen = [each for each in seen if not is_operation(each, "not")]
            parts[place] = self._replaced(part, outside + seen, beside + others, clause, tables)
        return replace(goal, operands=tuple(parts))

    def _tabled(
        self, goal: Term, outside: list[Term], beside: list[Term], clause: Clause, tables: list
    ) -> Term:
        kind, formula = _kind(goal.parts[0])
        # Negative numbers keep these variables distinct from those that the grounding names.
        inner, own = named_apart(goal.parts[1], self._unnamed), defined_by(clause)
        if not self._is_certain(read_by(inner), own):
            raise Mistake(
                "aggregate_all works only over certain facts. This goal depends on a probability, "
                "an input, or the rule's own conclusion.",
                goal.parts[1].span,
            )
        for name, variable in names([formula]).items():
            if name not in names([inner, *outside]):
                raise Mistake(f"The goal of aggregate_all gives {name} no value.", variable.span)
        inner = self._replaced(inner, [*outside, formula], beside, clause, tables)
        options = conjunctions(inner)
        outer = {
            name: each for name, each in names([formula, inner]).items() if name in names(outside)
        }
        is_lacking = not all(outer.keys() <= bound_by(goals) for goals in options)
        context, groups = self._context(beside, own) if is_lacking else [], defaultdict(list)
        for goals in options:
            option = Operation("and", (*context, *goals), span=inner.span)
            columns = outer | names([formula]) | outside_negation(goals)
            head = Call(Name("", quoted=True), tuple(columns[name] for name in sorted(columns)))
            for _, *row in self._solve(
                replace(clause, head=head, body=option, confidence=1), tables
            ):
                values = dict(zip(sorted(columns), row, strict=True))
                groups[tuple(values[name] for name in outer)].append(values)
        label = f"{HIDDEN}{goal.parts[0]} {next(self._numbers)}"

        def atom(suffix: str, *arguments: Term) -> Term:
            return Call(Name(label + suffix, quoted=True), arguments, span=goal.span)

        def state(head: Term, body: Term | None = None) -> None:
            tables.append(Clause(head, body, line=clause.line, span=goal.span))

        key, total = tuple(outer.values()), Name("_total 0")
        state(atom(" rows", *key, total), Name("false"))  # Defined, even with no row.
        for group, rows in groups.items():
            state(atom(" rows", *map(as_term, group), Number(_total(kind, formula, rows))))
        state(atom("", *key, total), atom(" rows", *key, total))
        if kind == "sum":
            state(atom("", *key, Number(0.0)), negated(atom(" rows", *key, Name("_"))))
        return atom("", *key, goal.parts[2])

    def _context(self, beside: Sequence[Term], own: set[Predicate]) -> list[Term]:
        """The rule's other goals that can give values to the aggregate's."""
        plain = [g for g in beside if isinstance(g, Call) or is_operation(g, "is", "=")]
        plain = [goal for goal in plain if not is_aggregate(goal)]
        certain = [goal for goal in plain if self._is_certain(read_by(goal), own)]
        bound = bound_by(tuple(g for goal in certain for each in conjunctions(goal) for g in each))
        return [goal for goal in certain if names([goal]).keys() <= bound]


def _kind(written: Term) -> tuple[str, Term]:
    match written:
        case Name("count"):
            return "sum", Number(1.0)
        case Call(Name(kind), (formula,)) if kind in _TOTALS:
            check_formula(formula := as_formula(formula))
            return kind, formula
    raise Mistake(f"A program has no lists or other aggregates. {HOW_TO_COUNT}", written.span)


def _total(kind: str, formula: Term, rows: list[dict]) -> float:
    distinct = {frozenset(row.items()): row for row in rows}.values()
    try:
        total = _TOTALS[kind]([evaluate(formula, row) + 0.0 for row in distinct])
    except TypeError, ZeroDivisionError:
        raise Mistake(f"{formula} is not always a number here.", formula.span) from None
    if abs(total) >= LARGEST_NUMBER:
        raise Mistake(f"This reaches {total:.3g}. Numbers are exact only below 2^53.", formula.span)
    return total
