"""Every use of a private part of torch. Each is tested against the public way to do the same."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry


def slots(module: nn.Module) -> Iterator[tuple[dict, str]]:
    """Where each tensor of `state_dict` is kept, so that another can be put in its place."""
    for part in module.modules():
        yield from ((part._parameters, k) for k, v in part._parameters.items() if v is not None)
        for key, buffer in part._buffers.items():
            if buffer is not None and key not in part._non_persistent_buffers_set:
                yield part._buffers, key


def adam_step(
    parameters: list[Tensor],
    gradients: list[Tensor],
    moments: Sequence[list[Tensor]],
    count: Tensor,
    learning_rate: float,
) -> None:
    """The kernel behind `torch.optim.Adam(fused=True)`, whose Python costs as much as a step."""
    torch._fused_adam_(
        parameters, gradients, moments[0], moments[1], [], [count] * len(parameters),
        lr=learning_rate, beta1=0.9, beta2=0.999, eps=1e-8,
        weight_decay=0.0, amsgrad=False, maximize=False,
    )  # fmt: skip


def flops_of(work: Callable[[], object]) -> int:
    """As `FlopCounterMode` counts, without the 1.5 s that it takes to import the compiler."""
    # Fused kernels for recurrence and attention would hide their products.
    unfused = torch.backends.mkldnn.flags(False, None, None, None)
    with torch.enable_grad(), unfused, sdpa_kernel(SDPBackend.MATH), _Products() as products:
        work()
    return products.flops


class _Products(TorchDispatchMode):
    flops = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if formula := flop_registry.get(func.overloadpacket):
            self.flops += formula(*args, **(kwargs or {}), out_val=result)
        return result
