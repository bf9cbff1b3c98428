"""A rule's body as plain conjunctions, and which of their variables get a value."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, count, product
from math import prod

from instil.language.source import MAX_ALTERNATIVES, Mistake
from instil.language.syntax import (
    COMPARISONS,
    Call,
    Name,
    Operation,
    Term,
    is_operation,
    variables,
)
from instil.relational.formulas import ORDERS, as_formula, check_formula, is_arithmetic

Goals = tuple[Term, ...]
"""Atoms, comparisons, `between` and negations, all of which must hold."""


def conjunctions(body: Term | None) -> list[Goals]:
    """Expand a body into alternatives, each a conjunction of goals. It holds where any does."""
    match body:
        case None | Name("true", False):
            return [()]
        case Name("false", False):
            return []
        case Operation("or", operands):
            return [goals for operand in operands for goals in conjunctions(operand)]
        case Operation("and", operands):
            choices = [conjunctions(operand) for operand in operands]
            if prod(map(len, choices)) > MAX_ALTERNATIVES:
                message = (
                    f"This has over {MAX_ALTERNATIVES:,} alternatives. Move some of them into a "
                    "rule of their own."
                )
                raise Mistake(message, body.span)
            return [tuple(chain(*chosen)) for chosen in product(*choices)]
        case Operation("=>", (premise, conclusion)):
            exception = replace(body, operator="and", operands=(premise, negated(conclusion)))
            return [(negated(exception),)]
        case Operation("in", (member, Operation("list", members))):
            return [(replace(body, operator="=", operands=(member, each)),) for each in members]
        case Operation("not_in"):
            return [(negated(replace(body, operator="in")),)]
        case Operation("\\=") if any(name.startswith("_ ") for name in names([body])):
            return [(negated(replace(body, operator="=")),)]
        case Operation("is", (result, formula)):
            check_formula(formula := as_formula(formula))
            return [(replace(body, operator="=", operands=(result, formula)),)]
        case Operation(operator) if operator in ORDERS:
            return [(as_formula(body),)]
        case Operation(operator) if operator not in ("not", *COMPARISONS):
            raise Mistake(
                f"A relational rule cannot use {body} as a goal. Join atoms and comparisons with "
                "',', ';', '\\+' and '=>'.",
                body.span,
            )
    return [(body,)]


def negated(goal: Term) -> Term:
    return Operation("not", (goal,), span=goal.span)


def is_between(goal: Term) -> bool:
    return isinstance(goal, Call) and goal.name.text == "between" and len(goal.arguments) == 3


def is_aggregate(goal: Term) -> bool:
    return isinstance(goal, Call) and goal.name.text == "aggregate_all" and len(goal.parts) == 3


def is_atom(goal: Term) -> bool:
    return not isinstance(goal, Operation) and not is_between(goal)


def named_apart(term: Term, numbers: Iterator[int] | None = None) -> Term:
    """Rename each `_` to a distinct variable, with a name that no program can spell."""
    numbers = numbers or count()
    if isinstance(term, Call):
        return replace(term, arguments=tuple(named_apart(each, numbers) for each in term.parts))
    if isinstance(term, Operation):
        return replace(term, operands=tuple(named_apart(each, numbers) for each in term.parts))
    return Name(f"_ {next(numbers)}", span=term.span) if term == Name("_") else term


def names(terms: Iterable[Term]) -> dict[str, Name]:
    """The variables, in reading order."""
    return {name.text: name for term in terms for name in variables(term)}


def outside_negation(goals: Goals) -> dict[str, Name]:
    return names(goal for goal in goals if not is_operation(goal, "not"))


def bound_by(goals: Goals, given: Iterable[str] = ()) -> set[str]:
    bound, size = set(given), -1
    while size < (size := len(bound)):
        for goal in goals:
            if is_atom(goal):
                bound.update(*map(_matched, goal.parts))
            elif is_between(goal) and names(goal.parts[:2]).keys() <= bound:
                bound.update(_matched(goal.parts[2]))
            elif is_operation(goal, "="):
                for known, other in (goal.parts, goal.parts[::-1]):
                    if names([known]).keys() <= bound:
                        bound.update(_matched(other))
    return bound


def _matched(term: Term) -> list[str]:
    """The variables that matching gives a value, which arithmetic cannot."""
    if isinstance(term, Name):
        return list(names([term]))
    return [] if is_arithmetic(term) else [name for part in term.parts for name in _matched(part)]
