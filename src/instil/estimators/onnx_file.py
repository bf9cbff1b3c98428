"""An ONNX model with an input for each of the table's columns."""

import json
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from instil.data.schema import ANSWERS, Column, Kind, Schema
from instil.errors import InstilError
from instil.estimators.onnx_graph import Whole
from instil.io.writing import write_atomically
from instil.methods.predictor import Predictor

try:
    import onnx
    import onnxscript  # noqa: F401
    from onnx import TensorProto, helper, numpy_helper
except ImportError:
    raise InstilError(
        "Exporting needs the onnx extra. Install it: pip install 'instil[onnx]'"
    ) from None

_OPSET, _ML_OPSET = 20, 3
_OURS = "instil/"
"""Starts every inner name, so that none can be a column's."""


def write_onnx(predictor: Predictor, path: str | os.PathLike[str]) -> None:
    knowledge = predictor.knowledge
    if knowledge.circuit.concepts:
        raise InstilError("A model whose rules read concepts cannot be exported. Use save.")
    model = onnx.compose.add_prefix(_traced(predictor), _OURS)
    graph = model.graph
    inputs, reading = _reading(knowledge.schema, graph.input[0].name)
    name = "prediction" if knowledge.target.is_numeric else "probabilities"
    while name in knowledge.schema.sources:
        name += "_"
    nodes = [*reading, *graph.node, helper.make_node("Identity", [graph.output[0].name], [name])]
    output = helper.make_tensor_value_info(
        name, TensorProto.DOUBLE, ["rows", knowledge.target.outputs]
    )
    graph.CopyFrom(helper.make_graph(nodes, "instil", inputs, [output], graph.initializer))
    for node in graph.node:
        # The exporter notes each operation's file and line, which are paths of this machine.
        del node.metadata_props[:]
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", _ML_OPSET))
    helper.set_model_props(model, {"classes": json.dumps(knowledge.target.names)})
    onnx.checker.check_model(model)
    write_atomically(Path(path).expanduser(), model.SerializeToString())


def _traced(predictor: Predictor) -> "onnx.ModelProto":
    example = torch.zeros(7, len(predictor.knowledge.schema.columns), dtype=torch.float64)
    try:
        with _quiet(), torch.no_grad():
            program = torch.onnx.export(
                Whole(predictor).eval(),
                (example,),
                dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}],
                opset_version=_OPSET,
                dynamo=True,
                verbose=False,
                # Its optimiser takes a constant near 0 or 1 for that number, which moves a bound.
                optimize=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = " ".join(str(error.__cause__ or error).split())[:400]
        raise InstilError(
            f"torch cannot export this network to ONNX: {cause}\n"
            "If its code uses len(x), write x.shape[0] instead."
        ) from error
    assert program is not None
    return program.model_proto


@contextmanager
def _quiet() -> Iterator[None]:
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def _reading(schema: Schema, result: str) -> tuple[list[Any], list[Any]]:
    """The model's inputs, and the nodes that turn them into `Schema.values`."""
    inputs: list[Any] = []
    nodes: list[Any] = []
    parts: list[str | None] = []

    def add(op: str, *operands: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(op, operands, [f"{_OURS}read{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def constant(value: Any) -> str:
        return add("Constant", value=numpy_helper.from_array(np.array(value)))

    for name, places in schema.sources.items():
        column, part = schema.columns[places[0]], name
        if not column.is_read:
            parts.append(None)
            continue
        kind = _input_type(column)
        shape: list[Any] = ["rows", len(places)] if column.sequence else ["rows"]
        inputs.append(helper.make_tensor_value_info(name, kind, shape))
        if kind == TensorProto.STRING:
            part = add("LabelEncoder", part, domain="ai.onnx.ml", **_codes(column))
            part = add("Cast", part, to=TensorProto.DOUBLE)
        parts.append(add("Reshape", part, constant([-1, len(places)])))
    present = next(filter(None, parts))
    blank = add("Mul", add("Gather", present, constant([0]), axis=1), constant(np.nan))
    nodes.append(helper.make_node("Concat", [part or blank for part in parts], [result], axis=1))
    return inputs, nodes


def _input_type(column: Column) -> int:
    return TensorProto.STRING if column.kind is Kind.CATEGORY else TensorProto.DOUBLE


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
