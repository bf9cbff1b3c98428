"""Refuses what ProbLog would read in another way, so that its files never get other answers."""

import re
from collections import defaultdict
from collections.abc import Sequence

from instil.language.source import Mistake
from instil.language.syntax import Call, Name, Number, Operation, Term, is_operation, walk
from instil.relational.annotations import heads
from instil.relational.bodies import (
    Goals,
    bound_by,
    conjunctions,
    is_aggregate,
    is_atom,
    named_apart,
    names,
    outside_negation,
)
from instil.relational.decimals import is_decimal, whole_arguments
from instil.relational.dependencies import Predicate, defined_by
from instil.relational.formulas import is_arithmetic
from instil.relational.ground_terms import constant, signature
from instil.relational.grounding import Stated

_IS, _COMPARES = re.compile(r"\bis\b"), re.compile(r"=:=|=\\=")


def refuse_differences(stated: Sequence[Stated], goals: Sequence[Term]) -> None:
    """Check each call for such differences, from left to right, as Prolog makes them."""
    clauses: dict[Predicate | None, list[Stated]] = defaultdict(list)
    for each in stated:
        for predicate in defined_by(each.clause) if each.clause.head else [None]:
            clauses[predicate].append(each)
    reader = _Reader(whole_arguments(stated))
    reader.calls += [(None, ()), *((signature(goal), ()) for goal in goals)]
    for predicate, known in reader.calls:
        for clause, source, _ in clauses[predicate]:
            both = (clause.head or Name("true"), clause.body or Name("true"))
            whole, body = named_apart(Operation("and", both)).parts
            with source.reporting():
                for head in heads(whole):
                    if predicate in (None, signature(head)):
                        reader.check_terms(head, source.text)
                        bound = set(names(head.parts[place] for place in known))
                        for goals in conjunctions(body):
                            reader.follow(goals, bound, set(names([whole])), source.text)


class _Reader:
    def __init__(self, whole: set[tuple[str, int]]) -> None:
        self._whole = whole
        self.calls: list[tuple[Predicate | None, tuple[int, ...]]] = []
        self._seen: set[tuple[Predicate, tuple[int, ...]]] = set()
        self._kinds: dict[str | float, tuple] = {}

    def follow(self, goals: Goals, given: set[str], outer: set[str], text: str) -> None:
        plain = tuple(goal for goal in goals if not is_aggregate(goal))
        shared = outer | outside_negation(plain).keys()
        self._check_decimals(goals, text)
        for place, goal in enumerate(goals):
            bound = bound_by(tuple(map(_as_goal, goals[:place])), given)
            if is_operation(goal, "not") or is_aggregate(goal):
                inner = goal.parts[is_aggregate(goal)]
                _refuse_early(inner, shared - bound)
                for each in conjunctions(inner):
                    self.follow(each, bound, shared, text)
            elif is_operation(goal, "=", "\\="):
                sign = text[goal.parts[0].span.end : goal.parts[1].span.start]
                if _IS.search(sign) or text.startswith("is(", goal.span.start):
                    is_test = names(goal.parts[:1]).keys() <= bound
                    if is_test and any(is_decimal(side, text) for side in goal.parts):
                        message = "ProbLog's 'is' tells 2.0 from 2. To compare, use '=:='."
                        raise Mistake(message, goal.span)
                elif not _COMPARES.search(sign):
                    self.check_terms(goal, text)
                    if "==" in sign or is_operation(goal, "\\="):
                        _refuse_early(goal, shared - bound)
            elif is_atom(goal):
                self.check_terms(goal, text)
                known = (n for n, part in enumerate(goal.parts) if names([part]).keys() <= bound)
                if (call := (signature(goal), tuple(known))) not in self._seen:
                    self._seen.add(call)
                    self.calls.append(call)

    def _check_decimals(self, goals: Goals, text: str) -> None:
        """A computed 2.0 must not be matched with a written 2."""
        decimals: set[Term] = set()
        for goal in walk(*goals):
            if is_operation(goal, "=", "\\="):
                sign = text[goal.parts[0].span.end : goal.parts[1].span.start]
                if _IS.search(sign) and is_decimal(goal.parts[1], text, decimals):
                    decimals.add(goal.parts[0])
                numbers = (part for part in goal.parts if isinstance(part, Number))
                is_whole = any(not is_decimal(each, text) for each in numbers)
                met = goal.parts if is_whole and not _COMPARES.search(sign) else ()
            else:
                name = goal.name.text if isinstance(goal, Call) else ""
                met = tuple(part for n, part in enumerate(goal.parts) if (name, n) in self._whole)
            for part in decimals.intersection(met):
                raise Mistake(
                    "This value is a decimal and is matched with a whole number, but ProbLog "
                    "tells 2.0 from 2. Divide with '//', or compare with '=:='.",
                    part.span,
                )

    def check_terms(self, goal: Term, text: str) -> None:
        for term in walk(*goal.parts):
            if is_arithmetic(term):
                raise Mistake(
                    "ProbLog leaves this as a term, and Instil would compute it. To compute it, "
                    "use 'is' or '=:='. For a term, write one like pair(A, B).",
                    term.span,
                )
            if (value := constant(term)) is not None:
                kind = type(term), getattr(term, "quoted", False), is_decimal(term, text)
                if self._kinds.setdefault(value, kind) != kind:
                    raise Mistake(
                        "The program spells this constant in two ways, which ProbLog tells apart "
                        "and Instil does not. Keep to one.",
                        term.span,
                    )


def _as_goal(goal: Term) -> Term:
    """Replace an aggregate by a goal that binds only its result."""
    return Operation("=", (goal.parts[2], Number(0.0))) if is_aggregate(goal) else goal


def _refuse_early(goal: Term, unbound: set[str]) -> None:
    for name, variable in names([goal]).items():
        if name in unbound:
            raise Mistake(
                f"ProbLog would test this before {name.split()[0]} has a value, and Instil after. "
                "Put a goal that gives it one first.",
                variable.span,
            )
