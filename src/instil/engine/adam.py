"""Adam over a population's stacked parameters, with a weight decay for each member."""

from collections.abc import Sequence

import torch
from torch import Tensor

from instil.engine.population import Population
from instil.engine.torch_internals import adam_step


class Adam:
    def __init__(
        self, population: Population, places: Sequence[int], learning_rate: float, decays: Tensor
    ) -> None:
        self._population = population
        self._places = places
        self._learning_rate = learning_rate
        self._decays = decays
        self._count = torch.zeros((), device=decays.device)
        self._moments = [[torch.zeros_like(population.tensors[p]) for p in places] for _ in "mv"]
        self._follow_population()

    def _follow_population(self) -> None:
        self.parameters = [self._population.tensors[place] for place in self._places]
        self._decayed = {
            index: self._decays.view(-1, *[1] * (self.parameters[index].dim() - 1))
            for index, place in enumerate(self._places)
            if place in self._population.decayed and self._decays.any()
        }

    def keep(self, members: Tensor) -> None:
        self._moments = [[moment[members] for moment in moments] for moments in self._moments]
        self._decays = self._decays[members]
        self._follow_population()

    def step(self, gradients: Sequence[Tensor | None]) -> None:
        """A parameter that the loss does not reach, such as a network behind a shut gate, rests."""
        reached = {i: each.contiguous() for i, each in enumerate(gradients) if each is not None}
        for index in self._decayed.keys() & reached.keys():
            reached[index] = reached[index].addcmul(self.parameters[index], self._decayed[index])
        self._count += 1
        parameters, *moments = (
            [each[i] for i in reached] for each in (self.parameters, *self._moments)
        )
        if reached:
            adam_step(parameters, [*reached.values()], moments, self._count, self._learning_rate)


def descend(losses: Tensor, optimisers: Sequence[Adam]) -> None:
    """One step on each member's loss. No member's gradient depends on another's."""
    parameters = [parameter for each in optimisers for parameter in each.parameters]
    gradients = iter(torch.autograd.grad(losses.sum(), parameters, allow_unused=True))
    with torch.no_grad():
        for optimiser in optimisers:
            optimiser.step([next(gradients) for _ in optimiser.parameters])
