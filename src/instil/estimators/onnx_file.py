"""An ONNX model with an input for each of the table's columns."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from instil.errors import InstilError
from instil.estimators.decisions import NO_ANSWER
from instil.io.writing import write_atomically
from instil.knowledge.knowledge import Knowledge
from instil.methods.predictor import Predictor

_NO_EXTRA = "Exporting needs the onnx extra. Install it: pip install 'instil[onnx]'"

try:
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    from instil.estimators.onnx_graph import Extras, traced
    from instil.estimators.onnx_inputs import OURS, reading_nodes
except ImportError:
    raise InstilError(_NO_EXTRA) from None

_ML_OPSET = 3


def write_onnx(
    predictor: Predictor,
    path: str | os.PathLike[str],
    costs: np.ndarray | None,
    unconstrained: bool,
) -> None:
    knowledge = predictor.knowledge
    if knowledge.circuit.concepts:
        raise InstilError("A model whose rules read concepts cannot be exported. Use save.")
    extras = Extras(costs, unconstrained)
    model = onnx.compose.add_prefix(_graph(knowledge, predictor.portable(), extras), OURS)
    graph = model.graph
    inputs, reading = reading_nodes(knowledge.schema, graph.input[0].name)
    first = "prediction" if knowledge.target.is_numeric else "probabilities"
    names = [first] + ["label"] * (costs is not None) + ["unconstrained"] * unconstrained
    nodes, outputs = [*reading, *graph.node], []
    for name, inner in zip(names, graph.output, strict=True):
        own, source, kind = name, inner.name, TensorProto.DOUBLE
        shape: list[str | int] = ["rows", knowledge.target.outputs]
        while own in knowledge.schema.sources:
            own += "_"
        if name == "label":
            nodes += _cheapest(source, knowledge.target.names)
            source, kind, shape = nodes[-1].output[0], TensorProto.STRING, ["rows"]
        nodes.append(helper.make_node("Identity", [source], [own]))
        outputs.append(helper.make_tensor_value_info(own, kind, shape))
    graph.CopyFrom(helper.make_graph(nodes, "instil", inputs, outputs, graph.initializer))
    for node in graph.node:
        # The exporter records each operation's source file, which would leak local paths.
        del node.metadata_props[:]
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", _ML_OPSET))
    helper.set_model_props(model, {"classes": json.dumps(knowledge.target.names)})
    onnx.checker.check_model(model)
    write_atomically(Path(path).expanduser(), model.SerializeToString())


def _cheapest(losses: str, classes: tuple[str, ...]) -> list[Any]:
    """Return nodes that name the class of least loss, or "" if no class is allowed."""
    pads, loss, names, padded, code, label = (f"{OURS}decide{step}" for step in range(6))
    constants = {
        pads: np.array([0, 0, 0, 1], dtype=np.int64),
        loss: np.array(NO_ANSWER),
        names: np.array([*classes, ""], dtype=object),
    }
    return [
        *(
            helper.make_node("Constant", [], [name], value=numpy_helper.from_array(value))
            for name, value in constants.items()
        ),
        helper.make_node("Pad", [losses, pads, loss], [padded]),
        helper.make_node("ArgMin", [padded], [code], axis=1, keepdims=0),
        helper.make_node("Gather", [names, code], [label]),
    ]


def _graph(knowledge: Knowledge, unconstrained: Any, extras: Extras) -> "onnx.ModelProto":
    if not hasattr(unconstrained, "forward"):
        return traced(knowledge, unconstrained, extras)
    try:
        from instil.estimators.onnx_networks import traced_by_torch
    except ImportError:
        raise InstilError(_NO_EXTRA) from None
    return traced_by_torch(knowledge, unconstrained, extras)
