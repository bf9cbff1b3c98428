"""How networks are shaped and trained."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from instil.errors import InstilError, look_up

if TYPE_CHECKING:
    from torch import nn

type Network = nn.Module | Callable[[int, int], nn.Module]

SETTINGS = ("network", "hidden", "epochs", "batch_size", "learning_rate", "device")


@dataclass(frozen=True)
class Settings:
    """How networks are shaped and trained. A method that trains none ignores this.

    Estimators and studies make it from their options, and hand it to `Method.fit`.

    Parameters
    ----------
    hidden : tuple of int, default (32, 16)
        The sizes of the hidden layers of Instil's own network.
    learning_rate : float, default 0.001
        Adam's step size.
    batch_size : int, default 32
        The rows in each step.
    epochs : int, optional
        With this, every network trains that long, with no weight decay. Without it, the length
        and the decay are chosen on rows held out from the training rows.
    device : str, default "cpu"
        Where torch trains.
    network : torch.nn.Module or callable, optional
        In place of `hidden`: a module to copy, or a function `(inputs, outputs)` that makes one.
    rows : int, default 0
        The size of the whole training set, before a study drops any rows.
    explicit : tuple of str, default ()
        The names of the settings that the user chose.
    patience : int, default 72
        Training stops after this many steps with no improvement on held-out rows, or after a
        third of its steps so far if that is more.

    Examples
    --------
    >>> Settings(batch_size=32).steps(rows=100, epochs=10)
    40
    """

    hidden: tuple[int, ...] = (32, 16)
    learning_rate: float = 1e-3
    batch_size: int = 32
    epochs: int | None = None
    device: str = "cpu"
    network: "Network | None" = None
    rows: int = 0
    explicit: tuple[str, ...] = ()
    patience: int = 72

    @classmethod
    def suited_to(cls, rows: int) -> "Settings":
        batch_size = 32 if rows < 1000 else 64 if rows < 8000 else 256
        return cls(learning_rate=0.005, batch_size=batch_size, rows=rows)

    def with_defaults(self, defaults: Mapping[str, Any]) -> "Settings":
        """With a preset's or a method's own settings, wherever the user chose none."""
        return replace(self, **{k: v for k, v in defaults.items() if k not in self.explicit})

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """With a user's settings, checked."""
        for name in changes:
            look_up("option", name, dict.fromkeys(SETTINGS))
        settings = replace(self, **changes, explicit=tuple(changes))
        settings = replace(settings, hidden=tuple(np.atleast_1d(settings.hidden).tolist()))
        counts = (
            *settings.hidden,
            settings.batch_size,
            1 if settings.epochs is None else settings.epochs,
        )
        if not all(isinstance(count, Integral) and int(count) > 0 for count in counts):
            raise InstilError(
                "batch_size and epochs take whole numbers from 1 up, as does hidden=(32, 16)."
            )
        if not (isinstance(settings.learning_rate, Real) and settings.learning_rate > 0):
            raise InstilError(f"learning_rate must be above 0, not {settings.learning_rate!r}.")
        if not (settings.network is None or callable(settings.network)):
            raise InstilError("network= takes a torch.nn.Module, or a function that makes one.")
        check_device(settings.device)
        # A grid search gives NumPy's integers, which Tensor.split and JSON refuse.
        epochs = settings.epochs and int(settings.epochs)
        return replace(settings, batch_size=int(settings.batch_size), epochs=epochs)

    def steps(self, rows: int, epochs: int) -> int:
        """Count the steps in some passes over a table.

        Parameters
        ----------
        rows : int
            The table's rows.
        epochs : int
            The number of passes.

        Returns
        -------
        int
            The number of batches.
        """
        return epochs * math.ceil(rows / self.batch_size)


def is_cpu(device: object) -> bool:
    return str(device).partition(":")[0] == "cpu"


def check_device(device: str) -> None:
    if device == "cpu":
        return
    import torch

    try:
        torch.zeros(1, device=device).item()
    except RuntimeError, AssertionError, ImportError, TypeError:
        raise InstilError(f"torch cannot use the device {device!r}. Use 'cpu'.") from None
    try:
        torch.zeros(1, dtype=torch.float64, device=device)
    except RuntimeError, TypeError:
        raise InstilError(
            f"The device {device!r} has no float64, which Instil needs. Use 'cpu' or 'cuda'."
        ) from None
