"""Comparisons whose thresholds and slopes train."""

import torch
from torch import Tensor, nn

from instil.knowledge.circuit.logics import with_gradient_of
from instil.nn.gates import per_literal
from instil.nn.stackable import Stackable

SLOPE = 6.0
"""The untrained steepness, in logits per standard deviation."""


class Thresholds(Stackable):
    """σ(slope · (margin - shift)) over `[comparisons, ..., rows]`.

    With `crisp`, the truth is a step, and only its gradient is the smooth one.
    """

    def __init__(self, comparisons: int, *, crisp: bool) -> None:
        super().__init__()
        self.crisp = crisp
        self.shift = nn.Parameter(torch.zeros(comparisons))
        self.log_slope = nn.Parameter(torch.zeros(comparisons), requires_grad=not crisp)

    def forward(self, margins: Tensor) -> Tensor:
        beyond = margins - per_literal(self.shift, margins)
        if self.crisp and not beyond.requires_grad:
            return beyond.sign_().clamp_(min=0)
        smooth = beyond.mul_(per_literal(SLOPE * self.log_slope.exp(), margins)).sigmoid()
        return with_gradient_of(beyond.sign().clamp(min=0), smooth) if self.crisp else smooth
