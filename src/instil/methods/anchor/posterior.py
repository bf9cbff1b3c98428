"""Laplace's approximation to the covariance of a linear model's weights.

A row's scores are `shared @ a + features @ W.T`. A shared feature has a value for each output and
one weight for all of them, so that a rule also serves a class that training never saw. The
curvature is taken as diagonal in the outputs, which makes the cost linear in the classes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from instil.methods.anchor.numerics import blocks

LARGEST_GROUP = 1000
"""A larger group is left out in parts, since the cost is cubic in its size."""


class Design(NamedTuple):
    shared: np.ndarray
    """`[rows, outputs, shared features]`."""
    features: np.ndarray
    """float32 `[rows, features]`: the largest array of a fit."""

    def split(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Split a weight vector into `a`, and `W` as `[outputs, features]`."""
        _, outputs, count = self.shared.shape
        return weights[:count], weights[count:].reshape(outputs, -1)

    def scores(self, weights: np.ndarray) -> np.ndarray:
        a, W = self.split(weights)
        return np.tensordot(self.shared, a, 1) + self.features @ W.T.astype(np.float32)

    def slope(self, gradient: np.ndarray) -> np.ndarray:
        """Convert a gradient in the scores to one in the weights."""
        of_features = gradient.T.astype(np.float32) @ self.features
        return np.append(np.tensordot(gradient, self.shared, 2), of_features)


class _Block:
    """One output's covariance of `W` given `a`, as `diag(diagonal) + sign * root.T @ root`."""

    def __init__(
        self, design: Design, output: int, curvature: np.ndarray, variances: np.ndarray
    ) -> None:
        from scipy import linalg

        (rows, width), roots = design.features.shape, np.sqrt(curvature)[:, None]
        shared = design.shared[:, output] * roots
        if rows < width:
            # Woodbury's identity keeps a wide table's cost linear in its columns.
            x = design.features * roots
            factor = np.linalg.cholesky((x * variances) @ x.T + np.eye(rows))
            self.root = linalg.solve_triangular(factor, x * variances, lower=True)
            self.diagonal, self.sign, cross = variances, -1, x.T @ shared
        else:
            precision, cross = np.diag(1 / variances), 0.0
            for some in blocks(rows, width):
                x = design.features[some] * roots[some]
                precision, cross = precision + x.T @ x, cross + x.T @ shared[some]
            self.root = linalg.lapack.dtrtri(np.linalg.cholesky(precision), lower=True)[0]
            self.diagonal, self.sign = 0 * variances, 1
        self.coupling = self.times(cross.T).T
        self.schur = shared.T @ shared - cross.T @ self.coupling

    def times(self, vectors: np.ndarray) -> np.ndarray:
        return vectors * self.diagonal + self.sign * (vectors @ self.root.T @ self.root)


class Posterior:
    def __init__(self, design: Design, curvature: np.ndarray, variances: np.ndarray) -> None:
        self.design, self.curvature = design, curvature
        of_a, of_W = design.split(variances)
        self.blocks = [_Block(design, k, curvature[:, k], each) for k, each in enumerate(of_W)]
        self.of_a = np.linalg.inv(np.diag(1 / of_a) + sum(block.schur for block in self.blocks))

    def times(self, vector: np.ndarray) -> np.ndarray:
        a, W = self.design.split(vector)
        pairs = list(zip(self.blocks, W, strict=True))
        a = self.of_a @ (a - sum(w @ block.coupling for block, w in pairs))
        return np.append(a, [block.times(w) - block.coupling @ a for block, w in pairs])

    def variances(self) -> np.ndarray:
        of_W = [
            b.diagonal + b.sign * (b.root**2).sum(0) + (b.coupling @ self.of_a * b.coupling).sum(1)
            for b in self.blocks
        ]
        return np.append(self.of_a.diagonal(), of_W)

    def influence(self, gradient: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Estimate by one Newton step how much each row's own group has moved its scores."""
        found, design = np.zeros_like(gradient), self.design
        for rows in _batches(groups, design.features.shape[1]):
            x, identity = design.features[rows].astype(float), np.eye(rows.shape[1])
            for k, block in enumerate(self.blocks):
                rest = design.shared[rows, k] - x @ block.coupling
                moved = block.times(x.reshape(rows.size, -1)).reshape(x.shape)
                covariance = moved @ x.mT + rest @ self.of_a @ rest.mT
                left = (1 + 1e-9) * identity - self.curvature[rows, k, None] * covariance
                step = covariance @ np.linalg.solve(left, gradient[rows, k, None])
                found[rows, k] = step[..., 0]
        return found


def _batches(groups: np.ndarray, width: int) -> Iterator[np.ndarray]:
    """Yield row indices `[groups, size]` for groups of equal size. `groups` must be sorted."""
    within = np.arange(len(groups)) - np.searchsorted(groups, groups)
    starts = np.flatnonzero(within % LARGEST_GROUP == 0)
    sizes = np.diff(starts, append=len(groups))
    for size in np.unique(sizes):
        rows = starts[sizes == size, None] + np.arange(size)
        yield from (rows[some] for some in blocks(len(rows), int(size * (width + size))))
