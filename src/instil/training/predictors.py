"""Fitted methods. Every answer passes through the constraints."""

from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch

from instil.injectors.educated import Educated
from instil.knowledge.knowledge import Knowledge
from instil.training.rows import prepare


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


@dataclass(frozen=True, eq=False)
class NetworkPredictor(Predictor):
    module: Educated
    dtype: torch.dtype = torch.float32

    @classmethod
    def of_copy(cls, module: Educated) -> "NetworkPredictor":
        """From a module that a user trained, which is left as it is."""
        return cls(module.knowledge, deepcopy(module).cpu().eval(), next(module.parameters()).dtype)

    @torch.no_grad()
    def unconstrained(self, values: np.ndarray) -> np.ndarray:
        knowledge, module, blocks = self.knowledge, self.module, []
        for rows in knowledge.blocks(values):
            x = torch.from_numpy(knowledge.encoder.transform(rows)).to(self.dtype)
            signals = module.read(prepare(module, knowledge, rows).to(self.dtype))
            blocks.append(module.predict(x, signals).mT)
        return torch.cat(blocks).double().numpy()
