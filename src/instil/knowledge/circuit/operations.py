"""The exact meaning of each operation, over NumPy's or torch's functions (`xp`).

Operands are stacked along axis 0. A missing number is NaN. A truth is 1, -1, or 0 for unknown,
which makes Kleene's and, or and not a minimum, a maximum and a change of sign.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from instil.knowledge.circuit.graph import Op

Array = Any

ARITHMETIC: dict[Op, Callable[[Any, Array], Array]] = {
    # Added one by one: a library's sum changes its order, and so its rounding, with the row count.
    Op.SUM: lambda xp, numbers: sum(numbers[1:], numbers[0]),
    Op.NEGATE: lambda xp, numbers: -numbers[0],
    Op.MULTIPLY: lambda xp, numbers: numbers[0] * numbers[1],
    Op.DIVIDE: lambda xp, numbers: numbers[0] / numbers[1],
    Op.MIN: lambda xp, numbers: xp.amin(numbers, 0),
    Op.MAX: lambda xp, numbers: xp.amax(numbers, 0),
    Op.ABS: lambda xp, numbers: xp.abs(numbers[0]),
    # To a library, NaN ** 0 and 1 ** NaN are 1.
    Op.POWER: lambda xp, numbers: numbers[0] ** numbers[1] + 0 * numbers[0] + 0 * numbers[1],
    Op.SQRT: lambda xp, numbers: xp.sqrt(numbers[0]),
    Op.LOG: lambda xp, numbers: xp.log(numbers[0]),
    Op.EXP: lambda xp, numbers: xp.exp(numbers[0]),
    Op.FLOOR: lambda xp, numbers: xp.floor(numbers[0]),
    Op.ROUND: lambda xp, numbers: _rounded(xp, numbers[0]),
    Op.OTHERWISE: lambda xp, numbers: xp.where(xp.isnan(numbers[0]), numbers[1], numbers[0]),
}


def _rounded(xp: Any, numbers: Array) -> Array:
    """Halves go away from zero, as in a spreadsheet."""
    whole = xp.floor(size := xp.abs(numbers))
    whole = xp.where(size - whole >= 0.5, whole + 1, whole)
    return xp.where(numbers < 0, -whole, whole)


def library_of(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def apply(xp: Any, op: Op, numbers: Array, truths: Array, constants: Array) -> Array:
    """One group of nodes. Arguments are `[operands, nodes, rows]`; constants have one row."""
    if op in ARITHMETIC:
        result = ARITHMETIC[op](xp, numbers)
        return _finite(xp, result)
    match op:
        case Op.SELECT:
            chosen = xp.amax(xp.where(truths > 0, numbers, -xp.inf), 0)
            return _finite(xp, chosen)
        case Op.INDICATOR:
            return xp.where(truths[0] == 0, xp.nan, xp.asarray(truths[0] > 0, dtype=xp.float64))
        case Op.GREATER:
            return _truth(xp, numbers[0] > numbers[1], numbers[0] <= numbers[1])
        case Op.EQUAL:
            differ = (numbers[0] < numbers[1]) | (numbers[0] > numbers[1])
            return _truth(xp, numbers[0] == numbers[1], differ)
        case Op.MEMBER:
            inside = xp.any(numbers == constants, 0)
            return _truth(xp, inside, ~inside & ~xp.isnan(numbers[0]))
        case Op.MISSING:
            return _truth(xp, xp.isnan(numbers[0]), ~xp.isnan(numbers[0]))
        case Op.AND:
            return xp.amin(truths, 0)
        case Op.OR:
            return xp.amax(truths, 0)
        case Op.AT_LEAST:
            hold, may_hold = xp.sum(truths > 0, 0), xp.sum(truths >= 0, 0)
            return _truth(xp, hold >= constants[0], may_hold < constants[0])
        case Op.IMPLIES:
            return xp.maximum(-truths[0], truths[1])
        case _:
            return truths[0] * truths[1]


def _finite(xp: Any, numbers: Array) -> Array:
    # torch exports isinf in float32, where 1e39 is infinite.
    return xp.where(xp.abs(numbers) == xp.inf, xp.nan, numbers)


def _truth(xp: Any, true: Array, false: Array) -> Array:
    return xp.asarray(true, dtype=xp.int8) - xp.asarray(false, dtype=xp.int8)
