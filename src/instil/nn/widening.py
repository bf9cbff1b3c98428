"""Gives one layer of any network extra inputs, whose weights start at zero.

The network's own code runs untouched: a hook on the layer adds the extra inputs' contribution.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from instil.errors import InstilError, suggest
from instil.nn.affine import affine
from instil.nn.mlp import Dense
from instil.nn.stackable import Stackable

_CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
_WIDENABLE = (Dense, nn.Linear, nn.RNNBase, *_CONVOLUTIONS)


@dataclass
class _Delivery:
    weight: Any
    extra: Tensor
    received: bool = False


_DELIVERY: ContextVar[_Delivery | None] = ContextVar("delivery", default=None)


class Widening(Stackable):
    def __init__(self, network: nn.Module, at: str | None, extra_inputs: int) -> None:
        """Add the inputs to a layer. This changes `network`, so pass a copy."""
        super().__init__()
        self.layer_name, layer = _find_layer(network, at)
        self.weight: nn.Parameter | None = None
        if isinstance(layer, nn.RNNBase):
            _widen_recurrent(layer, extra_inputs)
            layer.register_forward_pre_hook(_join_sequence)
        else:
            outputs = layer.out_channels if isinstance(layer, _CONVOLUTIONS) else layer.out_features
            self.weight = nn.Parameter(layer.weight.new_zeros(outputs, extra_inputs))
            layer.register_forward_hook(_add_share)

    @contextmanager
    def feeding(self, extra: Tensor) -> Iterator[None]:
        """Run the network inside this, with `extra` as `[..., rows, extra_inputs]`."""
        delivery = _Delivery(self.weight, extra)
        token = _DELIVERY.set(delivery)
        try:
            yield
        finally:
            _DELIVERY.reset(token)
        if not delivery.received:
            raise InstilError(
                f"The network never calls its layer {self.layer_name!r}, so the rules cannot "
                "enter there. Name another with at=."
            )


def _find_layer(network: nn.Module, at: str | None) -> tuple[str, Any]:
    """The named layer or, if it has no weights to widen, the next one that has."""
    layers = list(network.named_modules())
    names = [name for name, _ in layers]
    if at is not None and at not in names:
        raise InstilError(f"The network has no layer {at!r}. {suggest(str(at), names[1:])}")
    for name, layer in layers[names.index(at or "") :]:
        if isinstance(layer, _WIDENABLE):
            return name, layer
    where = f" at or after {at!r}" if at else ""
    raise InstilError(
        f"The network has no linear, convolutional or recurrent layer{where}, and the rules "
        "need one to enter by. Name an earlier layer with at=, or add one."
    )


def _receive() -> _Delivery | None:
    if delivery := _DELIVERY.get():
        delivery.received = True
    return delivery


def _add_share(layer: nn.Module, _inputs: Any, output: Tensor) -> Tensor:
    if (delivery := _receive()) is None:
        return output
    if isinstance(layer, Dense):
        return affine(delivery.weight, output, delivery.extra.mT)
    share = delivery.extra @ delivery.weight.mT
    spare = [1] * (output.dim() - share.dim())
    if isinstance(layer, _CONVOLUTIONS):
        share = share.reshape(*share.shape, *spare)
    elif spare:
        share = share.reshape(share.shape[0], *spare, -1)
    if share.shape[0] != output.shape[0]:
        raise InstilError(
            f"The rules have {len(share)} rows, but the layer they enter gives the shape "
            f"{tuple(output.shape)}. Pass the facts of the same rows as x, and name a layer "
            "that has rows on its first axis."
        )
    return output + share


def _widen_recurrent(layer: nn.RNNBase, extra_inputs: int) -> None:
    layer.input_size += extra_inputs
    for name in ["weight_ih_l0", *["weight_ih_l0_reverse"] * layer.bidirectional]:
        weight = getattr(layer, name)
        widened = nn.functional.pad(weight.detach(), (0, extra_inputs))
        setattr(layer, name, nn.Parameter(widened))


def _join_sequence(layer: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    steps, delivery = inputs[0], _receive()
    if delivery is None or not isinstance(steps, Tensor):
        raise InstilError(
            "Rules enter a recurrent layer only with facts, and with a padded tensor rather than "
            "a packed sequence. Call the module that inject returned, or name a later layer with "
            "at=."
        )
    repeated = delivery.extra.unsqueeze(int(layer.batch_first)).expand(*steps.shape[:2], -1)
    return torch.cat([steps, repeated], dim=-1), *inputs[1:]
