"""KINS: rules as modules that feed a layer (Magnini, Ciatto and Omicini, 2022)."""

from dataclasses import dataclass

from torch import Tensor, nn

from instil.errors import InstilError
from instil.knowledge.circuit.logics import Logic, as_logic
from instil.knowledge.knowledge import Knowledge
from instil.nn.educated import check_bound
from instil.nn.hosted import Hosted
from instil.nn.truths import TrainableReading
from instil.nn.values import ValueReading


@dataclass(frozen=True)
class KINS:
    """Joins the truth of each class's rules to the inputs of one layer.

    In regression, it joins the rules' value and how far they cover the row.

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
        check_bound(knowledge)
        return KinsNetwork(network, knowledge, self)


class KinsNetwork(Hosted):
    def __init__(self, network: nn.Module, knowledge: Knowledge, settings: KINS) -> None:
        circuit, logic = knowledge.circuit, as_logic(settings.logic)
        literals = [
            *circuit.classes.values(),
            *(circuit.helpers.values() if settings.helpers else ()),
        ]
        rules: ValueReading | TrainableReading
        if circuit.values:
            if settings.helpers:
                raise InstilError("KINS joins helpers only in classification. Drop helpers=True.")
            rules, width = ValueReading(circuit, logic, settings.trainable), 2
        else:
            rules, width = (
                TrainableReading(circuit, literals, logic, settings.trainable),
                len(literals),
            )
        super().__init__(network, knowledge, settings.at, extra_inputs=width)
        self.rules = rules

    def prepare(self, facts: Tensor) -> Tensor:
        return self.rules.prepare(facts)

    def read(self, prepared: Tensor) -> Tensor:
        return self.rules(prepared)

    def rule_parameters(self) -> list[nn.Parameter]:
        return list(self.rules.parameters())
