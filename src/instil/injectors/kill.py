"""KILL: rules as a cost during training (Magnini, Ciatto and Omicini, 2022)."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from instil.errors import InstilError, look_up
from instil.fuzzy.logics import Logic, as_logic
from instil.fuzzy.reading import FixedReading, Known
from instil.injectors.educated import Educated, cross_entropy
from instil.injectors.host import Host
from instil.knowledge.knowledge import Knowledge

WEIGHTS = (1.0, 0.1)
_TINY = 1e-30


@dataclass(frozen=True)
class KILL:
    """Trains the plain network under a cost for breaking the rules.

    With rule truth T and class probability p, the `penalty` form adds weight × -T·log p
    (`sufficient`: the rule as written), weight × -(1 - T)·log(1 - p) (`necessary`), or `both`.
    It needs no label. The published `lambda` form trains on p·(1 + weight·max(0, p - T)),
    renormalised. A class with no rule is free.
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
        return KillNetwork(Host(network, len(knowledge.classes)), knowledge, self)


class KillNetwork(Educated):
    has_rule: Tensor
    weight: Tensor

    def __init__(self, host: Host, knowledge: Knowledge, settings: KILL) -> None:
        super().__init__(host.classes)
        self.host = host
        self.settings = settings
        self.register_buffer(
            "weight", torch.tensor(1.0 if settings.weight is None else float(settings.weight))
        )
        self.wants_unlabelled_rows = (
            settings.recombine and settings.form == "penalty" and settings.weight != 0
        )
        circuit, literals = knowledge.circuit, knowledge.class_literals
        self.rules = FixedReading(circuit, literals, as_logic(settings.logic))
        self.known = Known(circuit, literals)
        self.share("has_rule", [k in circuit.classes for k in range(self.classes)], torch.float32)

    @property
    def network(self) -> nn.Module:
        """The trained network, which needs no rules to predict."""
        return self.host.network

    def forward(self, x: Tensor, facts: Tensor | None = None) -> Tensor:
        return self.host(x)[0]

    def prepare(self, facts: Tensor) -> Tensor:
        """How true each class's rules are, then how false; where unknown, they are neither."""
        truth = self.rules(facts)
        return torch.cat([truth, (1 - truth) * self.known(facts) * self.has_rule], dim=1)

    def log_proba(self, x: Tensor, signals: Tensor) -> Tensor:
        return self.host(x)[1].log_softmax(-2)

    def objective(self, x: Tensor, signals: Tensor, targets: Tensor) -> Tensor:
        log_proba = self.log_proba(x, signals)
        truth, falsity = signals.mT.contiguous().chunk(2, dim=-2)
        form, direction, weight = self.settings.form, self.settings.direction, self.weight
        if form == "lambda":
            cost = (log_proba.exp() - (1 - falsity)).relu() * weight[..., None, None]
            return cross_entropy((log_proba + (1 + cost).log()).log_softmax(-2), targets)
        loss = cross_entropy(log_proba, targets)
        if direction != "necessary":
            loss = loss + weight * _unmet(log_proba, truth).mean(-1)
        if direction != "sufficient":
            loss = loss - weight * (falsity * _log_of_rest(log_proba)).sum(-2).mean(-1)
        return loss

    def candidates(self) -> list[Self]:
        if self.settings.weight is not None or self.settings.form == "lambda":
            return [self]
        return [self.variant(weight=weight) for weight in WEIGHTS]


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
