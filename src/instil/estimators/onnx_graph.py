"""A predictor as an ONNX graph, from coded cells to constrained outputs.

It runs the code that NumPy runs in `predict`, on an array library that records each operation.
"""

from typing import Any

import numpy as np
from onnx import TensorProto, helper

from instil.estimators.onnx_arrays import Tracer
from instil.knowledge.knowledge import Knowledge
from instil.methods.predictor import Portable

OPSET = 20


def answers(knowledge: Knowledge, unconstrained: Portable, values: Any, xp: Any) -> Any:
    """float64 `[rows, columns]` to probabilities or numbers: NaN if nothing is allowed."""
    constraints = knowledge.constraints
    outputs = unconstrained(values, knowledge.exact.evaluate(values, xp), xp)
    if constraints.each:
        limits = constraints.limits_for(values, xp)
        outputs = constraints.restrict(outputs, limits, xp)
    if not knowledge.target.is_numeric:
        odds = xp.exp(outputs - xp.amax(outputs, 1)[:, None])
        # A runtime's exponential may stop short of 0, and a forbidden class has exactly that.
        odds = xp.where(outputs == -np.inf, 0.0, odds)
        outputs = odds / xp.sum(odds, 1)[:, None]
    if constraints.each:
        outputs = xp.where(constraints.possible(limits, xp)[:, None], outputs, np.nan)
    return outputs


def traced(knowledge: Knowledge, unconstrained: Portable) -> Any:
    """For a model with no network, which needs no torch."""
    xp = Tracer(columns := len(knowledge.schema.columns))
    needed = {output := xp.name_of(answers(knowledge, unconstrained, xp.values, xp))}
    nodes = []
    for node in reversed(xp.nodes):
        if node.output[0] in needed:
            needed.update(node.input)
            nodes.append(node)
    graph = helper.make_graph(
        nodes[::-1],
        "instil",
        [helper.make_tensor_value_info("values", TensorProto.DOUBLE, ["rows", columns])],
        [helper.make_tensor_value_info(output, TensorProto.DOUBLE, None)],
        [each for each in xp.constants.values() if each.name in needed],
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
