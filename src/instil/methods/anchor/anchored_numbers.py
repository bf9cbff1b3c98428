"""Anchor for regression."""

import torch
from torch import Tensor, nn

from instil.knowledge.circuit.logics import LOGICS, Logic
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.anchored import AnchorNetwork
from instil.methods.anchor.channels import NumberChannel
from instil.nn.heads import NumberHead
from instil.nn.rule_values import ValueReading


class AnchorRegressor(AnchorNetwork):
    """Its readings are the rules' number, exactly and under thresholds that train."""

    trusts = ((0.7, 0.3), (0.3, 0.3))
    scales = (0.05, 0.1, 0.1)
    channel: NumberChannel
    smooth: ValueReading
    outputs: NumberHead

    def __init__(self, network: nn.Module, knowledge: Knowledge, logic: Logic) -> None:
        super().__init__(network, knowledge)
        self.exact = ValueReading(knowledge.circuit, LOGICS["exact"], trainable=False)
        self.smooth = ValueReading(knowledge.circuit, logic, weighted=False)
        self.channel = NumberChannel()

    def forward(self, x: Tensor, facts: Tensor) -> Tensor:  # type: ignore[override]
        numbers = self.predict(x, self.signals(facts))[0].to(facts.dtype)
        return self.outputs.restricted(numbers.unsqueeze(1), facts)

    def prepare(self, facts: Tensor) -> Tensor:
        exact = self.exact(self.exact.prepare(facts))[:, :1]
        return torch.cat([self._graded(facts), exact, self.smooth.prepare(facts)], dim=1)

    def read(self, prepared: Tensor) -> Tensor:
        parts = self.centre.shape[-1]
        graded, exact, rest = prepared.tensor_split([parts, parts + 1], dim=-1)
        return torch.cat([exact, self.smooth(rest)[..., :1], graded], dim=-1)

    def _network(self, x: Tensor) -> Tensor:
        raw = super()._network(x)
        return self.outputs.standardised(self.outputs.predict(raw)).to(raw.dtype)

    def predict(self, x: Tensor, signals: Tensor) -> Tensor:
        return self.outputs.in_units(self.raw(x, signals))

    def objective(self, x: Tensor, signals: Tensor, targets: Tensor) -> Tensor:
        return self.validate(x, signals, targets)[0].mean(-1)

    def _price(self, x: Tensor, signals: Tensor) -> Tensor:
        return self.linear.price(self.channel.information() * self.rows[..., None, None])
