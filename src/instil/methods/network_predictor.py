"""Fitted methods. Every answer passes through the constraints."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from instil.engine.population import restore, state
from instil.engine.rows import prepare
from instil.knowledge.knowledge import Knowledge
from instil.nn.educated import Educated


@dataclass(frozen=True, eq=False)
class Predictor(ABC):
    knowledge: Knowledge

    @abstractmethod
    def unconstrained(self, values: np.ndarray) -> np.ndarray:
        """Log-probabilities `[rows, classes]`, up to a constant; or numbers `[rows, 1]`."""

    def outputs(self, values: np.ndarray) -> np.ndarray:
        return self.knowledge.constraints.enforce(self.unconstrained(values), values)


class RulesPredictor(Predictor):
    def unconstrained(self, values: np.ndarray) -> np.ndarray:
        return self.knowledge.conclude(values)


class Course(NamedTuple):
    """How a network was trained."""

    steps: int
    batch_size: int
    trail: Mapping[int, Sequence[Tensor]]


@dataclass(frozen=True, eq=False)
class NetworkPredictor(Predictor):
    module: Educated
    dtype: torch.dtype = torch.float32
    course: Course | None = None

    @classmethod
    def of_copy(cls, module: Educated) -> "NetworkPredictor":
        """From a module that a user trained, which is left as it is."""
        return cls(module.knowledge, deepcopy(module).cpu().eval(), next(module.parameters()).dtype)

    def encoded(self, values: np.ndarray) -> tuple[Tensor, Tensor]:
        """The network's inputs, and what the module prepares of the facts."""
        x = torch.from_numpy(self.knowledge.encoder.transform(values))
        prepared = torch.empty(len(x), 0)
        if self.module.predicts_from_facts:
            prepared = prepare(self.module, self.knowledge, values)
        return x.to(self.dtype), prepared.to(self.dtype)

    def unconstrained(self, values: np.ndarray) -> np.ndarray:
        # A network that calls squeeze() would lose the axis of a lone row.
        rows = values.repeat(2, axis=0) if len(values) == 1 else values
        return self._run(map(self.encoded, self.knowledge.blocks(rows)))[: len(values)]

    @torch.no_grad()
    def _run(self, blocks: Iterable[tuple[Tensor, Tensor]]) -> np.ndarray:
        outputs = [self.module.predict(x, self.module.read(each)).mT for x, each in blocks]
        return torch.cat(outputs).double().numpy()

    def outputs_in_training(self, values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """`outputs` after each step of the trail, and after the last. Read it to its end."""
        assert self.course
        constraints, last = (
            self.knowledge.constraints,
            [each.clone() for each in state(self.module)],
        )
        blocks = list(map(self.encoded, self.knowledge.blocks(values)))
        limits = constraints.limits(values)
        for step, saved in (*self.course.trail.items(), (self.course.steps, last)):
            restore(self.module, saved)
            outputs = self._run(blocks)
            yield step, outputs if limits is None else constraints.within(outputs, limits)
