"""How networks are shaped and trained."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import torch

from instil.errors import InstilError, look_up

SETTINGS = ("network", "hidden", "epochs", "batch_size", "learning_rate", "device")


@dataclass(frozen=True)
class Recipe:
    hidden: tuple[int, ...]
    learning_rate: float
    batch_size: int
    epochs: int | None = None
    """With this, every network trains that long, with no weight decay. Without, both the length
    and the decay are chosen on rows held out from its training rows."""
    device: str = "cpu"
    network: Any = None
    """In place of `hidden`: a module to copy, or a function `(inputs, outputs)` that makes one."""

    rows: int = 0
    """Of the whole training set, before any are dropped."""
    explicit: tuple[str, ...] = ()
    """The settings that the user chose."""

    @classmethod
    def suited_to(cls, rows: int) -> "Recipe":
        batch_size = 32 if rows < 1000 else 64 if rows < 8000 else 256
        return cls(hidden=(32, 16), learning_rate=0.005, batch_size=batch_size, rows=rows)

    def with_defaults(self, defaults: Mapping[str, Any]) -> "Recipe":
        """With a preset's or a method's own settings, wherever the user chose none."""
        return replace(self, **{k: v for k, v in defaults.items() if k not in self.explicit})

    def changed(self, changes: Mapping[str, Any]) -> "Recipe":
        """With a user's settings, checked."""
        for name in changes:
            look_up("option", name, dict.fromkeys(SETTINGS))
        recipe = replace(self, **changes, explicit=tuple(changes))
        recipe = replace(recipe, hidden=tuple(np.atleast_1d(recipe.hidden).tolist()))
        counts = (*recipe.hidden, recipe.batch_size, 1 if recipe.epochs is None else recipe.epochs)
        if not all(isinstance(count, Integral) and int(count) > 0 for count in counts):
            raise InstilError(
                "batch_size and epochs take whole numbers from 1 up, as does hidden=(32, 16)."
            )
        if not (isinstance(recipe.learning_rate, Real) and recipe.learning_rate > 0):
            raise InstilError(f"learning_rate must be above 0, not {recipe.learning_rate!r}.")
        if not (recipe.network is None or callable(recipe.network)):
            raise InstilError("network= takes a torch.nn.Module, or a function that makes one.")
        check_device(recipe.device)
        return recipe

    def steps(self, rows: int, epochs: int) -> int:
        return epochs * math.ceil(rows / self.batch_size)


def check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError, TypeError):
        raise InstilError(f"torch cannot use the device {device!r}. Use 'cpu'.") from None
