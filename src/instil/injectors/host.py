"""A private copy of the network that knowledge is injected into."""

from contextlib import nullcontext
from copy import deepcopy

import torch
from torch import Tensor, nn

from instil.errors import InstilError
from instil.fuzzy.stackable import Stackable
from instil.injectors.activations import LastActivation
from instil.injectors.widening import Widening


class Host(Stackable):
    def __init__(
        self, network: nn.Module, classes: int, at: str | None = None, extra_inputs: int = 0
    ) -> None:
        super().__init__()
        if not isinstance(network, nn.Module):
            raise InstilError(
                f"inject(network, knowledge) needs a torch.nn.Module first, not "
                f"{type(network).__name__}."
            )
        self.classes = classes
        self.network = deepcopy(network)
        self.widening = Widening(self.network, at, extra_inputs) if extra_inputs else None
        self.training = network.training

    @property
    def is_stackable(self) -> bool:
        return isinstance(self.network, Stackable)

    def forward(self, x: Tensor, *extra: Tensor) -> tuple[Tensor, Tensor]:
        """The network's own output, and its logits as `[..., classes, rows]`."""
        with self.widening.feeding(*extra) if self.widening else nullcontext():
            if self.is_stackable:
                output = self.network(x)
                return output, output.mT
            with LastActivation() as activation:
                output = self.network(x)
        return output, per_class(activation.logits(output), self.classes)


def per_class(logits: Tensor, classes: int) -> Tensor:
    """A network's logits as `[classes, rows]`. One logit is the second of two classes."""
    if not isinstance(logits, Tensor):
        raise InstilError(f"The network must return one tensor, not a {type(logits).__name__}.")
    logits = logits.unsqueeze(-1) if logits.dim() == 1 else logits
    if logits.shape[1:] == (1,) and classes == 2:
        logits = torch.cat([torch.zeros_like(logits), logits], dim=-1)
    if logits.shape[1:] != (classes,):
        raise InstilError(
            f"The network's output has the shape {tuple(logits.shape)}, and there are {classes} "
            "classes. Give its last layer one output for each class."
        )
    return logits.mT
