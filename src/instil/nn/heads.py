"""What a network's outputs mean: scores of classes, or a number, as `[..., outputs, rows]`."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor

from instil.data.target import UNLABELLED
from instil.errors import InstilError
from instil.knowledge.knowledge import Knowledge
from instil.nn.stackable import Stackable


class Outputs(Stackable, ABC):
    priors: tuple[float, ...]
    """The trainer's candidates for weight decay, times the rows: less data is shrunk harder."""

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__()
        self.count = knowledge.target.outputs
        self.limits = knowledge.fact_encoder.layout.limits if knowledge.constraints.each else None

    @abstractmethod
    def targets(self, y: Tensor, weights: Tensor | None = None) -> Tensor:
        """Labels as `[rows, width]`, weighted so that a loss is a mean over the labelled rows."""

    @abstractmethod
    def labels(self, targets: Tensor) -> Tensor:
        """The inverse of `targets`, without the weights."""

    @abstractmethod
    def predict(self, raw: Tensor) -> Tensor:
        """Log-probabilities, or numbers in the target's unit."""

    @abstractmethod
    def losses(self, predictions: Tensor, targets: Tensor) -> Tensor:
        """Terms `[..., terms, rows]` that sum to each row's loss."""

    @abstractmethod
    def errors(self, predictions: Tensor, targets: Tensor) -> Tensor:
        """What a user cares about, as `[..., rows]`."""

    @abstractmethod
    def spread_of_error(self, mean: float) -> float:
        """About how much one row's error varies, given the mean."""

    @abstractmethod
    def present(self, raw: Tensor, facts: Tensor | None) -> Tensor:
        """A network's output, with rows first, as the user gets it: within the constraints."""

    def loss(self, predictions: Tensor, targets: Tensor) -> Tensor:
        return self.losses(predictions, targets).sum((-2, -1)) / targets.shape[-2]

    def _limits(self, facts: Tensor | None) -> Tensor:
        if facts is None:
            raise InstilError("The theory has constraints, which read the facts. Pass them too.")
        return facts[:, self.limits]


class ClassOutputs(Outputs):
    priors = (1.0, 10.0)

    def targets(self, y: Tensor, weights: Tensor | None = None) -> Tensor:
        if y.is_floating_point() or y.dim() != 1 or ((y < UNLABELLED) | (y >= self.count)).any():
            raise InstilError(
                f"y must hold, for each row, a class's position from 0 to {self.count - 1}, or "
                "-1 for no label. knowledge.labels(y) gives that."
            )
        one_hot = y.unsqueeze(-1) == torch.arange(self.count, device=y.device)
        return one_hot * _shares(y != UNLABELLED, weights).unsqueeze(-1)

    def labels(self, targets: Tensor) -> Tensor:
        return targets.argmax(-1).masked_fill(targets.sum(-1) == 0, UNLABELLED)

    def predict(self, raw: Tensor) -> Tensor:
        return raw.log_softmax(-2)

    def losses(self, predictions: Tensor, targets: Tensor) -> Tensor:
        return predictions * targets.mT.neg()

    def errors(self, predictions: Tensor, targets: Tensor) -> Tensor:
        return ((predictions < predictions.amax(-2, keepdim=True)) * targets.mT).sum(-2)

    def spread_of_error(self, mean: float) -> float:
        return math.sqrt(min(mean, 0.5) * (1 - min(mean, 0.5)))

    def present(self, raw: Tensor, facts: Tensor | None) -> Tensor:
        if self.limits is None:
            return raw
        allowed = self._limits(facts) > 0
        if raw.shape == allowed.shape:
            return raw.clamp(min=torch.finfo(raw.dtype).min).masked_fill(~allowed, -torch.inf)
        first, second = (each.view_as(raw) for each in allowed.unbind(1))
        return raw.masked_fill(~first, torch.inf).masked_fill(~second, -torch.inf)


class NumberOutputs(Outputs):
    """Losses are in standard deviations of the target, so no setting depends on its unit."""

    # The best decay grows with the noise in the labels, which may be nearly none.
    priors = (0.02, 0.3, 3.0)
    target: Tensor
    rescaled: Tensor

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self.register_buffer("target", torch.tensor(knowledge.calibration.target))
        self.register_buffer("rescaled", torch.tensor(0.0))

    def rescale(self) -> None:
        """Take the network's output to be standardised, as suits an untrained one."""
        self.rescaled.fill_(1)

    def standardised(self, numbers: Tensor) -> Tensor:
        centre, scale = self.target[..., None, None].unbind(-3)
        return ((numbers - centre) / scale).float()

    def targets(self, y: Tensor, weights: Tensor | None = None) -> Tensor:
        y = y.reshape(len(y))
        standard = self.standardised(y.unsqueeze(0))[0].nan_to_num()
        return torch.stack([standard, _shares(~y.isnan(), weights)], dim=1)

    def labels(self, targets: Tensor) -> Tensor:
        numbers = self.in_units(targets.mT[..., :1, :]).squeeze(-2).float()
        return numbers.masked_fill(targets[..., 1] == 0, torch.nan)

    def in_units(self, standard: Tensor) -> Tensor:
        centre, scale = self.target[..., None, None].unbind(-3)
        return standard * scale + centre

    def predict(self, raw: Tensor) -> Tensor:
        return torch.where(self.rescaled[..., None, None] > 0, self.in_units(raw), raw)

    def losses(self, predictions: Tensor, targets: Tensor) -> Tensor:
        standard, shares = targets.mT.chunk(2, dim=-2)
        return (self.standardised(predictions) - standard).square() * shares

    def errors(self, predictions: Tensor, targets: Tensor) -> Tensor:
        return self.losses(predictions, targets).squeeze(-2)

    def spread_of_error(self, mean: float) -> float:
        return math.sqrt(2) * mean

    def present(self, raw: Tensor, facts: Tensor | None) -> Tensor:
        return self.bounded(self.predict(raw.reshape(1, -1))[0].to(raw.dtype), facts).view_as(raw)

    def bounded(self, numbers: Tensor, facts: Tensor | None) -> Tensor:
        return numbers if self.limits is None else numbers.clamp(*self._limits(facts).unbind(1))


def outputs_for(knowledge: Knowledge) -> Outputs:
    return NumberOutputs(knowledge) if knowledge.target.is_numeric else ClassOutputs(knowledge)


def _shares(labelled: Tensor, weights: Tensor | None) -> Tensor:
    shares = labelled.float() if weights is None else labelled * weights.float()
    return shares * (len(shares) / shares.sum().clamp(min=1e-30))
