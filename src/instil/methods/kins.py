"""KINS: rules as modules that feed a layer (Magnini, Ciatto and Omicini, 2022)."""

from dataclasses import dataclass

from torch import Tensor, nn

from instil.errors import InstilError
from instil.knowledge.circuit.logics import Logic, as_logic
from instil.knowledge.knowledge import Knowledge
from instil.methods.injector import Injector
from instil.nn.hosted import Hosted
from instil.nn.rule_values import ValueReading
from instil.nn.staged import check_bound
from instil.nn.truths import TrainableReading


@dataclass(frozen=True)
class KINS(Injector):
    """Feeds the truth value of each class's rules to one layer of a network, as extra inputs.

    In regression, the layer gets the rules' prediction, and the degree to which any rule applies to
    the row. The new weights start at zero, so the network's output is unchanged until it trains.

    Parameters
    ----------
    at : str, optional
        The layer's name, as in `named_modules()`. By default it is the first layer.
    logic : str or Logic, default "godel"
        The fuzzy logic: "godel", "lukasiewicz", "product", "graded", "exact", or your own.
    helpers : bool, default False
        Whether the layer gets each helper's truth too.
    trainable : bool, default True
        Whether the thresholds, slopes and literal weights of `:-` rules train. Those of `::-`
        rules never do.

    Examples
    --------
    >>> import instil
    >>> X, y, theory = instil.load_dataset("iris")
    >>> model = instil.RuleClassifier(theory, method=instil.KINS(logic="product"), random_state=0)
    >>> model.fit(X, y).score(X, y) > 0.9
    True
    """

    at: str | None = None
    logic: str | Logic = "godel"
    helpers: bool = False
    trainable: bool = True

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
                raise InstilError(
                    "KINS can feed helpers to the network only in classification. Drop "
                    "helpers=True."
                )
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
