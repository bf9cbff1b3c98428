"""A predictor as an ONNX graph, from coded cells to constrained outputs.

It runs the code that NumPy runs in `predict`, on an array library that records each operation.
"""

from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper

from instil.estimators.decisions import losses, probabilities
from instil.estimators.onnx_arrays import Tracer
from instil.knowledge.knowledge import Knowledge
from instil.methods.predictor import Portable

OPSET = 20


class Extras(NamedTuple):
    """What a graph gives after its first output."""

    costs: np.ndarray | None
    unconstrained: bool


def answers(
    knowledge: Knowledge, unconstrained: Portable, extras: Extras, values: Any, xp: Any
) -> tuple[Any, ...]:
    """Map float64 `[rows, columns]` to probabilities or numbers, or NaN if none is allowed.

    Then, where they are wanted, come each answer's loss and the outputs before constraints.
    """
    constraints = knowledge.constraints

    def shown(scores: Any) -> Any:
        return scores if knowledge.target.is_numeric else probabilities(scores, xp)

    free = final = unconstrained(values, knowledge.exact.evaluate(values, xp), xp)
    if constraints.each:
        limits = constraints.limits_for(values, xp)
        final = constraints.restrict(free, limits, xp)
    outputs = [shown(final)]
    if constraints.each:
        outputs = [xp.where(constraints.possible(limits, xp)[:, None], outputs[0], np.nan)]
    if extras.costs is not None:
        outputs.append(losses(extras.costs, free, final, xp))
    if extras.unconstrained:
        outputs.append(shown(free))
    return tuple(outputs)


def traced(knowledge: Knowledge, unconstrained: Portable, extras: Extras) -> Any:
    """Build the ONNX graph of a model that has no network, without using torch."""
    xp = Tracer(columns := len(knowledge.schema.columns))
    outputs = [*map(xp.name_of, answers(knowledge, unconstrained, extras, xp.values, xp))]
    needed = set(outputs)
    nodes = []
    for node in reversed(xp.nodes):
        if node.output[0] in needed:
            needed.update(node.input)
            nodes.append(node)
    graph = helper.make_graph(
        nodes[::-1],
        "instil",
        [helper.make_tensor_value_info("values", TensorProto.DOUBLE, ["rows", columns])],
        [helper.make_tensor_value_info(each, TensorProto.DOUBLE, None) for each in outputs],
        [each for each in xp.constants.values() if each.name in needed],
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
