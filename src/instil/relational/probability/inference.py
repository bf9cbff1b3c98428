"""The probabilities of a compiled program's outputs, as a step of torch's autograd."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from instil.relational.grounding import Grounding
from instil.relational.probability.answers import Pull, conditional
from instil.relational.probability.choices import Choices
from instil.relational.probability.compiling import compile_sums
from instil.relational.probability.sums import Sums

type Function = Callable[[np.ndarray], tuple[np.ndarray, Pull]]
"""From float64 `[inputs, batch]` to `[outputs, batch]`, with its gradient."""

_CELLS_PER_BLOCK = 2**22


class Inference:
    def __init__(
        self,
        grounding: Grounding,
        outputs: Sequence[int | None],
        families: Iterable[Sequence[int]],
        given: Sequence[int],
        limit: int,
    ) -> None:
        """Compile the program. The probabilities of the markers `given` are passed to each call."""
        self.choices = Choices(grounding, families, given)
        self.sums = compile_sums(grounding, self.choices, outputs, limit)
        self.rows = np.array([self.choices.rows[marker] for marker in given], dtype=int)
        self.owners = self.choices.owners[self.rows]
        self.stated = np.fromiter(grounding.chances.values(), float)[:, None]
        self.stated[self.rows] = 0

    def __call__(self, given: Tensor, rounding: float, gives_logs: bool) -> Tensor:
        """`[batch, given]` to `[batch, outputs]`, given that no constraint is broken."""

        def run(own: np.ndarray) -> tuple[np.ndarray, Pull]:
            chances = self.stated.repeat(own.shape[1], axis=1)
            chances[self.rows] = own.clip(0, 1)
            weights, is_open = self.choices.weights(chances, rounding)
            found, pull = conditional(self.sums, weights, gives_logs=gives_logs)

            def pull_given(gradient: np.ndarray) -> np.ndarray:
                of_weights = pull(gradient)
                return of_weights[self.rows] - (of_weights[len(chances) :] * is_open)[self.owners]

            return found, pull_given

        return applied(run, given, self.sums)

    def normalised(self, given: Tensor) -> Tensor:
        """Rescale each group of exclusive facts whose learned probabilities add up to over 1."""
        owners = torch.from_numpy(self.owners).to(given.device)
        totals = given.new_zeros(len(given), len(self.choices.members)).index_add(1, owners, given)
        return given / torch.where(totals > 1, totals, 1)[:, owners]


def applied(function: Function, rows: Tensor, sums: Sums) -> Tensor:
    """Apply `function` to `[batch, inputs]` of any dtype and device, in blocks of rows."""
    most = max(16, _CELLS_PER_BLOCK // max(len(sums.weights), 1))
    if len(rows) <= most:
        return _Step.apply(rows, function)
    return torch.cat([_Step.apply(block, function) for block in rows.split(most)])


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, function: Function) -> Tensor:
        found, context.pull = function(_as_columns(rows))
        return torch.from_numpy(found.T.copy()).to(rows)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        # The gradient of a logarithm near 0 may be too large for float32.
        most = torch.finfo(gradient.dtype).max / 2
        found = context.pull(_as_columns(gradient)).clip(-most, most)
        return torch.from_numpy(found.T).to(gradient), None


def _as_columns(rows: Tensor) -> np.ndarray:
    return np.ascontiguousarray(rows.detach().to("cpu", torch.float64).numpy().T)
