"""Fibring (d'Avila Garcez and Gabbay, 2004): a neuron that is a whole network."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from instil.errors import InstilError, look_up


class Fibred(nn.Module):
    """A fibred network, in which one network's output changes the weights of another.

    Both networks read the same input. For each row, `potential` gives one number I, and `inner`
    then runs with the weights φ(I, W) in place of its stored weights W, which are not modified.
    Either network may be fibred itself, so linear layers can make any polynomial. The
    construction is that of d'Avila Garcez and Gabbay (2004).

    Parameters
    ----------
    potential : torch.nn.Module
        The network that gives I. Its output has the shape (n_samples,) or (n_samples, 1).
    inner : torch.nn.Module
        The network whose weights are changed. It sees one row at a time, so it cannot hold batch
        normalisation.
    fibring : callable, default=torch.mul
        The function φ. It takes a scalar tensor I and a parameter W, and returns the tensor to use
        in place of W. The default gives I·W.
    weights : iterable of str or None, default=None
        The parameters of `inner` to change, as ``inner.named_parameters()`` names them. None means
        all but the biases.

    Attributes
    ----------
    potential, inner : torch.nn.Module
        The two networks. They are not copied, so training this module trains them.
    weights : list of str
        The names of the parameters of `inner` that are changed.

    Examples
    --------
    Fibring the identity function with itself squares the input:

    >>> import torch
    >>> from torch import nn
    >>> from instil import Fibred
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
        """Run the inner network on each row, with the weights that the row's potential gives it.

        Parameters
        ----------
        x : Tensor of shape (n_samples, ...)
            The input to both networks.

        Returns
        -------
        Tensor of shape (n_samples, ...)
            The output of the inner network.

        Raises
        ------
        InstilError
            If `potential` does not give exactly one number for each row.
        """
        potentials = self.potential(x)
        if potentials.shape not in ((len(x),), (len(x), 1)):
            raise InstilError(
                f"The network `potential` must give one number for each of the {len(x)} rows, but "
                f"it gives the shape {tuple(potentials.shape)}. End it in one output, and pass "
                "rows first."
            )
        return vmap(self._row, randomness="different")(potentials.flatten(), x)

    def _row(self, potential: Tensor, row: Tensor) -> Tensor:
        stored = dict(self.inner.named_parameters(remove_duplicate=False))
        fibred = {name: self.fibring(potential, stored[name]) for name in self.weights}
        return functional_call(self.inner, fibred, row.unsqueeze(0)).squeeze(0)
