"""A private copy of the network that knowledge is injected into."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy

import torch
from torch import Tensor, nn

from instil.data.target import Target
from instil.errors import InstilError
from instil.nn.activations import LastActivation
from instil.nn.stackable import Stackable
from instil.nn.widening import Widening


class NetworkAdapter(Stackable):
    def __init__(
        self, network: nn.Module, target: Target, at: str | None = None, extra_inputs: int = 0
    ) -> None:
        super().__init__()
        if not isinstance(network, nn.Module):
            raise InstilError(
                f"inject(network, knowledge) needs a torch.nn.Module first, not "
                f"{type(network).__name__}."
            )
        self.target = target
        self.network = deepcopy(network)
        self.widening = Widening(self.network, at, extra_inputs) if extra_inputs else None
        self.training = network.training

    @property
    def is_stackable(self) -> bool:
        return isinstance(self.network, Stackable)

    def forward(self, x: Tensor, extra: Tensor | None = None) -> Tensor:
        """The network's logits or number, as `[..., outputs, rows]`."""
        with self._feeding(extra):
            if self.is_stackable:
                return self.network(x).mT
            return raw_outputs(lambda: self.network(x), self.target)

    def output(self, x: Tensor, extra: Tensor | None, change: Callable[[Tensor], Tensor]) -> Tensor:
        """Run the network, with `change` applied to its logits or number before any activation."""
        with self._feeding(extra), LastActivation() as activation:
            output = self.network(x)
        _by_output(output, self.target)
        if self.target.is_numeric:
            return change(output)
        return activation.with_logits(output, change(activation.logits(output)))

    def _feeding(self, extra: Tensor | None) -> AbstractContextManager[None]:
        return (
            self.widening.feeding(extra) if self.widening and extra is not None else nullcontext()
        )


def raw_outputs(run: Callable[[], Tensor], target: Target) -> Tensor:
    """Run a network, and undo any softmax or sigmoid that ends a classifier: `[outputs, rows]`."""
    with LastActivation() as activation:
        output = run()
    _by_output(output, target)
    return _by_output(output if target.is_numeric else activation.logits(output), target)


def _by_output(output: Tensor, target: Target) -> Tensor:
    """Check an output and transpose it to `[outputs, rows]`. A single logit is that of class 1."""
    if not isinstance(output, Tensor):
        raise InstilError(f"The network must return one tensor, not a {type(output).__name__}.")
    output = output.unsqueeze(-1) if output.dim() == 1 else output
    if output.shape[1:] == (1,) and target.outputs == 2:
        output = torch.cat([torch.zeros_like(output), output], dim=-1)
    if output.shape[1:] != (target.outputs,):
        wanted = "is one number" if target.is_numeric else f"are {target.outputs} classes"
        raise InstilError(
            f"The network's output has the shape {tuple(output.shape)}, and there {wanted} to "
            f"predict. Its last layer, and any forward around it, must give {target.outputs}."
        )
    return output.mT
