"""Labels as unreliable witnesses: how likely each one is, given a model's belief."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from instil.nn.stackable import Stackable

PACE = 3.0
"""Standard deviations of its prior that one unit of any of Anchor's own parameters stands for.

They must cross their priors in the steps that a network takes to move its weights a little.
"""

_TINY = 1e-9
_USUAL_RULE_QUALITY = 0.85


class Channel(Stackable, ABC):
    """`raw` is a model's logits or standardised number, as `[..., outputs, rows]`."""

    @abstractmethod
    def validate(self, raw: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """-log P(label), and the error of the likeliest label: both `[..., rows]`."""

    @abstractmethod
    def doubt(self, raw: Tensor, targets: Tensor) -> Tensor:
        """The probability that each label is wrong: `[rows]`."""


class ClassChannel(Channel):
    """A label of class j is copied with weight λ_j, and otherwise drawn from one distribution q.

    With λ above 0, labels are better than chance. Even noise has one λ and a uniform q, and
    one-sided noise puts q on one class.
    """

    start: Tensor
    leaning: Tensor
    unevenness: Tensor

    def __init__(self, classes: int, may_invert: bool) -> None:
        super().__init__()
        self.may_invert = may_invert
        self.register_buffer("start", torch.full((1, 1), 2.0))
        self.register_buffer("leaning", torch.zeros(classes, 1))
        self.register_buffer("unevenness", torch.full((1, 1), 0.05 * PACE))
        self.shared = nn.Parameter(torch.zeros(1, 1))
        self.each = nn.Parameter(torch.zeros(classes, 1))
        self.drawn = nn.Parameter(torch.zeros(classes, 1))

    def expect(self, agreement: Tensor) -> Tensor:
        """Start from the noise that explains how often labels agree with rules. Returns its λ."""
        chance = 1 / len(self.each)
        copied = (agreement - chance) / (1 - chance) / _USUAL_RULE_QUALITY
        self.start.copy_((agreement if self.may_invert else copied).clamp(0.05, 0.95).logit())
        return self._copied_and_drawn()[0].mean()

    def lean(self, toward: int) -> None:
        """Start from noise that errs toward one class, and let each class have its own."""
        self.start.fill_(1.0)
        self.leaning[toward] = 4.0
        self.unevenness.fill_(PACE)

    def _copied_and_drawn(self) -> tuple[Tensor, Tensor]:
        drawn = torch.addcmul(self.leaning, self.drawn, self.unevenness).softmax(-2)
        shared = self.start.add(self.shared, alpha=2 * PACE)
        copied = torch.addcmul(shared, self.each, self.unevenness).sigmoid()
        return (copied - drawn) / (1 - drawn) if self.may_invert else copied, drawn

    def matrix(self) -> Tensor:
        """P(label | true class), as `[true classes, labels]`."""
        copied, drawn = self._copied_and_drawn()
        return torch.diag(copied[:, 0]) + (1 - copied) * drawn.T

    def validate(self, raw: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        _, seen = _seen(raw.softmax(-2), *self._copied_and_drawn())
        missed = seen < seen.amax(-2, keepdim=True)
        return -(seen.log() * targets.mT).sum(-2), (missed * targets.mT).sum(-2)

    def loss(self, raw: Tensor, aside: Tensor, weight: float, targets: Tensor) -> Tensor:
        """The mean of -log P(label), plus that of a second opinion, which teaches no channel."""
        copied, drawn = self._copied_and_drawn()
        _, seen = _seen(raw.softmax(-2), copied, drawn)
        _, seen_aside = _seen(aside.softmax(-2), copied.detach(), drawn.detach())
        logs = seen.log().add(seen_aside.log(), alpha=weight)
        return (logs * targets.mT).sum((-2, -1)) / -targets.shape[-2]

    def information(self, raw: Tensor) -> Tensor:
        """About the Fisher information that an average label holds on one logit: `[...]`."""
        truth, classes = raw.softmax(-2), raw.shape[-2]
        kept, seen = _seen(truth, *self._copied_and_drawn())
        return (
            ((kept * (1 - truth)).square() / seen).sum(-2).mean(-1) * classes / (classes - 1) ** 2
        )

    def doubt(self, raw: Tensor, targets: Tensor) -> Tensor:
        joint = raw.softmax(0) * self.matrix()[:, targets.argmax(1)]
        return 1 - (joint * (targets.T > 0)).sum(0) / joint.sum(0).clamp(min=_TINY)


def _seen(truth: Tensor, copied: Tensor, drawn: Tensor) -> tuple[Tensor, Tensor]:
    """The probability of each label by being copied, and in all."""
    kept = truth * copied
    return kept, torch.addcmul(kept, drawn, 1 - kept.sum(-2, keepdim=True)).clamp(min=_TINY)


class NumberChannel(Channel):
    """A label is near the truth, with a spread that is learned, or has nothing to do with it."""

    start: Tensor

    def __init__(self, may_be_wild: bool = True) -> None:
        super().__init__()
        self.register_buffer("start", torch.full((1, 1), -4.0 if may_be_wild else -1e4))
        self.spread = nn.Parameter(torch.zeros(1, 1))
        self.wild = nn.Parameter(torch.zeros(1, 1))

    def _log_spread(self) -> Tensor:
        return PACE * self.spread - 1

    def _log_densities(self, raw: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        log_spread, wildness = self._log_spread(), PACE * self.wild + self.start
        near = -0.5 * ((labels - raw) * (-log_spread).exp()).square() - log_spread
        wild = -0.5 * (labels / 2).square() - math.log(2)
        return near + logsigmoid(-wildness), wild + logsigmoid(wildness)

    def validate(self, raw: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        labels, shares = targets.mT.chunk(2, dim=-2)
        surprise = -torch.logaddexp(*self._log_densities(raw, labels))
        return (surprise * shares).squeeze(-2), ((labels - raw).square() * shares).squeeze(-2)

    def information(self) -> Tensor:
        """The Fisher information that a label holds on the number: `[..., 1, 1]`."""
        return (-2 * self._log_spread()).exp()

    def doubt(self, raw: Tensor, targets: Tensor) -> Tensor:
        near, wild = self._log_densities(raw, targets.mT[:1])
        return (wild - near).sigmoid()[0]
