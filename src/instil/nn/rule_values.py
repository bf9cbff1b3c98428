"""The combined prediction of a regression's rules."""

import torch
from torch import Tensor

from instil.knowledge.circuit.facts import Layout
from instil.knowledge.circuit.graph import Circuit
from instil.knowledge.circuit.logics import Logic
from instil.nn.stackable import Stackable
from instil.nn.truths import TrainableReading


class ValueReading(Stackable):
    """Gives `[..., rows, 2]`: coverage × value, and coverage.

    Coverage is the rules' summed truth, up to 1. The value is the mean of their standardised
    numbers, each weighted by its truth.
    """

    def __init__(
        self, circuit: Circuit, logic: Logic, trainable: bool = True, weighted: bool = True
    ) -> None:
        super().__init__()
        literals = [rule.holds for rule in circuit.class_rules]
        self.truths = TrainableReading(circuit, literals, logic, trainable, weighted)
        self._values = Layout(circuit).values
        self._rules = len(literals)

    def prepare(self, facts: Tensor) -> Tensor:
        return torch.cat([self.truths.prepare(facts), facts[:, self._values]], dim=1)

    def forward(self, prepared: Tensor) -> Tensor:
        rest, values = prepared.split([prepared.shape[-1] - self._rules, self._rules], dim=-1)
        truths = self.truths(rest)
        total = truths.sum(-1)
        return torch.stack([(truths * values).sum(-1) / total.clamp(min=1), total.clamp(max=1)], -1)
