"""Grows a forest and boosted trees, each with held-out predictions for its training rows."""

from typing import Any, NamedTuple

import numpy as np

from instil.methods.anchor.directions import Signs
from instil.methods.anchor.isotonic import monotone_leaves
from instil.methods.anchor.likelihoods import Likelihood
from instil.methods.anchor.numerics import sigmoid
from instil.methods.anchor.trees import Trees

FOLDS = 4
MOST_ROWS = 20_000
"""A tree chooses its splits on at most this many rows. All rows of its folds fill its leaves."""
INPUT_SHARE = 0.75
"""The share of the inputs that a node chooses from, up to `MOST_INPUTS`."""
MOST_INPUTS = 32
FOREST_TREES, FOREST_DEPTH, FOREST_LEAVES = 64, 20, 2500
DIRECTED_LEAVES = 450
"""The limit with stated directions, since making a tree monotone is quadratic in its leaves."""
FOREST_LEAF = 2
"""A leaf of one row would hold that row's label."""
BOOSTED_DEPTH, BOOSTED_LEAF, MOST_ROUNDS, PATIENCE = 4, 5, 80, 4
GAIN, OCCAM_PENALTY = 0.1, 4.0
"""The held-out log-likelihood that a round must add, and the gain that earns half weight."""
LEARNING_RATE, LEAF_PRECISION = 0.25, 2.0
"""A boosted leaf is a Newton step under a Gaussian prior of this precision, times the rate."""


class Grown(NamedTuple):
    trees: Trees
    held_out: np.ndarray


class Grower:
    def __init__(
        self, inputs: np.ndarray, groups: np.ndarray, signs: Signs, random: np.random.Generator
    ) -> None:
        self.signs, self.is_directed = signs, not signs.is_free.all()
        self.inputs = np.ascontiguousarray(inputs, dtype=np.float32)
        self.groups, self.random = groups, random
        self.state = np.random.RandomState(random.integers(2**31))
        self.can_grow = inputs.shape[1] > 0 and groups.max() > 0

    def forest(self, targets: np.ndarray, weights: np.ndarray) -> tuple[Grown, np.ndarray]:
        """Grow extremely randomised trees on centred targets.

        Also return the inputs' importances.
        """
        from sklearn.tree import ExtraTreeRegressor

        trees, held_out, importance = [], 0 * targets, np.zeros(self.inputs.shape[1])
        most = DIRECTED_LEAVES if self.is_directed else FOREST_LEAVES
        leaf = max(FOREST_LEAF, 1 + min(len(targets), MOST_ROWS) // most)
        model = ExtraTreeRegressor(max_depth=FOREST_DEPTH, min_samples_leaf=leaf)
        gradient, curvature = targets * weights[:, None], weights[:, None] + 0 * targets
        for _ in range(FOREST_TREES // FOLDS if self.can_grow else 0):
            for out in self.folds():
                values, leaves = self._grow(model, gradient, curvature, ~out, 1e-12)
                trees.append((model.tree_, values / FOREST_TREES))
                held_out[out] += values[leaves[out]] * FOLDS / FOREST_TREES
                importance += model.feature_importances_
        return Grown(Trees.of(trees, targets.shape[1]), held_out), importance

    def boost(self, start: np.ndarray, likelihood: Likelihood) -> Grown:
        """Boost from `start` on each fold. The folds stop early together, and are averaged."""
        from sklearn.tree import DecisionTreeRegressor

        model = DecisionTreeRegressor(max_depth=BOOSTED_DEPTH, min_samples_leaf=BOOSTED_LEAF)
        if self.is_directed and start.shape[1] == 1:
            model.monotonic_cst = self.signs.signs[0]
        chains = [(out, start.copy()) for out in self.folds()] if self.can_grow else []
        trees, held_out = [], start.copy()
        best_value, best_round, best = likelihood.value(start), 0, start
        for rounds in range(1, MOST_ROUNDS + 1):
            for out, scores in chains:
                derivatives = likelihood.derivatives(scores)
                values, leaves = self._grow(model, *derivatives, ~out, LEAF_PRECISION)
                trees.append((model.tree_, values * LEARNING_RATE / FOLDS))
                scores += LEARNING_RATE * values[leaves]
                held_out[out] = scores[out]
            if (value := likelihood.value(held_out)) > best_value + GAIN:
                best_value, best_round, best = value, rounds, held_out.copy()
            elif rounds >= PATIENCE + 1.25 * best_round:
                break
        # The best of many rounds looks good by luck too, so a small gain earns little weight.
        weight = sigmoid(best_value - likelihood.value(start) - OCCAM_PENALTY)
        trees = [(tree, weight * values) for tree, values in trees[: FOLDS * best_round]]
        return Grown(Trees.of(trees, start.shape[1]), weight * (best - start))

    def folds(self) -> list[np.ndarray]:
        folds = self.random.permutation(self.groups.max() + 1)[self.groups] % FOLDS
        return [folds == fold for fold in range(FOLDS)]

    def _grow(
        self,
        model: Any,
        gradient: np.ndarray,
        curvature: np.ndarray,
        inside: np.ndarray,
        precision: float,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit one tree on the rows `inside`.

        Return its nodes' Newton steps and every row's leaf.
        """
        rows = np.flatnonzero(inside)
        if len(rows) > MOST_ROWS:
            rows = self.random.choice(rows, MOST_ROWS, replace=False)
        weights = curvature[rows].mean(1) + 1e-9
        model.max_features = min(MOST_INPUTS, int(np.ceil(INPUT_SHARE * self.inputs.shape[1])))
        model.random_state = self.state
        model.fit(self.inputs[rows], gradient[rows] / weights[:, None], weights, check_input=False)
        leaves = model.apply(self.inputs, check_input=False)
        sums, totals = (
            np.column_stack([np.bincount(leaves, c * inside, model.tree_.node_count) for c in x.T])
            for x in (gradient, curvature)
        )
        values = sums / (totals + precision)
        if self.is_directed:
            values = monotone_leaves(model.tree_, values, totals + precision, self.signs)
        return values, leaves
