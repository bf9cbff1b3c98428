"""A predictor as one torch module, from coded cells to constrained outputs, for export.

It runs the code that NumPy runs in `predict`, on torch's functions.
"""

from typing import Any

import torch
from torch import Tensor, nn

from instil.methods.predictor import Predictor


class _Torch:
    """ONNX runtimes lack most operations on int8."""

    int8 = torch.int32

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)


class Whole(nn.Module):
    def __init__(self, predictor: Predictor) -> None:
        super().__init__()
        self.knowledge = predictor.knowledge
        self.unconstrained = predictor.portable()
        # Made now, since nothing may be cached while torch traces.
        self._constraints = self.knowledge.constraints

    def forward(self, values: Tensor) -> Tensor:
        """float64 `[rows, columns]` to probabilities or numbers: NaN if nothing is allowed."""
        knowledge, constraints, xp = self.knowledge, self._constraints, _Torch()
        evaluation = knowledge.exact.evaluate(values, xp)
        outputs = self.unconstrained(values, evaluation, xp)
        if constraints.each:
            limits = constraints.limits_for(values, xp)
            outputs = constraints.restrict(outputs, limits, xp)
        outputs = outputs if knowledge.target.is_numeric else outputs.softmax(1)
        if constraints.each:
            outputs = torch.where(constraints.possible(limits, xp)[:, None], outputs, torch.nan)
        return outputs
