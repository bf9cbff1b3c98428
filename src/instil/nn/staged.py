"""A module that evaluates the rules in stages, so that the trainer can reuse their results."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

from torch import Tensor, nn

from instil.errors import InstilError
from instil.knowledge.knowledge import Knowledge
from instil.nn.stackable import Stackable


class Batch(NamedTuple):
    """What the trainer has worked out already, for the staged parts of a user's module."""

    x: object
    y: object
    facts: Tensor
    signals: Mapping["Staged", Tensor]
    targets: Tensor | None
    losses: Mapping[Any, Tensor]


BATCH: ContextVar[Batch | None] = ContextVar("batch", default=None)


def check_bound(knowledge: object) -> Knowledge:
    if not isinstance(knowledge, Knowledge):
        raise InstilError(
            f"Got a {type(knowledge).__name__} in place of the knowledge. Get that from "
            "theory.bind(X, y)."
        )
    return knowledge


class Staged(Stackable, ABC):
    """The trainer calls `prepare` once for a table, and `read` once for several batches."""

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__()
        self.knowledge = check_bound(knowledge)

    @abstractmethod
    def prepare(self, facts: Tensor) -> Tensor:
        """All of the rules' work that no parameter affects: `[rows, prepared]`."""

    def read(self, prepared: Tensor) -> Tensor:
        """The rest of the rules' work, which `rule_parameters` affect: `[..., rows, signals]`."""
        return prepared

    def rule_parameters(self) -> list[nn.Parameter]:
        return []

    def signals(self, facts: Tensor) -> Tensor:
        if (batch := BATCH.get()) and batch.facts is facts and self in batch.signals:
            return batch.signals[self]
        width = self.knowledge.fact_encoder.layout.width
        if not isinstance(facts, Tensor) or facts.shape[1:] != (width,):
            raise InstilError(
                f"The rules read {width} facts for each row. Pass the facts, not x or y. They "
                "come from knowledge.encode(X), with the same knowledge that was injected."
            )
        return self.read(self.prepare(facts))
