"""What every injector gives: a module that also reads facts, and knows its own loss."""

from abc import ABC, abstractmethod
from copy import copy
from typing import Any, Protocol, Self

import torch
from torch import Tensor, nn

from instil.errors import InstilError
from instil.knowledge.knowledge import Knowledge
from instil.nn.heads import NumberOutputs, outputs_for
from instil.nn.stackable import Stackable


class Injector(Protocol):
    def inject(self, network: nn.Module, knowledge: Knowledge) -> nn.Module:
        """A new module with `forward(x, facts)` and `loss(x, y, facts)`."""


def check_bound(knowledge: object) -> None:
    if not isinstance(knowledge, Knowledge):
        raise InstilError(
            f"inject(network, knowledge) got a {type(knowledge).__name__} for its knowledge. "
            "Get that from theory.bind(X, y)."
        )


class Educated(Stackable, ABC):
    """Users call `forward`, `loss` and `predict_proba`, with the facts of `Knowledge.encode`.

    The trainer calls their stages apart, each as seldom as it can: `prepare` once for a data
    set, `read` and `penalty` once for several batches, and `objective` for each.
    """

    reads_facts = True
    predicts_from_facts = True
    learns_from_unlabelled = False
    wants_recombined_rows = False
    is_made_of_rules = False

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__()
        self.knowledge = knowledge
        self.outputs = outputs_for(knowledge)

    @abstractmethod
    def prepare(self, facts: Tensor) -> Tensor:
        """All of the rules' work that no parameter affects: `[rows, prepared]`."""

    def read(self, prepared: Tensor) -> Tensor:
        """The rest of the rules' work, which `rule_parameters` affect: `[..., rows, signals]`."""
        return prepared

    @abstractmethod
    def predict(self, x: Tensor, signals: Tensor) -> Tensor:
        """Log-probabilities or numbers, before any constraint: `[..., outputs, rows]`."""

    def objective(self, x: Tensor, signals: Tensor, targets: Tensor) -> Tensor:
        """Each member's loss on a batch: `[...]`."""
        return self.outputs.loss(self.predict(x, signals), targets)

    def penalty(self, x: Tensor, signals: Tensor) -> Tensor | float:
        """The part of the loss that changes slowly, and that no label affects: `[...]`."""
        return 0.0

    def judge(self, x: Tensor, signals: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Each held-out row's loss, by which training stops, and its error: both `[..., rows]`."""
        predictions, outputs = self.predict(x, signals), self.outputs
        return outputs.losses(predictions, targets).sum(-2), outputs.errors(predictions, targets)

    def candidates(self) -> list[Self]:
        """Variants for the trainer to choose among. They differ only in saved buffers.

        The first stands unless another beats it by a standard error.
        """
        return [self]

    def variant(self, **buffers: float) -> Self:
        """This module, sharing its parameters, with other values in some of its own buffers."""
        other = copy(self)
        other._buffers = self._buffers | {name: torch.tensor(v) for name, v in buffers.items()}
        return other

    def rule_parameters(self) -> list[nn.Parameter]:
        return []

    def decayed(self) -> list[nn.Parameter]:
        """The parameters that the trainer's weight decay shrinks: no bias, and no threshold."""
        return [p for name, p in self.named_parameters() if p.dim() > 1 and "bias" not in name]

    def signals(self, facts: Tensor) -> Tensor:
        return self.read(self.prepare(facts))

    def loss(self, x: Tensor, y: Tensor, facts: Tensor) -> Tensor:
        if len(y) != len(facts):
            raise InstilError(f"y has {len(y)} rows, and facts {len(facts)}. Pass the same rows.")
        signals = self.signals(facts)
        return self.objective(x, signals, self.outputs.targets(y)) + self.penalty(x, signals)

    def predict_proba(self, x: Tensor, facts: Any = None) -> Tensor:
        """`[rows, classes]`, whether the network ends in logits, a softmax or one output."""
        if isinstance(self.outputs, NumberOutputs):
            raise InstilError("A regression has no probabilities. Call the module itself.")
        signals = self.signals(facts) if self.predicts_from_facts else facts
        return self.outputs.present(self.predict(x, signals).mT, facts).softmax(1)
