"""The baseline: the network with no rules. Constraints still hold."""

from dataclasses import dataclass

from torch import Tensor, nn

from instil.engine.settings import Settings
from instil.knowledge.knowledge import Knowledge
from instil.language.syntax import Clause, Declaration
from instil.methods.injector import Injector
from instil.methods.interface import Method
from instil.nn.hosted import Hosted


@dataclass(frozen=True)
class Plain(Injector):
    def inject(self, network: nn.Module, knowledge: Knowledge) -> "PlainNetwork":
        return PlainNetwork(network, knowledge)

    def unmet(self, knowledge: Knowledge, settings: Settings) -> list[Declaration | Clause]:
        """Only the directions. It reads no rules, so it cannot misread a stated risk."""
        return Method.unmet(self, knowledge, settings)


class PlainNetwork(Hosted):
    reads_facts = False

    def prepare(self, facts: Tensor) -> Tensor:
        return facts[:, :0]
