"""The logics: how truths between 0 and 1 combine. Negation is always 1 - a.

The built-in ones take NumPy arrays and torch tensors alike, so reading rules needs no torch.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from instil.errors import InstilError, look_up
from instil.knowledge.circuit.operations import Array, library_of

if TYPE_CHECKING:
    from torch import Tensor

_MOST_RANKS = 12


class Logic(ABC):
    """The base of a fuzzy logic of your own, which any `logic=` option then takes.

    A truth is a number from 0 to 1, and its negation is 1 - a. Write `conjunction`, and any of
    the other operations whose default does not suit you.

    Attributes
    ----------
    crisp : bool
        Whether a comparison is only ever 0 or 1, with no ramp between. False by default.
    counts_near_misses : bool
        Whether a rule keeps some truth on a row where missing cells leave it unknown. False by
        default.

    Examples
    --------
    >>> import instil
    >>> class Geometric(instil.Logic):
    ...     def conjunction(self, truths):
    ...         return truths.prod(0) ** (1 / len(truths))
    >>> X, y, theory = instil.load_dataset("iris")
    >>> theory.bind(X, y).truth(X, logic=Geometric()).shape
    (150, 3)
    """

    crisp = False
    counts_near_misses = False
    takes_numpy = False

    @abstractmethod
    def conjunction(self, truths: "Tensor") -> "Tensor":
        """Combine truths with "and".

        Parameters
        ----------
        truths : torch.Tensor
            The operands, stacked along axis 0.

        Returns
        -------
        torch.Tensor
            Their joint truth, without that axis.
        """

    def disjunction(self, truths: "Tensor") -> "Tensor":
        """Combine truths with "or". By default this follows from De Morgan's law.

        Parameters
        ----------
        truths : torch.Tensor
            The operands, stacked along axis 0.

        Returns
        -------
        torch.Tensor
            The truth that at least one holds, without that axis.
        """
        return 1 - self.conjunction(1 - truths)

    def implication(self, premise: "Tensor", conclusion: "Tensor") -> "Tensor":
        """Evaluate "if a then b". By default this is min(1, 1 - a + b).

        Parameters
        ----------
        premise, conclusion : torch.Tensor
            The truths a and b, of one shape.

        Returns
        -------
        torch.Tensor
            The implication's truth, of that shape.
        """
        return (1 - premise + conclusion).clip(0, 1)

    def equivalence(self, left: "Tensor", right: "Tensor") -> "Tensor":
        """Evaluate "a if and only if b". By default this is 1 - |a - b|.

        Parameters
        ----------
        left, right : torch.Tensor
            The truths a and b, of one shape.

        Returns
        -------
        torch.Tensor
            The equivalence's truth, of that shape.
        """
        return 1 - abs(left - right)

    def at_least(self, count: int, truths: "Tensor") -> "Tensor":
        """Evaluate "M of". By default this is the sum minus M - 1, clipped to between 0 and 1.

        Parameters
        ----------
        count : int
            How many of the operands must hold.
        truths : torch.Tensor
            The operands, stacked along axis 0.

        Returns
        -------
        torch.Tensor
            The truth that so many hold, without that axis.
        """
        return (truths.sum(0) - count + 1).clip(0, 1)


class Godel(Logic):
    """Gödel logic: "and" is the minimum, "or" the maximum, and "M of" the M-th largest.

    The weakest literal gets the whole gradient, however long the conjunction.
    """

    takes_numpy = True

    def __init__(self, *, crisp: bool = False) -> None:
        self.crisp = crisp

    def conjunction(self, truths: Array) -> Array:
        return _picked(truths, library_of(truths).amin)

    def disjunction(self, truths: Array) -> Array:
        return _picked(truths, library_of(truths).amax)

    def at_least(self, count: int, truths: Array) -> Array:
        if count > _MOST_RANKS:
            return _largest(count, truths)[-1]
        return _picked(truths, partial(_ranked, count))


class Lukasiewicz(Logic):
    """Łukasiewicz logic: "and" is max(0, a + b - 1), and "or" is min(1, a + b)."""

    takes_numpy = True

    def conjunction(self, truths: Array) -> Array:
        truth = 1 - (1 - truths).sum(0)
        return _with_gradient_floor(truth.clip(0, None), truth, truths)


class Product(Logic):
    """Product logic: "and" and "M of" are probabilities, as if the operands were independent."""

    takes_numpy = True

    def __init__(self, *, floors_gradient: bool = True) -> None:
        self._floors_gradient = floors_gradient

    def conjunction(self, truths: Array) -> Array:
        truth = truths.prod(0)
        return _with_gradient_floor(truth, truth, truths) if self._floors_gradient else truth

    def implication(self, premise: Array, conclusion: Array) -> Array:
        return 1 - premise + premise * conclusion

    def at_least(self, count: int, truths: Array) -> Array:
        xp = library_of(truths)
        certain, reached = xp.ones_like(truths[:1]), xp.zeros_like(truths[:count])
        for truth in truths:
            reached = reached + truth * (xp.concatenate([certain, reached[:-1]]) - reached)
        return reached[-1]


class Graded(Logic):
    """How nearly a rule fires: the share of a conjunction's literals that hold."""

    crisp = counts_near_misses = takes_numpy = True

    def conjunction(self, truths: Array) -> Array:
        return truths.mean(0)

    def disjunction(self, truths: Array) -> Array:
        return library_of(truths).amax(truths, 0)

    def at_least(self, count: int, truths: Array) -> Array:
        return _largest(count, truths).mean(0)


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


def with_gradient_of(value: Array, surrogate: Array) -> Array:
    return value.detach() + (surrogate - surrogate.detach()) if _trains(surrogate) else value


def _trains(truths: Array) -> bool:
    return getattr(truths, "requires_grad", False)


def _with_gradient_floor(value: Array, unclipped: Array, truths: Array) -> Array:
    """The weakest link keeps a gradient where a conjunction is 0 or vanishingly small."""
    if not _trains(truths):
        return value
    return with_gradient_of(value, unclipped.maximum(0.1 * truths.amin(0)))


def _picked(truths: Array, pick: Callable[[Array, int], Array]) -> Array:
    """The operand that `pick` finds. The gradient of torch's own `amin` is several times slower."""
    if not _trains(truths):
        return pick(truths, 0)
    picked = pick(truths.detach(), 0)
    # 1 where equal and 0 elsewhere, without the slow detour through Booleans.
    chosen = 1 - (truths.detach() - picked).sign_().abs_()
    return with_gradient_of(picked, (truths * chosen).sum(0) / chosen.sum(0))


def _largest(count: int, truths: Array) -> Array:
    if isinstance(truths, np.ndarray):
        return np.sort(truths, axis=0)[::-1][:count]
    return truths.topk(count, dim=0).values


def _ranked(rank: int, truths: Array, _axis: int) -> Array:
    """The `rank`-th largest, by insertion. For a few ranks that is ten times as fast as `topk`."""
    xp, largest = library_of(truths), []  # type: ignore[var-annotated]
    for truth in truths:
        for place, kept in enumerate(largest):
            largest[place], truth = xp.maximum(kept, truth), xp.minimum(kept, truth)
        largest = [*largest, truth][:rank]
    return largest[-1]
