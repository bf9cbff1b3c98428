"""A predictor as one torch module, from coded cells to constrained outputs, for export.

It runs the code that NumPy runs in `predict`, on torch's functions.
"""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from instil.methods.network_predictor import NetworkPredictor, Predictor


class _Torch:
    """ONNX runtimes lack most operations on int8."""

    int8 = torch.int32

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)


class Whole(nn.Module):
    def __init__(self, predictor: Predictor) -> None:
        super().__init__()
        self.knowledge = predictor.knowledge
        self.module = None
        if isinstance(predictor, NetworkPredictor):
            self.module = deepcopy(predictor.module).float()
            # The target's mean and scale stay in float64.
            self.module.outputs = deepcopy(predictor.module.outputs)
        # Made now, since nothing may be cached while torch traces.
        self._facts, self._constraints = self.knowledge.fact_encoder, self.knowledge.constraints

    def forward(self, values: Tensor) -> Tensor:
        """float64 `[rows, columns]` to probabilities or numbers: NaN if nothing is allowed."""
        knowledge, constraints, xp = self.knowledge, self._constraints, _Torch()
        evaluation = knowledge.exact.evaluate(values, xp)
        if self.module is None:
            outputs = knowledge.verdicts(evaluation, xp)
        else:
            facts = self._facts.of(evaluation, knowledge.calibration, xp).T
            facts = nn.functional.pad(facts, (0, self._facts.layout.width - facts.shape[1]))
            x = knowledge.encoder.transform(values, xp)
            outputs = self.module.predict(x, self.module.signals(facts)).T.double()
        if constraints.each:
            limits = constraints.limits_in(evaluation, xp=xp)
            outputs = constraints.within(outputs, limits, xp)
        outputs = outputs if knowledge.target.is_numeric else outputs.softmax(1)
        if constraints.each:
            outputs = torch.where(constraints.possible(limits, xp)[:, None], outputs, torch.nan)
        return outputs
