"""KILL: rules as a cost during training (Magnini, Ciatto and Omicini, 2022)."""

from abc import ABC
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from instil.data.sample import Sample, mixed_rows
from instil.errors import InstilError, look_up
from instil.knowledge.circuit.fuzzy import FuzzyReading, Known
from instil.knowledge.circuit.logics import Logic, as_logic
from instil.knowledge.knowledge import Knowledge
from instil.methods.injector import Injector
from instil.nn.hosted import Hosted
from instil.nn.rule_values import ValueReading
from instil.nn.staged import check_bound

WEIGHTS = (1.0, 0.1)
_TINY = 1e-30
_ENOUGH_ROWS, _MADE_PER_ROW = 1000, 8


@dataclass(frozen=True)
class KILL(Injector):
    """Trains the plain network under a cost for breaking the rules.

    Below, T is the truth of a class's rules and p is its probability. A class with no rule is
    free. In regression the cost is T times the squared distance from the rules' number.

    Parameters
    ----------
    form : {"penalty", "lambda"}, default "penalty"
        The penalty is added to the loss, and needs no label. The published "lambda" form trains
        on p·(1 + weight·max(0, p - T)), renormalised.
    direction : {"sufficient", "necessary", "both"}, default "sufficient"
        The penalty is -T·log p, which is the rule as written; or -(1 - T)·log(1 - p), which is
        its converse; or their sum.
    weight : float, optional
        The weight of the cost. By default it is 1, unless Instil's trainer finds 0.1 clearly
        better on held-out rows.
    logic : str or Logic, default "godel"
        How truths combine: "godel", "lukasiewicz", "product", "graded", "exact", or your own.
    recombine : bool, default True
        Whether Instil's trainer shows the penalty more rows, made by mixing the cells of a small
        table's. On the labelled rows alone, right rules only repeat the labels.

    Examples
    --------
    >>> import instil
    >>> X, y, theory = instil.load_dataset("iris")
    >>> model = instil.RuleClassifier(theory, method=instil.KILL(weight=0.5), random_state=0)
    >>> model.fit(X, y).score(X, y) > 0.9
    True
    """

    form: str = "penalty"
    direction: str = "sufficient"
    weight: float | None = None
    logic: str | Logic = "godel"
    recombine: bool = True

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
        if settings.weight is None and settings.form == "penalty":
            self.tuning_grid = {"weight": WEIGHTS}

    def augmented(self, sample: Sample, seed: int) -> Sample:
        """Top a small table up with unlabelled rows, each taking its cells from two real ones."""
        count = min(_MADE_PER_ROW * len(sample), _ENOUGH_ROWS - len(sample))
        # Mixing the cells of two images or sequences would make nonsense.
        is_wanted = self.settings.recombine and self.has_only_own_layers
        if count <= 0 or not (is_wanted and self.learns_from_unlabelled):
            return sample
        shape = count, sample.values.shape[1]
        donors = mixed_rows(len(sample), shape, 0.5, np.random.default_rng(seed))
        children = np.take_along_axis(sample.values, donors, axis=0)
        return sample.extended(children, sample.target.codes([None] * count))


class KillClassifier(KillNetwork):
    has_rule: Tensor

    def __init__(self, network: nn.Module, knowledge: Knowledge, settings: KILL) -> None:
        super().__init__(network, knowledge, settings)
        circuit, literals = knowledge.circuit, knowledge.class_literals
        self.rules = FuzzyReading(circuit, literals, as_logic(settings.logic))
        self.known = Known(circuit, literals, as_logic("exact"))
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
