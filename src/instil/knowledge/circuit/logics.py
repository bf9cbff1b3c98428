"""The logics: how truths between 0 and 1 combine. Negation is always 1 - a."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import torch
from torch import Tensor

from instil.errors import InstilError, look_up

_MOST_RANKS = 12


class Logic(ABC):
    """Subclass this for a logic of your own. Operands are stacked along axis 0."""

    crisp = False
    """Whether a comparison is only ever 0 or 1, with no ramp between."""
    counts_near_misses = False
    """Whether a rule keeps some truth on a row where missing cells leave it unknown."""

    @abstractmethod
    def conjunction(self, truths: Tensor) -> Tensor: ...

    def disjunction(self, truths: Tensor) -> Tensor:
        return 1 - self.conjunction(1 - truths)

    def implication(self, premise: Tensor, conclusion: Tensor) -> Tensor:
        return (1 - premise + conclusion).clamp(0, 1)

    def equivalence(self, left: Tensor, right: Tensor) -> Tensor:
        return 1 - (left - right).abs()

    def at_least(self, count: int, truths: Tensor) -> Tensor:
        return (truths.sum(0) - count + 1).clamp(0, 1)


class Godel(Logic):
    """And is the minimum, or the maximum, and "M of" the M-th largest.

    The weakest literal gets the whole gradient, however long the conjunction.
    """

    def __init__(self, *, crisp: bool = False) -> None:
        self.crisp = crisp

    def conjunction(self, truths: Tensor) -> Tensor:
        return _Extreme.apply(truths, torch.amin) if truths.requires_grad else truths.amin(0)

    def disjunction(self, truths: Tensor) -> Tensor:
        return _Extreme.apply(truths, torch.amax) if truths.requires_grad else truths.amax(0)

    def at_least(self, count: int, truths: Tensor) -> Tensor:
        if count > _MOST_RANKS:
            return truths.topk(count, dim=0).values[-1]
        select = partial(_ranked, count)
        return _Extreme.apply(truths, select) if truths.requires_grad else select(truths, 0)


class Lukasiewicz(Logic):
    """And is max(0, a + b - 1), and or is min(1, a + b)."""

    def conjunction(self, truths: Tensor) -> Tensor:
        truth = 1 - (1 - truths).sum(0)
        return with_gradient_of(truth.clamp(min=0), torch.maximum(truth, _weakest_link(truths)))


class Product(Logic):
    """And is ab: the probability that independent events all happen. So is "M of"."""

    def __init__(self, *, floors_gradient: bool = True) -> None:
        self._floors_gradient = floors_gradient

    def conjunction(self, truths: Tensor) -> Tensor:
        truth = truths.prod(0)
        if not self._floors_gradient:
            return truth
        return with_gradient_of(truth, torch.maximum(truth, _weakest_link(truths)))

    def implication(self, premise: Tensor, conclusion: Tensor) -> Tensor:
        return 1 - premise + premise * conclusion

    def at_least(self, count: int, truths: Tensor) -> Tensor:
        certain = torch.ones_like(truths[:1])
        reached = torch.zeros_like(certain).expand(count, *certain.shape[1:])
        for truth in truths:
            reached = torch.lerp(reached, torch.cat([certain, reached[:-1]]), truth)
        return reached[-1]


class Graded(Logic):
    """How nearly a rule fires: the share of a conjunction's literals that hold."""

    crisp = True
    counts_near_misses = True

    def conjunction(self, truths: Tensor) -> Tensor:
        return truths.mean(0)

    def disjunction(self, truths: Tensor) -> Tensor:
        return truths.amax(0)

    def at_least(self, count: int, truths: Tensor) -> Tensor:
        return truths.topk(count, dim=0).values.mean(0)


LOGICS: dict[str, Logic] = {
    "exact": Godel(crisp=True),
    "godel": Godel(),
    "lukasiewicz": Lukasiewicz(),
    "product": Product(),
    "graded": Graded(),
}


def as_logic(logic: str | Logic) -> Logic:
    if isinstance(logic, str):
        plain_letters = logic.lower().replace("ö", "o").replace("oe", "o").replace("ł", "l")
        return look_up("logic", plain_letters, LOGICS)
    if not isinstance(logic, Logic):
        raise InstilError(f"logic= takes a name or an instance of instil.Logic, not {logic!r}.")
    return logic


def with_gradient_of(value: Tensor, surrogate: Tensor) -> Tensor:
    return value.detach() + (surrogate - surrogate.detach()) if value.requires_grad else value


def _weakest_link(truths: Tensor) -> Tensor:
    """A floor under a conjunction's gradient, where its truth is 0 or vanishingly small."""
    return 0.1 * truths.amin(0)


def _ranked(rank: int, truths: Tensor, axis: int) -> Tensor:
    """The `rank`-th largest, by insertion. For a few ranks that is ten times as fast as `topk`."""
    largest: list[Tensor] = []
    for truth in truths.unbind(axis):
        for place, kept in enumerate(largest):
            largest[place], truth = torch.maximum(kept, truth), torch.minimum(kept, truth)
        largest = [*largest, truth][:rank]
    return largest[-1]


class _Extreme(torch.autograd.Function):
    """Picks an operand, as `amin` does, whose own gradient is several times slower."""

    @staticmethod
    def forward(context: Any, truths: Tensor, reduce: Any) -> Tensor:
        extreme = reduce(truths, 0)
        context.save_for_backward(truths, extreme)
        return extreme

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        truths, extreme = context.saved_tensors
        chosen = torch.eq(truths, extreme, out=torch.empty_like(truths))
        return chosen.mul_(gradient / chosen.sum(0)), None
