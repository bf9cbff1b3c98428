"""An ONNX model with an input for each of the table's columns."""

import json
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from instil.errors import InstilError
from instil.estimators.onnx_graph import Whole
from instil.io.writing import write_atomically
from instil.methods.predictor import Predictor

try:
    import onnx
    import onnxscript  # noqa: F401
    from onnx import TensorProto, helper

    from instil.estimators.onnx_inputs import OURS, reading_nodes
except ImportError:
    raise InstilError(
        "Exporting needs the onnx extra. Install it: pip install 'instil[onnx]'"
    ) from None

_OPSET, _ML_OPSET = 20, 3


def write_onnx(predictor: Predictor, path: str | os.PathLike[str]) -> None:
    knowledge = predictor.knowledge
    if knowledge.circuit.concepts:
        raise InstilError("A model whose rules read concepts cannot be exported. Use save.")
    model = onnx.compose.add_prefix(_traced(predictor), OURS)
    graph = model.graph
    inputs, reading = reading_nodes(knowledge.schema, graph.input[0].name)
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
