"""Anchor: the rules as a prior, and the labels as unreliable witnesses."""

from dataclasses import dataclass

from torch import nn

from instil.errors import look_up
from instil.knowledge.circuit.logics import Logic, as_logic
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.anchored import AnchorNetwork
from instil.methods.anchor.anchored_classes import AnchorClassifier
from instil.methods.anchor.anchored_numbers import AnchorRegressor
from instil.nn.educated import check_bound


@dataclass(frozen=True)
class Anchor:
    """Predicts by the rules, plus as much correction as the data can pay for.

    The output is trust × the rules' readings, plus a shrunk linear model, plus the network behind
    a gate that starts shut. Labels reach it through a learned noise channel.
    """

    trust: str = "labels"
    """What to believe where labels and rules are opposed. With "rules", labels may be worse than
    chance, and inverted rules go unnoticed. It makes no difference in regression."""
    logic: str | Logic = "godel"

    def __post_init__(self) -> None:
        look_up("trust", self.trust, dict.fromkeys(["labels", "rules"]))
        as_logic(self.logic)

    def inject(self, network: nn.Module, knowledge: Knowledge) -> AnchorNetwork:
        check_bound(knowledge)
        if knowledge.target.is_numeric:
            return AnchorRegressor(network, knowledge, as_logic(self.logic))
        return AnchorClassifier(network, knowledge, as_logic(self.logic), self.trust == "rules")
