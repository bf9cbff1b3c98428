"""The baseline: the network with no rules. Constraints still hold."""

from dataclasses import dataclass

from torch import Tensor, nn

from instil.knowledge.knowledge import Knowledge
from instil.methods.injector import Injector
from instil.nn.hosted import Hosted


@dataclass(frozen=True)
class Plain(Injector):
    def inject(self, network: nn.Module, knowledge: Knowledge) -> "PlainNetwork":
        return PlainNetwork(network, knowledge)


class PlainNetwork(Hosted):
    reads_facts = False

    def prepare(self, facts: Tensor) -> Tensor:
        return facts[:, :0]
