"""Finds the logits of a network that may end in a softmax or a sigmoid."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode

_SQUASHING = {"softmax", "sigmoid", "special_expit"}
_RESHAPING = {"squeeze", "unsqueeze", "view", "reshape", "flatten", "contiguous", "__getitem__"}


class LastActivation(TorchFunctionMode):
    """While active, remembers the last softmax or sigmoid, and what went into it."""

    def __init__(self) -> None:
        super().__init__()
        self._before: Any = None
        self._after: Any = None

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        name = getattr(function, "__name__", "")
        if name in _SQUASHING and args:
            self._before, self._after = args[0], result
        elif name in _RESHAPING and args and args[0] is self._after:
            self._before, self._after = function(self._before, *args[1:], **(kwargs or {})), result
        return result

    def logits(self, output: Tensor) -> Tensor:
        return self._before if output is self._after else output
