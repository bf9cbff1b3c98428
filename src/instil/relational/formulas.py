"""Arithmetic and order, for clingo to call. Its own has no decimals, and overflows silently."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from instil.language.source import Mistake
from instil.language.syntax import Call, Name, Number, Operation, Term, is_operation
from instil.relational.ground_terms import Ground, constant

ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "=<": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except ValueError, OverflowError:
        raise TypeError from None


_FUNCTIONS: dict[str, Callable[..., float]] = {
    "+": lambda *terms: math.fsum(terms),
    "-": operator.neg,
    "*": operator.mul,
    "/": operator.truediv,
    "**": _power,
    "abs": abs,
    "min": lambda *terms: min(terms),
    "max": lambda *terms: max(terms),
    "mod": operator.mod,
    "div": operator.floordiv,
}
_ARITIES = {"abs": 1, "mod": 2, "div": 2}


def is_arithmetic(term: Term) -> bool:
    if isinstance(term, Call):
        return term.name.text in _FUNCTIONS and term.name.text != "**"
    return is_operation(term, *_FUNCTIONS)


def check_formula(formula: Term) -> None:
    for term in formula.walk():
        is_number = isinstance(term, Number) or (isinstance(term, Name) and term.is_variable)
        if not (is_number or is_arithmetic(term)):
            known = ", ".join(_FUNCTIONS)
            raise Mistake(f"{term} is not a number. Arithmetic has {known}.", term.span)
        wanted = _ARITIES.get(term.name.text) if isinstance(term, Call) else None
        if isinstance(term, Call) and wanted not in (None, len(term.parts)):
            raise Mistake(f"{term.name} takes {wanted} argument(s).", term.span)


def evaluate(term: Term, values: Mapping[str, Ground]) -> Any:
    """A number, or a comparison's truth. TypeError or ZeroDivisionError where it has none."""
    if isinstance(term, Name) and term.is_variable:
        return values[term.text]
    if not isinstance(term, Operation | Call):
        return constant(term)
    name = term.operator if isinstance(term, Operation) else term.name.text
    operands = [evaluate(part, values) for part in term.parts]
    if name in ORDERS:
        return ORDERS[name](*operands)
    if name not in _FUNCTIONS or not all(isinstance(each, float) for each in operands):
        raise TypeError
    return _FUNCTIONS[name](*operands)
