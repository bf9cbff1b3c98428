"""A module that adds the rules to an existing network."""

from abc import ABC
from functools import partial

from torch import Tensor, nn

from instil.knowledge.knowledge import Knowledge
from instil.nn.educated import Educated
from instil.nn.network_adapter import NetworkAdapter


class Hosted(Educated, ABC):
    """Wraps a copy of a network. Its output has the same form as the network's own."""

    def __init__(
        self, network: nn.Module, knowledge: Knowledge, at: str | None = None, extra_inputs: int = 0
    ) -> None:
        super().__init__(knowledge)
        self.host = NetworkAdapter(network, knowledge.target, at, extra_inputs)
        self.predicts_from_facts = extra_inputs > 0
        self.has_only_own_layers = self.host.is_stackable

    @property
    def network(self) -> nn.Module:
        """The copy of the network that trains."""
        return self.host.network

    def forward(self, x: Tensor, facts: Tensor | None = None) -> Tensor:
        extra = self.signals(facts) if self.predicts_from_facts else None  # type: ignore[arg-type]
        return self.host.output(x, extra, change=partial(self.outputs.present, facts=facts))

    def predict(self, x: Tensor, signals: Tensor) -> Tensor:
        raw = self.host(x=x, extra=signals) if self.predicts_from_facts else self.host(x=x)
        return self.outputs.predict(raw)
