"""How much arithmetic one prediction takes."""

from typing import Any

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

from instil.knowledge.circuit.graph import Circuit, node_of
from instil.methods.network_predictor import NetworkPredictor, Predictor, RulesPredictor


def size_of(predictor: Predictor, row: np.ndarray) -> tuple[float, float]:
    """Its parameters, and its FLOPs on one `[1, columns]` row. NaN where Instil cannot see inside.

    A multiplication and its addition are two FLOPs, and each operand in the rules is one.
    """
    operands = _operands(predictor.knowledge.circuit)
    if isinstance(predictor, RulesPredictor):
        return 0, operands
    if not isinstance(predictor, NetworkPredictor):
        return np.nan, np.nan
    module = predictor.module
    x, prepared = predictor.encoded(row.repeat(2, axis=0))
    # Fused kernels for recurrence and attention would hide their products.
    unfused = torch.backends.mkldnn.flags(False, None, None, None)
    with torch.enable_grad(), unfused, sdpa_kernel(SDPBackend.MATH), _Products() as products:
        module.predict(x, module.read(prepared))
    parameters = sum(parameter.numel() for parameter in module.parameters())
    return parameters, products.flops / 2 + operands * module.predicts_from_facts


def _operands(circuit: Circuit) -> int:
    needed = {*map(node_of, circuit.classes.values()), *circuit.values}
    for index in range(max(needed, default=0), 0, -1):
        if index in needed:
            needed.update(circuit.nodes[index].children)
    return sum(len(circuit.nodes[index].children) for index in needed)


class _Products(TorchDispatchMode):
    """torch's `FlopCounterMode`, without the 1.5 s that it takes to import the compiler."""

    flops = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if formula := flop_registry.get(func.overloadpacket):
            self.flops += formula(*args, **(kwargs or {}), out_val=result)
        return result
