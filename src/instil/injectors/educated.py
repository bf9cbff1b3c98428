"""What every injector gives: a module that also reads facts, and knows its own loss."""

from abc import ABC, abstractmethod
from copy import copy
from typing import Protocol, Self

import torch
from torch import Tensor, nn

from instil.errors import InstilError
from instil.fuzzy.stackable import Stackable
from instil.knowledge.knowledge import Knowledge
from instil.tables.target import UNLABELLED


class Injector(Protocol):
    def inject(self, network: nn.Module, knowledge: Knowledge) -> nn.Module:
        """A new module with `forward(x, facts)` and `loss(x, y, facts)`."""


class Educated(Stackable, ABC):
    """Users call `forward`, `loss` and `predict_proba`, with the facts of `Knowledge.encode`.

    The trainer calls their stages apart, each as seldom as it can: `prepare` and `targets` once
    for a data set, `read` and `penalty` once for several batches, and `objective` for each.
    """

    reads_facts = True
    wants_unlabelled_rows = False

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.classes = classes

    @abstractmethod
    def prepare(self, facts: Tensor) -> Tensor:
        """All of the rules' work that no parameter affects: `[rows, prepared]`."""

    def read(self, prepared: Tensor) -> Tensor:
        """The rest of the rules' work, which `rule_parameters` affect: `[..., rows, signals]`."""
        return prepared

    @abstractmethod
    def log_proba(self, x: Tensor, signals: Tensor) -> Tensor:
        """`[..., classes, rows]`."""

    def objective(self, x: Tensor, signals: Tensor, targets: Tensor) -> Tensor:
        """Each member's loss on a batch: `[...]`."""
        return cross_entropy(self.log_proba(x, signals), targets)

    def penalty(self) -> Tensor | float:
        """The part of the loss that no row affects: `[...]`."""
        return 0.0

    def judge(self, x: Tensor, signals: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Each held-out row's loss, by which training stops, and its error: both `[..., rows]`."""
        log_proba, targets = self.log_proba(x, signals), targets.mT
        missed = log_proba < log_proba.amax(-2, keepdim=True)
        return -(log_proba * targets).sum(-2), (missed * targets).sum(-2)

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

    def targets(self, y: Tensor) -> Tensor:
        """One-hot `[rows, classes]`, scaled so that a loss is a mean over the labelled rows."""
        if y.is_floating_point() or y.dim() != 1 or ((y < UNLABELLED) | (y >= self.classes)).any():
            raise InstilError(
                f"y must hold, for each row, a class's position from 0 to {self.classes - 1}, or "
                "-1 for no label. knowledge.labels(y) gives that."
            )
        one_hot = (y.unsqueeze(-1) == torch.arange(self.classes, device=y.device)).float()
        return one_hot * (len(y) / one_hot.sum().clamp(min=1))

    def signals(self, facts: Tensor) -> Tensor:
        return self.read(self.prepare(facts))

    def loss(self, x: Tensor, y: Tensor, facts: Tensor) -> Tensor:
        return self.objective(x, self.signals(facts), self.targets(y)) + self.penalty()

    def predict_proba(self, x: Tensor, facts: Tensor) -> Tensor:
        """`[rows, classes]`, whether the network ends in logits, a softmax or one output."""
        return self.log_proba(x, self.signals(facts)).exp().mT


def cross_entropy(log_proba: Tensor, targets: Tensor) -> Tensor:
    return (log_proba * targets.mT).sum((-2, -1)) * (-1 / targets.shape[-2])
