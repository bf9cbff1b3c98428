"""The base of modules that can run a population: many copies, each with its own weights."""

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn


class Stackable(nn.Module):
    """A module that works unchanged when its saved state and inputs gain a leading axis.

    Shapes in this package write that optional axis of members as `...`.
    """

    @property
    def is_stackable(self) -> bool:
        return True

    def share(self, name: str, values: ArrayLike | Tensor, dtype: torch.dtype) -> None:
        """Register a buffer that all members of a population share, and that is not saved."""
        self.register_buffer(name, torch.as_tensor(values, dtype=dtype), persistent=False)
