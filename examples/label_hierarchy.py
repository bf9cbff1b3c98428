"""Predict a hierarchy of labels, so that no answer has a label without its parent."""

from collections.abc import Callable

import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import instil

KINDS = {
    "even": (0, 2, 4, 6, 8),
    "small_even": (0, 2, 4),
    "odd": (1, 3, 5, 7, 9),
    "odd_prime": (3, 5, 7),
}
HIERARCHY = r"""
within(small_even, even).  within(odd_prime, odd).
within(D, small_even) :- D in [0, 2, 4].   within(D, even) :- D in [6, 8].
within(D, odd_prime)  :- D in [3, 5, 7].   within(D, odd)  :- D in [1, 9].

:- label(Child), within(Child, Parent), \+ label(Parent).
:- label(even), label(odd).
"""

torch.manual_seed(0)
images, digits = map(torch.tensor, load_digits(return_X_y=True))
images = images.float() / 16 + 0.4 * torch.randn(images.shape)
members = [*KINDS.values(), *([digit] for digit in range(10))]
labels = torch.stack([torch.isin(digits, torch.tensor(each)) for each in members], 1).float()

layer = instil.ConstraintLayer(
    instil.Program.parse(HIERARCHY), [f"label({name})" for name in (*KINDS, *range(10))]
)


def trained(loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]) -> nn.Module:
    network = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, len(members)))
    optimiser = torch.optim.Adam(network.parameters(), lr=0.005)
    batches = DataLoader(TensorDataset(images[:900], labels[:900]), batch_size=64, shuffle=True)
    for _ in range(20):
        for x, y in batches:
            optimiser.zero_grad()
            loss(network(x), y).mean().backward()
            optimiser.step()
    return network


alone = trained(nn.BCEWithLogitsLoss())(images[900:]) > 0
through = layer.likeliest(trained(layer.loss)(images[900:]))
right, broken = {}, {}
for name, answers in (("alone", alone), ("through the layer", through)):
    right[name] = (answers == labels[900:]).all(1).float().mean()
    broken[name] = layer.semantic_loss(100 * (2.0 * answers - 1)).gt(1).sum()
    print(
        f"The network {name}: {right[name]:.1%} wholly right, {broken[name]} break the hierarchy."
    )
