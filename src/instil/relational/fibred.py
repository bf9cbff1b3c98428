"""Fibring (d'Avila Garcez and Gabbay, 2004): a neuron that is a whole network."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from instil.errors import InstilError, look_up


class Fibred(nn.Module):
    """Runs `inner` on each row with the weights φ(I, W), where I is `potential`'s output there.

    Both networks read the same input, `[rows, ...]`, and either may be fibred itself. The stored
    weights W never change. `fibring` is φ, by default I·W. `weights` names the parameters of
    `inner` that it changes, by default all but the biases.

    >>> unit = nn.Linear(1, 1, bias=False)
    >>> _ = nn.init.ones_(unit.weight)
    >>> Fibred(unit, unit)(torch.tensor([[3.0], [-5.0]])).flatten().tolist()
    [9.0, 25.0]
    """

    def __init__(
        self,
        potential: nn.Module,
        inner: nn.Module,
        *,
        fibring: Callable[[Tensor, Tensor], Tensor] = torch.mul,
        weights: Iterable[str] | None = None,
    ) -> None:
        super().__init__()
        self.potential, self.inner, self.fibring = potential, inner, fibring
        named = dict(inner.named_parameters())
        if weights is None:
            weights = [name for name in named if "bias" not in name.rpartition(".")[2]]
        self.weights = [weights] if isinstance(weights, str) else list(weights)
        for name in self.weights:
            look_up("weight", name, named)
        if not self.weights:
            raise InstilError("The inner network has no weight to fibre. Give it a layer.")

    def forward(self, x: Tensor) -> Tensor:
        potentials = self.potential(x)
        if potentials.shape not in ((len(x),), (len(x), 1)):
            raise InstilError(
                f"A neuron has one potential for each of the {len(x)} rows, and this network gives "
                f"the shape {tuple(potentials.shape)}. End it in one output, and pass rows first."
            )
        return vmap(self._row, randomness="different")(potentials.flatten(), x)

    def _row(self, potential: Tensor, row: Tensor) -> Tensor:
        stored = dict(self.inner.named_parameters(remove_duplicate=False))
        fibred = {name: self.fibring(potential, stored[name]) for name in self.weights}
        return functional_call(self.inner, fibred, row.unsqueeze(0)).squeeze(0)
