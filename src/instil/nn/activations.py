"""Finds the logits of a network that may end in a softmax or a sigmoid."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode

_SQUASHING = {"softmax", "log_softmax", "sigmoid", "special_expit"}
_RESHAPING = {"squeeze", "unsqueeze", "view", "reshape", "flatten", "contiguous"}


class LastActivation(TorchFunctionMode):
    """While active, remembers the last softmax or sigmoid, and what went into it."""

    def __init__(self) -> None:
        super().__init__()
        self._logits: Any = None
        self._result: Any = None
        self._steps: list[Callable[[Tensor], Tensor]] = []

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        def step(tensor: Tensor) -> Tensor:
            return function(tensor, *args[1:], **(kwargs or {}))

        result = function(*args, **(kwargs or {}))
        name = getattr(function, "__name__", "")
        if name in _SQUASHING and args:
            self._logits, self._result, self._steps = args[0], result, [step]
        elif args and args[0] is self._result and _keeps_every_value(name, args[0], result):
            self._result, self._steps = result, [*self._steps, step]
        return result

    def logits(self, output: Tensor) -> Tensor:
        return self._logits.reshape(output.shape) if output is self._result else output

    def with_logits(self, output: Tensor, logits: Tensor) -> Tensor:
        """The output that the network would have given for other logits."""
        if output is self._result:
            logits = logits.reshape(self._logits.shape)
            for step in self._steps:
                logits = step(logits)
        return logits


def _keeps_every_value(name: str, before: Tensor, after: Any) -> bool:
    return name in _RESHAPING or (name == "__getitem__" and after.numel() == before.numel())
