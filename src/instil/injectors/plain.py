"""The baseline: the network with no rules."""

from dataclasses import dataclass

from torch import Tensor, nn

from instil.injectors.educated import Educated
from instil.injectors.host import Host
from instil.knowledge.knowledge import Knowledge


@dataclass(frozen=True)
class Plain:
    def inject(self, network: nn.Module, knowledge: Knowledge) -> "PlainNetwork":
        return PlainNetwork(network, len(knowledge.classes))


class PlainNetwork(Educated):
    reads_facts = False

    def __init__(self, network: nn.Module, classes: int) -> None:
        super().__init__(classes)
        self.host = Host(network, classes)

    def forward(self, x: Tensor, facts: Tensor | None = None) -> Tensor:
        return self.host(x)[0]

    def prepare(self, facts: Tensor) -> Tensor:
        return facts[:, :0]

    def log_proba(self, x: Tensor, signals: Tensor) -> Tensor:
        return self.host(x)[1].log_softmax(-2)
