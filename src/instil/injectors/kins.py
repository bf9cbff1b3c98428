"""KINS: rules as modules that feed a layer (Magnini, Ciatto and Omicini, 2022)."""

from dataclasses import dataclass

from torch import Tensor, nn

from instil.fuzzy.logics import Logic, as_logic
from instil.fuzzy.reading import TrainableReading
from instil.injectors.educated import Educated
from instil.injectors.host import Host
from instil.knowledge.knowledge import Knowledge


@dataclass(frozen=True)
class KINS:
    """Joins the truth of each class's rules to the inputs of one layer.

    The new weights start at zero, so the network's output is unchanged until it trains.
    """

    at: str | None = None
    """The layer's name, as in `named_modules()`. By default, the first layer."""
    logic: str | Logic = "godel"
    helpers: bool = False
    """Whether each helper's truth joins too."""
    trainable: bool = True
    """Whether `:-` rules train. `::-` rules never do."""

    def __post_init__(self) -> None:
        as_logic(self.logic)

    def inject(self, network: nn.Module, knowledge: Knowledge) -> "KinsNetwork":
        circuit = knowledge.circuit
        literals = [*circuit.classes.values(), *(circuit.helpers.values() if self.helpers else ())]
        host = Host(network, len(knowledge.classes), self.at, extra_inputs=len(literals))
        rules = TrainableReading(circuit, literals, as_logic(self.logic), self.trainable)
        return KinsNetwork(host, rules)


class KinsNetwork(Educated):
    def __init__(self, host: Host, rules: TrainableReading) -> None:
        super().__init__(host.classes)
        self.host = host
        self.rules = rules

    def forward(self, x: Tensor, facts: Tensor) -> Tensor:
        return self.host(x, self.signals(facts))[0]

    def prepare(self, facts: Tensor) -> Tensor:
        return self.rules.prepare(facts)

    def read(self, prepared: Tensor) -> Tensor:
        return self.rules(prepared)

    def log_proba(self, x: Tensor, signals: Tensor) -> Tensor:
        return self.host(x, signals)[1].log_softmax(-2)

    def rule_parameters(self) -> list[nn.Parameter]:
        return list(self.rules.parameters())
