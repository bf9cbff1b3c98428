"""Hyperparameter tuning: the candidates for a network, and the choice among them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from instil.data.splits import Splitter, StratifiedFolds
from instil.data.target import Target
from instil.engine.settings import Settings
from instil.errors import InstilError
from instil.methods.interface import TrainingSet

if TYPE_CHECKING:
    from torch import Tensor, nn

_DECAYS_FOR_CLASSES = (1.0, 10.0)
_DECAYS_FOR_NUMBERS = (0.02, 0.3, 3.0)
"""The best decay grows with the noise in the labels, which may be nearly none."""
_LOSS_SHARE = 0.1
_MAX_EPOCHS = 20
_LEAST_ROWS_PER_EPOCH = 960
"""A small table gets as many steps as one of this size, since its epochs are so short."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """One way to train a module.

    Parameters
    ----------
    steps : int
        The most steps to train for. On held-out rows, training may stop sooner.
    decay : float, default 0.0
        The strength of weight decay. It is divided by the number of labelled rows, so a smaller
        table is regularised more.
    buffers : mapping of str to float or torch.Tensor, optional
        Values for some of the module's buffers, by their names in `named_buffers()`. A buffer
        is how a module holds a setting that is to be tuned.

    Examples
    --------
    >>> Candidate(steps=500, decay=1.0, buffers={"temperature": 2.0}).buffers
    {'temperature': 2.0}
    """

    steps: int
    decay: float = 0.0
    buffers: Mapping[str, "float | Tensor"] = field(default_factory=dict)


class Score(NamedTuple):
    """How a candidate did on held-out rows, at its best step."""

    loss: float
    error: float
    steps: int
    rows: int


class Tuner:
    """Tunes a network's hyperparameters on rows that are held out from its training rows.

    It tries a few weight decays with every combination of the values in `grid`, and stops each
    early. All the candidates train together. To tune in another way, subclass it and write
    `candidates`, `choose` or both.

    Parameters
    ----------
    settings : Settings
        How the networks train. If it fixes `epochs`, nothing is held out, and the first value
        of each buffer is used.
    **grid : sequence of float
        The values to try for each buffer of the module. The first is chosen unless another beats it
        by a standard error.

    Attributes
    ----------
    settings : Settings
        The settings that were passed in.

    Examples
    --------
    >>> import instil, torch
    >>> X, y, theory = instil.load_dataset("iris")
    >>> knowledge, sample = theory.bind_rows(X, y)
    >>> tuner = instil.Tuner(instil.Settings(), temperature=[1.0, 3.0])
    >>> found = tuner.candidates(torch.nn.Identity(), instil.TrainingSet(sample, knowledge, 0))
    >>> [(each.buffers["temperature"], each.decay) for each in found]
    [(1.0, 1.0), (1.0, 10.0), (3.0, 1.0), (3.0, 10.0)]
    """

    splitter: Splitter = StratifiedFolds(enough_rows=60)

    def __init__(self, settings: Settings, **grid: Sequence[float]) -> None:
        if not all(np.ndim(values) and len(values) for values in grid.values()):
            raise InstilError("Give a Tuner a list of values for each buffer: strength=[1.0, 4.0].")
        self.settings, self._grid = settings, grid

    def candidates(self, module: "nn.Module", training: TrainingSet) -> list[Candidate]:
        """List the ways to train the module that are to be compared.

        Parameters
        ----------
        module : torch.nn.Module
            What the injector gave, untrained.
        training : TrainingSet
            The rows that it will learn from.

        Returns
        -------
        list of Candidate
            Each is trained on the same folds. If there is only one, it is trained on all rows, with
            no tuning.
        """
        if epochs := self.settings.epochs:
            first = {name: values[0] for name, values in self._grid.items()}
            return [Candidate(self.settings.steps(len(training.sample), epochs), buffers=first)]
        steps = self.settings.steps(max(len(training.sample), _LEAST_ROWS_PER_EPOCH), _MAX_EPOCHS)
        decays = _DECAYS_FOR_NUMBERS if training.sample.target.is_numeric else _DECAYS_FOR_CLASSES
        # Instil's modules bring their own grids, even when a user's module wraps them.
        grid = {
            f"{path}.{name}".lstrip("."): values
            for path, part in module.named_modules()
            for name, values in getattr(part, "tuning_grid", {}).items()
        } | self._grid
        choices = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
        return [Candidate(steps, decay, buffers) for buffers in choices for decay in decays]

    def choose(self, scores: Mapping[Candidate, Score], target: Target) -> Candidate:
        """Decide how the final network is trained.

        Parameters
        ----------
        scores : mapping of Candidate to Score
            For each candidate in order, its mean held-out `loss` and `error`, the `steps` at
            which it did best, and the number of held-out `rows`. The error is the share of wrong
            classes, or the squared error in standard deviations of the target.
        target : Target
            What is predicted.

        Returns
        -------
        Candidate
            The choice. If it is one of the candidates, it is retrained on all rows for its best
            number of steps, unless it has already trained on nine tenths of them. A new `Candidate`
            is trained on all rows, with its own settings.
        """
        # With wrong labels, the loss alone would prefer an unconfident model to an accurate one.
        badness = {c: s.error + _LOSS_SHARE * s.loss for c, s in scores.items()}
        first_candidate, ranked = next(iter(scores)), sorted(scores, key=badness.__getitem__)
        favourite = next(
            each for each in ranked if _are_equal(each.buffers, first_candidate.buffers)
        )
        least = badness[ranked[0]]
        standard_error = target.error_spread(least) / math.sqrt(scores[favourite].rows)
        return favourite if badness[favourite] <= least + standard_error else ranked[0]


def _are_equal(one: Mapping[str, "float | Tensor"], other: Mapping[str, "float | Tensor"]) -> bool:
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)
