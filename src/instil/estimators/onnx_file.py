"""An ONNX model with an input for each of the table's columns."""

import json
import os
from pathlib import Path
from typing import Any

from instil.errors import InstilError
from instil.io.writing import write_atomically
from instil.knowledge.knowledge import Knowledge
from instil.methods.predictor import Predictor

_NO_EXTRA = "Exporting needs the onnx extra. Install it: pip install 'instil[onnx]'"

try:
    import onnx
    from onnx import TensorProto, helper

    from instil.estimators.onnx_graph import traced
    from instil.estimators.onnx_inputs import OURS, reading_nodes
except ImportError:
    raise InstilError(_NO_EXTRA) from None

_ML_OPSET = 3


def write_onnx(predictor: Predictor, path: str | os.PathLike[str]) -> None:
    knowledge = predictor.knowledge
    if knowledge.circuit.concepts:
        raise InstilError("A model whose rules read concepts cannot be exported. Use save.")
    model = onnx.compose.add_prefix(_graph(knowledge, predictor.portable()), OURS)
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


def _graph(knowledge: Knowledge, unconstrained: Any) -> "onnx.ModelProto":
    if not hasattr(unconstrained, "forward"):
        return traced(knowledge, unconstrained)
    try:
        from instil.estimators.onnx_networks import traced_by_torch
    except ImportError:
        raise InstilError(_NO_EXTRA) from None
    return traced_by_torch(knowledge, unconstrained)
