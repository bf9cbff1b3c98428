"""Learn to see which lines of a noisy picture are drawn, from whether its corners are joined."""

from itertools import product

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import nn

import instil

SIDE, PIXELS = 3, 12
EDGES = [
    (SIDE * row + column, SIDE * (row + down) + column + 1 - down)
    for row, column, down in product(range(SIDE), range(SIDE), (0, 1))
    if max(row + down, column + 1 - down) < SIDE
]

torch.manual_seed(0)
stroke = torch.randn(PIXELS)


def pictures(count: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """A patch of pixels for each line, which lines are drawn, and whether the corners meet."""
    drawn = torch.rand(count, len(EDGES)) < 0.6
    graphs = (
        coo_array((each, np.transpose(EDGES)), (SIDE**2,) * 2).toarray() for each in drawn.numpy()
    )
    parts = np.array([connected_components(graph, directed=False)[1] for graph in graphs])
    patches = drawn[..., None] * stroke + 0.6 * torch.randn(count, len(EDGES), PIXELS)
    return patches, drawn, torch.tensor(parts[:, 0] == parts[:, -1]).float()


paths = instil.Program.parse("reach(0).  reach(Y) :- reach(X), (line(X, Y) ; line(Y, X)).").compile(
    inputs=[f"line({a}, {b})" for a, b in EDGES], outputs=f"reach({SIDE**2 - 1})"
)
network = nn.Sequential(nn.Linear(PIXELS, 1), nn.Sigmoid(), nn.Flatten())

patches, _, joined = pictures(400)
optimiser = torch.optim.Adam(network.parameters(), lr=0.05)
for _ in range(150):
    optimiser.zero_grad()
    nn.functional.binary_cross_entropy(paths(network(patches))[:, 0], joined).backward()
    optimiser.step()

patches, drawn, joined = pictures(1000)
line_accuracy = ((network(patches) > 0.5) == drawn).float().mean()
path_accuracy = ((paths(network(patches))[:, 0] > 0.5) == joined).float().mean()
print(f"Lines, whose labels it never saw: {line_accuracy:.1%}. Joined or not: {path_accuracy:.1%}.")
