"""KILL: rules as a cost during training (Magnini, Ciatto and Omicini, 2022)."""

from abc import ABC
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from instil.errors import InstilError, look_up
from instil.knowledge.circuit.logics import Logic, as_logic
from instil.knowledge.knowledge import Knowledge
from instil.nn.educated import check_bound
from instil.nn.hosted import Hosted
from instil.nn.truths import FixedReading, Known
from instil.nn.values import ValueReading

WEIGHTS = (1.0, 0.1)
_TINY = 1e-30


@dataclass(frozen=True)
class KILL:
    """Trains the plain network under a cost for breaking the rules.

    With rule truth T and class probability p, the `penalty` form adds weight × -T·log p
    (`sufficient`: the rule as written), weight × -(1 - T)·log(1 - p) (`necessary`), or `both`.
    It needs no label. The published `lambda` form trains on p·(1 + weight·max(0, p - T)),
    renormalised. A class with no rule is free. In regression the penalty is weight × T × the
    squared distance from the rules' number.
    """

    form: str = "penalty"
    direction: str = "sufficient"
    weight: float | None = None
    """By default 1, except where Instil's trainer can choose it on held-out rows."""
    logic: str | Logic = "godel"
    recombine: bool = True
    """Whether Instil's trainer shows the penalty more rows, made by mixing the cells of a small
    table's. On the labelled rows alone, right rules only repeat the labels."""

    def __post_init__(self) -> None:
        look_up("form", self.form, dict.fromkeys(["penalty", "lambda"]))
        look_up("direction", self.direction, dict.fromkeys(["sufficient", "necessary", "both"]))
        as_logic(self.logic)
        if self.weight is not None and not self.weight >= 0:
            raise InstilError(f"KILL's weight must be 0 or more, not {self.weight}.")
        if self.form == "lambda" and self.direction != "sufficient":
            raise InstilError("The lambda form has no direction. Use form='penalty' to choose one.")

    def inject(self, network: nn.Module, knowledge: Knowledge) -> "KillNetwork":
        check_bound(knowledge)
        if not knowledge.target.is_numeric:
            return KillClassifier(network, knowledge, self)
        if (self.form, self.direction) != ("penalty", "sufficient"):
            raise InstilError("In regression, KILL has one form and direction. Leave both unset.")
        return KillRegressor(network, knowledge, self)


class KillNetwork(Hosted, ABC):
    """Its `network` needs no rules to predict."""

    weight: Tensor

    def __init__(self, network: nn.Module, knowledge: Knowledge, settings: KILL) -> None:
        super().__init__(network, knowledge)
        self.settings = settings
        weight = WEIGHTS[0] if settings.weight is None else float(settings.weight)
        self.register_buffer("weight", torch.tensor(weight))
        self.learns_from_unlabelled = settings.form == "penalty" and weight > 0
        # Mixing the cells of two images or sequences would make nonsense.
        self.wants_recombined_rows = (
            settings.recombine and self.learns_from_unlabelled and self.host.is_stackable
        )

    def candidates(self) -> list[Self]:
        if self.settings.weight is not None or self.settings.form == "lambda":
            return [self]
        return [self.variant(weight=weight) for weight in WEIGHTS]


class KillClassifier(KillNetwork):
    has_rule: Tensor

    def __init__(self, network: nn.Module, knowledge: Knowledge, settings: KILL) -> None:
        super().__init__(network, knowledge, settings)
        circuit, literals = knowledge.circuit, knowledge.class_literals
        self.rules = FixedReading(circuit, literals, as_logic(settings.logic))
        self.known = Known(circuit, literals)
        self.share("has_rule", [k in circuit.classes for k in range(len(literals))], torch.float32)

    @torch.no_grad()
    def prepare(self, facts: Tensor) -> Tensor:
        """How true each class's rules are, then how false; where unknown, they are neither."""
        truth = self.rules(facts)
        return torch.cat([truth, (1 - truth) * self.known(facts) * self.has_rule], dim=1)

    def objective(self, x: Tensor, signals: Tensor, targets: Tensor) -> Tensor:
        log_proba = self.predict(x, signals)
        truth, falsity = signals.mT.contiguous().chunk(2, dim=-2)
        direction, weight = self.settings.direction, self.weight
        if self.settings.form == "lambda":
            cost = (log_proba.exp() - (1 - falsity)).relu() * weight[..., None, None]
            return self.outputs.loss((log_proba + (1 + cost).log()).log_softmax(-2), targets)
        loss = self.outputs.loss(log_proba, targets)
        if direction != "necessary":
            loss = loss + weight * _unmet(log_proba, truth).mean(-1)
        if direction != "sufficient":
            loss = loss - weight * (falsity * _log_of_rest(log_proba)).sum(-2).mean(-1)
        return loss


class KillRegressor(KillNetwork):
    def __init__(self, network: nn.Module, knowledge: Knowledge, settings: KILL) -> None:
        super().__init__(network, knowledge, settings)
        self.rules = ValueReading(knowledge.circuit, as_logic(settings.logic), trainable=False)

    @torch.no_grad()
    def prepare(self, facts: Tensor) -> Tensor:
        """The rules' number as a label, whose weight is how far they cover the row."""
        covered_value, coverage = self.rules(self.rules.prepare(facts)).unbind(-1)
        return torch.stack([covered_value / coverage.clamp(min=_TINY), coverage], dim=1)

    def objective(self, x: Tensor, signals: Tensor, targets: Tensor) -> Tensor:
        numbers = self.predict(x, signals)
        return self.outputs.loss(numbers, targets) + self.weight * self.outputs.loss(
            numbers, signals
        )


def _unmet(log_proba: Tensor, truth: Tensor) -> Tensor:
    """-T·log p, where p sums the classes that fire, each by its share of the truest one's T."""
    truest = truth.amax(-2, keepdim=True)
    shares = ((truth + _TINY) / (truest + _TINY)).log()
    return -truest.squeeze(-2) * (log_proba + shares).logsumexp(-2)


def _log_of_rest(log_proba: Tensor) -> Tensor:
    """log(1 - p). The likeliest class sums the others, as 1 - p would round to 0."""
    likeliest = torch.zeros_like(log_proba, dtype=torch.bool)
    likeliest = likeliest.scatter(-2, log_proba.argmax(-2, keepdim=True), True)
    others = log_proba.masked_fill(likeliest, -torch.inf)
    return torch.where(likeliest, others.logsumexp(-2, keepdim=True), (-others.exp()).log1p())
