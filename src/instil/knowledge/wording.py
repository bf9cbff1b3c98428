"""A circuit's tests, and a row's cells, in the words of the rule language."""

import numpy as np
import pandas as pd

from instil.knowledge.circuit import Circuit, Op, is_negated, node_of
from instil.language.syntax import Name, Number, Text
from instil.tables.schema import UNSEEN, Column, Kind, Schema

_INFIX = {Op.SUM: " + ", Op.MULTIPLY: " * ", Op.DIVIDE: " / "}
_DEEPEST = 4


def cell_text(column: Column, cell: float) -> str:
    if np.isnan(cell):
        return "missing"
    if column.kind is Kind.CATEGORY:
        return "a new category" if cell == UNSEEN else column.categories[int(cell)]
    if column.kind is Kind.DATE:
        return str(pd.Timestamp(cell, unit="D").round("s")).removesuffix(" 00:00:00")
    return str(Number(float(cell)))


def atom_text(circuit: Circuit, schema: Schema, literal: int) -> str:
    """A test, such as `age >= 18`. A part that has no short spelling becomes `...`."""
    node, negated = circuit.nodes[node_of(literal)], is_negated(literal)

    def column_at(number: int) -> Column | None:
        inner = circuit.nodes[number]
        return schema.columns[int(inner.constants[0])] if inner.op is Op.COLUMN else None

    def written(number: int, depth: int = 0) -> str:
        inner = circuit.nodes[number]
        if column := column_at(number):
            return column.name if column.sequence else str(Name(column.name))
        if inner.op is Op.CONSTANT:
            return str(Number(inner.constants[0]))
        if inner.op is Op.SELECT:
            return "a helper's output"
        if inner.literals or depth == _DEEPEST:
            return "..."
        parts = [written(each, depth + 1) for each in inner.numbers]
        if inner.op in _INFIX:
            text = _INFIX[inner.op].join(parts).replace(" + -", " - ")
            return f"({text})" if depth else text
        return (
            f"-{parts[0]}"
            if inner.op is Op.NEGATE
            else f"{inner.op.name.lower()}({', '.join(parts)})"
        )

    subject, column = written(node.numbers[0]), column_at(node.numbers[0])
    if node.op is Op.MISSING:
        return "\\+ " * negated + f"missing({subject})"
    if node.op is Op.MEMBER and column:
        members = [cell_text(column, code) for code in node.constants if code >= 0]
        members = [str(Text(each)) for each in members] if column.categories else members
        if len(members) == 1:
            return " ".join([subject, "\\=" if negated else "=", *members])
        return "\\+ " * negated + f"{subject} in [{', '.join(members)}]"
    left, right = node.numbers
    operator = (("=", "\\=") if node.op is Op.EQUAL else (">", "=<"))[negated]
    if circuit.nodes[left].op is Op.CONSTANT:
        left, right, operator = right, left, {">": "<", "=<": ">="}.get(operator, operator)
    bound, column = circuit.nodes[right], column_at(left)
    if column and column.kind is Kind.DATE and bound.op is Op.CONSTANT:
        return f"{written(left)} {operator} {Text(cell_text(column, bound.constants[0]))}"
    return f"{written(left)} {operator} {written(right)}"
