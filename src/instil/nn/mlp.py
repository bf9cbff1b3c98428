"""The network that Instil trains when the user brings none."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from instil.nn.affine import affine
from instil.nn.stackable import Stackable


class Dense(Stackable):
    """A linear layer over `[..., features, rows]`."""

    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__()
        self.out_features = out_features
        self.weight = nn.Parameter(glorot(out_features, in_features))
        self.bias = nn.Parameter(torch.zeros(out_features, 1))

    def forward(self, x: Tensor) -> Tensor:
        return affine(self.weight, self.bias, x)


class MLP(Stackable):
    """ReLU layers named fc1, fc2, ...: `[..., rows, sizes[0]]` to `[..., rows, sizes[-1]]`."""

    def __init__(self, sizes: Sequence[int]) -> None:
        super().__init__()
        for number, (inputs, outputs) in enumerate(pairwise(sizes), start=1):
            self.add_module(f"fc{number}", Dense(inputs, outputs))

    def forward(self, x: Tensor) -> Tensor:
        *hidden, last = self.children()
        x = x.mT
        for layer in hidden:
            x = layer(x).relu_()
        return last(x).mT


def glorot(outputs: int, inputs: int) -> Tensor:
    bound = math.sqrt(6 / (inputs + outputs))
    return torch.empty(outputs, inputs).uniform_(-bound, bound)
