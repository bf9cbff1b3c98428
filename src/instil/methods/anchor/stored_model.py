"""A user's fitted estimator as plain arrays, which predict without it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from instil.methods.anchor.columns import Columns
from instil.methods.anchor.model import flatten, restore
from instil.methods.anchor.numerics import Array, blocks, sigmoid, softmax
from instil.methods.anchor.own_trees import OwnTrees

LARGEST = 1e38
"""Trees work in float32."""


class Link(IntEnum):
    """The function from scores to predictions. Model files store these numbers."""

    IDENTITY = 0
    EXP = 1
    SOFTMAX = 2
    SIGMOID = 3
    HIGHEST = 4


@dataclass(frozen=True, eq=False)
class Scorer:
    """One fitted estimator."""

    trees: OwnTrees
    weights: np.ndarray
    """`[inputs, scores]` for a linear model, and else empty."""
    intercepts: np.ndarray
    link: np.ndarray

    def predict(self, inputs: Array, counts: np.ndarray, xp: Any = np) -> Array:
        if self.weights.size:
            scores = inputs @ xp.asarray(self.weights)
        else:
            scores = self.trees.predict(inputs, counts, xp)
        scores = scores + xp.asarray(self.intercepts)
        match Link(int(self.link)):
            case Link.EXP:
                return xp.exp(scores)
            case Link.SOFTMAX:
                return softmax(scores, xp)
            case Link.SIGMOID:
                return sigmoid(scores, xp)
            case Link.HIGHEST:
                return _first_highest(scores, xp)
        return scores


@dataclass(frozen=True, eq=False)
class Reading:
    """How a row's values become the estimators' inputs."""

    sources: np.ndarray
    """The column of each input. It is empty if they read Anchor's encoded inputs."""
    counts: np.ndarray
    """The number of categories of each input, or 0 for numbers."""

    def inputs(self, values: Array, columns: Columns, xp: Any = np) -> Array:
        if not len(self.sources):
            return columns.inputs(values, xp)
        cells = xp.clip(values[:, xp.asarray(self.sources)], -LARGEST, LARGEST)
        # A new category counts as a missing one.
        return xp.where(xp.asarray(self.counts > 0) & (cells < 0), np.nan, cells)


@dataclass(frozen=True, eq=False)
class Stored:
    """An estimator and its place in the model."""

    scorer: Scorer
    is_unread: np.ndarray
    """The inputs that it gets as 0."""
    places: np.ndarray
    """`[its outputs, the model's]`: 1 where they are the same."""


@dataclass(frozen=True, eq=False)
class StoredModel:
    """The array form of an `OwnModel`, which gives the same predictions."""

    columns: Columns
    reading: Reading
    estimators: list[Stored]

    def predict(self, values: Array, xp: Any = np) -> Array:
        return self.answers(self.reading.inputs(values, self.columns, xp), xp)

    def answers(self, inputs: Array, xp: Any = np) -> Array:
        if xp is not np:
            return self._answers(inputs, xp)
        trees = self.estimators[0].scorer.trees
        some = blocks(len(inputs), trees.roots.size * trees.values.shape[1])
        return np.concatenate([self._answers(inputs[at], np) for at in some])

    def _answers(self, inputs: Array, xp: Any) -> Array:
        own, counts = xp.asarray, self.reading.counts
        return sum(
            each.scorer.predict(xp.where(own(each.is_unread), 0.0, inputs), counts, xp)
            @ own(each.places)
            for each in self.estimators
        )

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = flatten(self.reading, ".own")
        for at, each in enumerate(self.estimators):
            arrays |= flatten(each, f".own.{at}")
        return arrays

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], columns: Columns
    ) -> "StoredModel | None":
        count = sum(name.startswith("own.") and name.endswith(".places") for name in arrays)
        estimators = [restore(Stored, f".own.{at}", arrays) for at in range(count)]
        return cls(columns, restore(Reading, ".own", arrays), estimators) if count else None


def _first_highest(scores: Array, xp: Any) -> Array:
    """Return the highest-scoring class one-hot, for a model that has no probabilities."""
    if scores.shape[1] == 1:
        scores = xp.concatenate([0 * scores, scores], axis=1)
    highest = xp.asarray(scores >= xp.amax(scores, 1)[:, None], dtype=xp.float64)
    earlier = highest @ xp.asarray(1 - np.tri(scores.shape[1]))
    return xp.where(earlier > 0, 0.0, highest)
