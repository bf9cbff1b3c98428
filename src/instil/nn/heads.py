"""What a network's outputs mean: scores of classes, or a number, as `[..., outputs, rows]`."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from instil.data.target import UNLABELLED
from instil.errors import InstilError
from instil.knowledge.knowledge import Knowledge
from instil.nn.stackable import Stackable
from instil.nn.staged import BATCH


class Head(Stackable, ABC):
    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__()
        self.count = knowledge.target.outputs
        self._knowledge = knowledge

    @abstractmethod
    def targets(self, y: Tensor, weights: Tensor | None = None) -> Tensor:
        """Labels as `[rows, width]`, weighted so that a loss is a mean over the labelled rows."""

    @abstractmethod
    def labels(self, targets: Tensor) -> Tensor:
        """The inverse of `targets`, without the weights."""

    @abstractmethod
    def weights(self, targets: Tensor) -> Tensor:
        """Each row's weight, which is 0 if it has no label. Over the table, they average 1."""

    @abstractmethod
    def predict(self, raw: Tensor) -> Tensor:
        """Log-probabilities, or numbers in the target's unit."""

    @abstractmethod
    def losses(self, predictions: Tensor, targets: Tensor) -> Tensor:
        """Terms `[..., terms, rows]` that sum to each row's loss."""

    @abstractmethod
    def errors(self, predictions: Tensor, targets: Tensor) -> Tensor:
        """Each row's misclassification or squared error, as `[..., rows]`."""

    @abstractmethod
    def present(self, raw: Tensor, facts: Tensor | None) -> Tensor:
        """Apply the constraints to a network's output, with rows first, and keep its shape."""

    def loss(self, predictions: Tensor, targets: Tensor) -> Tensor:
        return self.losses(predictions, targets).sum((-2, -1)) / targets.shape[-2]

    def restricted(self, outputs: Tensor, facts: Tensor | None) -> Tensor:
        """Apply the constraints to `[rows, outputs]`."""
        knowledge = self._knowledge
        # Inside a user's module, the predictor applies them afterwards, as for every method.
        if not knowledge.constraints.each or BATCH.get():
            return outputs
        if facts is None:
            raise InstilError("The theory has constraints, which read the facts. Pass them too.")
        limits = facts[:, knowledge.fact_encoder.layout.limits].T
        return knowledge.constraints.restrict(outputs, limits, torch)


class ClassHead(Head):
    def targets(self, y: Tensor, weights: Tensor | None = None) -> Tensor:
        if y.is_floating_point() or y.dim() != 1 or ((y < UNLABELLED) | (y >= self.count)).any():
            raise InstilError(
                f"y must hold, for each row, a class's position from 0 to {self.count - 1}, or "
                "-1 for no label. knowledge.labels(y) gives that."
            )
        one_hot = y.unsqueeze(-1) == torch.arange(self.count, device=y.device)
        return one_hot * _shares(y != UNLABELLED, weights).unsqueeze(-1)

    def labels(self, targets: Tensor) -> Tensor:
        # Several times as fast as argmax, and a row with no label comes out as -1.
        places = torch.arange(1, self.count + 1, device=targets.device).unsqueeze(-1)
        return (targets.mT.sign() * places).sum(-2).long() - 1

    def weights(self, targets: Tensor) -> Tensor:
        return targets.sum(-1)

    def predict(self, raw: Tensor) -> Tensor:
        return raw.log_softmax(-2)

    def losses(self, predictions: Tensor, targets: Tensor) -> Tensor:
        return predictions * targets.mT.neg()

    def errors(self, predictions: Tensor, targets: Tensor) -> Tensor:
        # A tie counts as a guess among the tied classes.
        is_top = predictions >= predictions.amax(-2, keepdim=True)
        return ((1 - is_top / is_top.sum(-2, keepdim=True).clamp(1)) * targets.mT).sum(-2)

    def present(self, raw: Tensor, facts: Tensor | None) -> Tensor:
        if raw.shape[1:] == (self.count,):
            return self.restricted(raw, facts)
        second = raw.reshape(-1, 1)
        both = self.restricted(torch.cat([torch.zeros_like(second), second], dim=1), facts)
        return both.diff().view_as(raw)


class NumberHead(Head):
    """The head of a regression. Losses use the standardised target, so its unit does not matter."""

    target: Tensor
    rescaled: Tensor

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self.register_buffer("target", torch.tensor(knowledge.calibration.target))
        self.register_buffer("rescaled", torch.tensor(0.0))

    def rescale(self) -> None:
        """Treat the network's output as standardised, which suits an untrained network."""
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

    def weights(self, targets: Tensor) -> Tensor:
        return targets[..., 1]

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

    def present(self, raw: Tensor, facts: Tensor | None) -> Tensor:
        return self.restricted(self.predict(raw.reshape(1, -1)).T.to(raw.dtype), facts).view_as(raw)


def head_for(knowledge: Knowledge) -> Head:
    return NumberHead(knowledge) if knowledge.target.is_numeric else ClassHead(knowledge)


def _shares(labelled: Tensor, weights: Tensor | None) -> Tensor:
    shares = labelled.float() if weights is None else labelled * weights.float()
    return shares * (len(shares) / shares.sum().clamp(min=1e-30))
