"""A fitted Anchor: arrays, and a prediction that runs on NumPy or torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, cast

import numpy as np

from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.columns import Columns, Interactions
from instil.methods.anchor.numerics import Array, blocks, softmax
from instil.methods.anchor.risks import Risks
from instil.methods.anchor.rules import Rules
from instil.methods.anchor.trees import Trees

type Own = Callable[[np.ndarray], np.ndarray]
"""A function that gives a user's estimator's predictions, which replace the forest's."""

SMOOTHING = 0.04
"""The share of the base rates that is mixed into the forest's probabilities before their log."""


@dataclass(frozen=True, eq=False)
class Features:
    columns: Columns
    interactions: Interactions
    rules: Rules

    def read(self, knowledge: Knowledge, values: Array, xp: Any = np) -> tuple[Array, Array, Array]:
        """Return the trees' inputs, the rules' verdicts, and the linear model's features."""
        inputs = self.columns.inputs(values, xp)
        verdicts, of_rules = self.rules.read(knowledge, values, xp)
        parts = self.columns.ramps, self.interactions.products, self.interactions.waves
        features = [inputs, *(part(inputs, xp) for part in parts), of_rules]
        return inputs, verdicts, xp.concatenate(features, axis=1)


@dataclass(frozen=True, eq=False)
class Means:
    """The training means of what `Features.read` returns. Contributions are measured from them."""

    verdicts: np.ndarray
    features: np.ndarray


@dataclass(frozen=True, eq=False)
class Model:
    features: Features
    verdict_weights: np.ndarray
    """`[outputs, readings]`."""
    weights: np.ndarray
    """`[features, outputs]`."""
    intercepts: np.ndarray
    forest: Trees
    base: np.ndarray
    """The labels' mean, for each output of the forest."""
    boosted: Trees
    mix: np.ndarray
    """The weight of each member: the linear model (each link of it), forest and boosted trees."""
    bias: np.ndarray
    floors: np.ndarray
    """The least probability of each class, which is 0 when denoising; or the least number."""
    risks: Risks
    means: Means

    def predict(
        self, knowledge: Knowledge, values: Array, xp: Any = np, own: Own | None = None
    ) -> Array:
        """Return probabilities `[rows, classes]` or means `[rows]`, before constraints."""
        return self.answers(self.scores(knowledge, values, xp, own), xp)

    def scores(
        self, knowledge: Knowledge, values: Array, xp: Any = np, own: Own | None = None
    ) -> Array:
        if xp is not np:
            return self._scores(knowledge, values, xp, own)
        width = len(self.weights) + self.features.rules.width(knowledge) + len(self.boosted.roots)
        parts = (self._scores(knowledge, values[at], np, own) for at in blocks(len(values), width))
        return np.concatenate([*parts])

    def _scores(self, knowledge: Knowledge, values: Array, xp: Any, own: Own | None) -> Array:
        array, rules = xp.asarray, self.features.rules
        inputs, verdicts, features = self.features.read(knowledge, values, xp)
        scores = xp.sum(verdicts * array(self.verdict_weights), 2)
        scores = scores + features @ array(self.weights) + array(self.intercepts)
        forest, boosted = self.forest.predict(inputs, xp), self.boosted.predict(inputs, xp)
        if own:
            forest = as_deviations(own(values), self.base, rules.units)
        if knowledge.target.is_numeric:
            members = [*link_means(scores, rules.units, xp), forest, boosted]
        else:
            members = [scores, forest_logits(forest, self.base, xp), boosted]
        total = self.combine(members, xp)
        if len(self.risks.literals):
            cells = rules.formulas.cells(knowledge, values, xp)
            total = total + self.risks.added(rules.formulas.exact(knowledge), cells, xp)
        return total

    def combine(self, members: list[Array], xp: Any = np) -> Array:
        """Return the weighted sum of the members' scores `[rows, outputs]`, plus the bias."""
        weighted = (weight * each for weight, each in zip(self.mix.tolist(), members, strict=True))
        return sum(weighted, xp.asarray(self.bias))

    def answers(self, total: Array, xp: Any = np) -> Array:
        units, floors = xp.asarray(self.features.rules.units), xp.asarray(self.floors)
        if len(units):
            return xp.maximum(units[0] + units[1] * total[:, 0], floors)
        return floors + (1 - xp.sum(floors)) * softmax(total, xp)

    def arrays(self) -> dict[str, np.ndarray]:
        """Return all the model's arrays, under dotted names."""
        return flatten(self, "")

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Model":
        return restore(cls, "", arrays)


def link_means(scores: Array, units: np.ndarray, xp: Any = np) -> list[Array]:
    """Return the predictions of the identity link and the log link, each `[rows, 1]`."""
    *_, mean, span = units.tolist()
    highest = float(np.log(1.5 * span / mean))
    return [mean + scores[:, :1], mean * xp.exp(xp.clip(scores[:, 1:], None, highest))]


def as_deviations(answers: np.ndarray, base: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Convert probabilities or numbers to deviations from `base`, as the forest predicts."""
    scaled = (answers - units[0]) / units[1] if len(units) else answers[:, -len(base) :]
    return scaled - base


def forest_logits(deviations: Array, base: np.ndarray, xp: Any = np) -> Array:
    """Convert the forest's deviations from the base rates to logits."""
    p = xp.asarray(base) + (1 - SMOOTHING) * deviations
    return xp.log(p / (1 - p) if len(base) == 1 else p)


def flatten(part: Any, name: str) -> dict[str, np.ndarray]:
    if not is_dataclass(part):
        return {name[1:]: part}
    inner = (flatten(getattr(part, each.name), f"{name}.{each.name}") for each in fields(part))
    return {key: array for arrays in inner for key, array in arrays.items()}


def restore(kind: Any, name: str, arrays: Mapping[str, np.ndarray]) -> Any:
    if not is_dataclass(kind):
        return np.asarray(arrays[name[1:]])
    parts = (restore(each.type, f"{name}.{each.name}", arrays) for each in fields(kind))
    return cast(type, kind)(*parts)
