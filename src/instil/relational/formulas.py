"""Arithmetic and order, for clingo to call. Its own has no decimals, and overflows silently."""

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from instil.language.source import Mistake
from instil.language.syntax import Call, Name, Number, Operation, Term, is_operation
from instil.relational.ground_terms import Ground, constant
from instil.relational.unsupported import HOW_TO_COUNT

ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "=<": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _finite(function: Callable[..., float], *operands: float) -> float:
    try:
        return float(function(*operands))
    except ValueError, OverflowError:
        raise TypeError from None


_FUNCTIONS: dict[str, Callable[..., float]] = {
    "+": lambda *terms: math.fsum(terms),
    "-": operator.neg,
    "*": operator.mul,
    "/": operator.truediv,
    "**": partial(_finite, math.pow),
    "abs": abs,
    "min": lambda *terms: min(terms),
    "max": lambda *terms: max(terms),
    "mod": operator.mod,
    "div": operator.floordiv,
}
_IN_FORMULAS: dict[str, Callable[[float], float]] = {
    "sqrt": math.sqrt,
    "exp": math.exp,
    "log": math.log,
    "floor": math.floor,
    "ceiling": math.ceil,
    "truncate": math.trunc,
}
"""Functions that are arithmetic only in a formula. Elsewhere, they are ordinary functors."""
_ALL = _FUNCTIONS | {name: partial(_finite, each) for name, each in _IN_FORMULAS.items()}
_ARITIES = {"abs": 1, "mod": 2, "div": 2} | dict.fromkeys(_IN_FORMULAS, 1)


class _Function(Call):
    """A call of one of `_IN_FORMULAS`, where it is arithmetic."""


def as_formula(term: Term) -> Term:
    """Mark a term's function calls as arithmetic, where only a number can stand."""
    parts = tuple(map(as_formula, term.parts))
    if isinstance(term, Call):
        kind = _Function if term.name.text in _IN_FORMULAS else Call
        return kind(term.name, parts, span=term.span)
    return replace(term, operands=parts) if isinstance(term, Operation) else term


def is_arithmetic(term: Term) -> bool:
    if isinstance(term, Call):
        name = term.name.text
        return isinstance(term, _Function) or (name in _FUNCTIONS and name != "**")
    return is_operation(term, *_FUNCTIONS)


def check_formula(formula: Term) -> None:
    for term in formula.walk():
        is_number = isinstance(term, Number) or (isinstance(term, Name) and term.is_variable)
        if not (is_number or is_arithmetic(term)):
            counts = isinstance(term, Call) and term.name.text in ("count", "sum")
            advice = HOW_TO_COUNT if counts else f"Arithmetic has {', '.join(_ALL)}."
            raise Mistake(f"{term} is not a number. {advice}", term.span)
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
        return ORDERS[name](*map(_in_standard_order, operands))
    if name not in _ALL or not all(isinstance(each, float) for each in operands):
        raise TypeError
    return _ALL[name](*operands)


def _in_standard_order(value: Ground) -> Any:
    """A sort key for Prolog's standard order, which compares compound terms by arity first."""
    if not isinstance(value, tuple):
        return value
    return len(value), *map(_in_standard_order, value)
