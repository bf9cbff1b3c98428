"""The inputs of an ONNX model, and the nodes that turn them into `Schema.values`."""

import unicodedata
from itertools import compress
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from instil.data.clock import SHIFTS, TIME_OF_DAY
from instil.data.schema import ANSWERS, Column, Kind, Schema
from instil.data.text_tests import EQUALS, SEARCHES, TextTest

OURS = "instil/"
"""The prefix of every internal name, so that none collides with a column's."""


class _Nodes(list[Any]):
    def add(self, op: str, *operands: str, **attributes: Any) -> str:
        self.append(helper.make_node(op, operands, [f"{OURS}read{len(self)}"], **attributes))
        return str(self[-1].output[0])

    def constant(self, value: Any) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.array(value)))


def reading_nodes(schema: Schema, result: str) -> tuple[list[Any], list[Any]]:
    inputs: list[Any] = []
    nodes = _Nodes()
    parts: list[str | None] = []
    for name, places in schema.sources.items():
        column, part = schema.columns[places[0]], name
        kind = _input_type(column)
        if name in schema.needed:
            shape: list[Any] = ["rows", len(places)] if column.sequence else ["rows"]
            inputs.append(helper.make_tensor_value_info(name, kind, shape))
        if not column.is_read:
            parts.append(None)
            continue
        if column.kind is Kind.TIME:
            part = _minutes(name, nodes)
        elif kind == TensorProto.STRING:
            part = nodes.add("LabelEncoder", part, domain="ai.onnx.ml", **_codes(column))
            part = nodes.add("Cast", part, to=TensorProto.DOUBLE)
        parts.append(nodes.add("Reshape", part, nodes.constant([-1, len(places)])))
    parts += [
        nodes.add("Reshape", _truths(t, nodes), nodes.constant([-1, 1])) for t in schema.tests
    ]
    first = nodes.add("Gather", next(filter(None, parts)), nodes.constant([0]), axis=1)
    blank = nodes.add("Mul", first, nodes.constant(np.nan))
    nodes.append(helper.make_node("Concat", [part or blank for part in parts], [result], axis=1))
    return inputs, nodes


def _truths(test: TextTest, nodes: _Nodes) -> str:
    if test.kind in SEARCHES:
        forms = {unicodedata.normalize(form, test.operand) for form in ("NFC", "NFD")}
        text = "|".join("".join(rf"\x{{{ord(char):x}}}" for char in form) for form in sorted(forms))
        before, after = (".*" * (test.kind != end) for end in ("starts_with", "ends_with"))
        found = nodes.add("RegexFullMatch", test.column, pattern=f"(?is){before}(?:{text}){after}")
    elif test.kind == EQUALS:
        found = nodes.add("Equal", *test.columns)
    else:
        # "C" is the one locale that every machine has.
        lower = {"case_change_action": "LOWER", "is_case_sensitive": 1, "locale": "C"}
        found = nodes.add(
            "Equal", *(nodes.add("StringNormalizer", c, **lower) for c in test.columns)
        )
    truths = nodes.add("Cast", found, to=TensorProto.DOUBLE)
    for name in test.columns:
        is_blank = nodes.add("RegexFullMatch", name, pattern=r"\s*")
        truths = nodes.add("Where", is_blank, nodes.constant(np.nan), truths)
    return truths


def _minutes(name: str, nodes: _Nodes) -> str:
    """Add nodes that parse a time of day as `minutes_of` does, with NaN for any other text."""

    def piece(text: str, delimiter: str, place: int) -> str:
        # The counts of the pieces are a second output, which nothing reads.
        pieces = nodes.add("StringSplit", text, delimiter=delimiter)
        nodes[-1].output.append(f"{pieces}/counts")
        return nodes.add("Gather", pieces, nodes.constant(place), axis=1)

    is_time = nodes.add("RegexFullMatch", name, pattern=TIME_OF_DAY)
    text = nodes.add("Where", is_time, name, nodes.constant("0:0"))
    for delimiter in ("", *"aApP"):
        text = piece(text, delimiter, 0)
    text = nodes.add("StringConcat", text, nodes.constant(":0"))
    hours, minutes, seconds = (
        nodes.add("Cast", piece(text, ":", place), to=TensorProto.DOUBLE) for place in range(3)
    )
    total = nodes.add("Add", nodes.add("Mul", hours, nodes.constant(60.0)), minutes)
    for pattern, shift in SHIFTS.items():
        shifted = nodes.add("Add", total, nodes.constant(float(shift)))
        total = nodes.add(
            "Where", nodes.add("RegexFullMatch", name, pattern=pattern), shifted, total
        )
    total = nodes.add("Add", total, nodes.add("Div", seconds, nodes.constant(60.0)))
    return nodes.add("Where", is_time, total, nodes.constant(np.nan))


def _input_type(column: Column) -> int:
    return TensorProto.STRING if column.kind in (Kind.CATEGORY, Kind.TIME) else TensorProto.DOUBLE


def _codes(column: Column) -> dict[str, Any]:
    spellings = {
        *compress(column.categories, ~column.withheld),
        *(ANSWERS if column.codes_meaning(True) is not None else ()),
    }
    spellings |= {str(number) for number in column.codes_by_number}
    spellings |= {case(text) for text in spellings for case in (str.lower, str.upper, str.title)}
    known = {text: code for code, text in enumerate(column.categories)}
    codes = {
        text: float(known.get(text, column.code_by_meaning(text))) for text in sorted(spellings)
    }
    codes[""] = np.nan
    return {
        "keys_strings": list(codes),
        "values_floats": list(codes.values()),
        "default_float": np.nan if column.sequence else column.code_by_meaning(""),
    }
