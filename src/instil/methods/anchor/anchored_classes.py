"""Anchor for classification."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from instil.knowledge.circuit.fuzzy import FuzzyReading
from instil.knowledge.circuit.logics import LOGICS, Logic
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.anchored import PARTS, AnchorNetwork
from instil.methods.anchor.channels import ClassChannel
from instil.nn.truths import TrainableReading

ALONE = 0.5
"""The weight of the loss of the data's opinion alone, which rules that fit would leave untaught."""

_CLEAN_LABELS_TO_DOUBT = 300
_LABELS_IN_A_ROW = 50


class AnchorClassifier(AnchorNetwork):
    """Its readings are the exact one, a smooth one whose thresholds train, and the graded one."""

    trusts = ((1.4, 0.7), (0.7, 0.7), (0.7, 0.4))
    scales = (0.05, 0.3, 0.04)
    channel: ClassChannel
    smooth: TrainableReading
    alone: Tensor

    def __init__(
        self, network: nn.Module, knowledge: Knowledge, logic: Logic, may_invert: bool
    ) -> None:
        circuit, literals = knowledge.circuit, knowledge.class_literals
        super().__init__(network, knowledge, graded=literals)
        self.exact = FuzzyReading(circuit, literals, LOGICS["exact"])
        self.smooth = TrainableReading(circuit, literals, logic, weighted=False)
        self.channel = ClassChannel(len(literals), may_invert)
        groups = torch.arange(len(self.scales)).unsqueeze(1)
        self.share("alone", ALONE * (groups != PARTS), torch.float32)

    def forward(self, x: Tensor, facts: Tensor) -> Tensor:  # type: ignore[override]
        return self.outputs.present(self.raw(x, self.signals(facts)).mT, facts)

    def prepare(self, facts: Tensor) -> Tensor:
        return torch.cat([self._graded(facts), self.exact(facts), self.smooth.prepare(facts)], 1)

    def _split(self, prepared: Tensor) -> tuple[Tensor, ...]:
        graded = self.centre.shape[-1]
        return prepared.tensor_split([graded, graded + self.outputs.count], dim=-1)

    @torch.no_grad()
    def adapt(self, inputs: Callable[[slice], Tensor], prepared: Tensor, targets: Tensor) -> None:
        super().adapt(inputs, prepared, targets)
        graded, exact, _ = self._split(prepared)
        guesses = (self.usual_trust[0, 0] * exact + graded[:, : self.outputs.count]).argmax(1)
        copied = self.channel.expect(targets.gather(1, guesses.unsqueeze(1)).mean())
        # Full trust saturates the softmax, and hides the gradient that ample labels could give.
        share = 1 / (1 + self.rows * copied**2 / _CLEAN_LABELS_TO_DOUBT)
        # Rules that nearly every label confirms have no mistakes for that gradient to mend.
        confirmed = (targets * exact).sum(1).mean().clamp(max=1)
        share = share.maximum(confirmed**_LABELS_IN_A_ROW)
        self.trust.copy_((share - 1) * self.usual_trust / self.trust_spread)

    def read(self, prepared: Tensor) -> Tensor:
        graded, exact, rest = self._split(prepared)
        return torch.cat([exact, self.smooth(rest), graded], dim=-1)

    def predict(self, x: Tensor, signals: Tensor) -> Tensor:
        return self.outputs.predict(self.raw(x, signals))

    def objective(self, x: Tensor, signals: Tensor, targets: Tensor) -> Tensor:
        of_rules, of_data = self.opinions(x, signals)
        return self.channel.loss(of_rules + of_data, of_data, ALONE, targets)

    def _price(self, x: Tensor, signals: Tensor) -> Tensor:
        of_rules, of_data = self.opinions(x, signals)
        with torch.no_grad():
            alone = self.channel.information(of_data)[..., None, None] * self.alone
        information = self.channel.information(of_rules + of_data)[..., None, None] + alone
        return self.linear.price(information * self.rows[..., None, None]) * (
            self.outputs.count - 1
        )
