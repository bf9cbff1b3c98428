"""The prior on the linear model's weights, in logits. A spread is a standard deviation."""

from typing import NamedTuple

import numpy as np

from instil.methods.anchor.directions import Signs
from instil.methods.anchor.linear import Level, Prior
from instil.methods.anchor.model import Features
from instil.methods.anchor.posterior import Design

TRUST = 0.35
"""The spread of a common factor on all verdicts, which lets the data discount them together."""
UNAIDED = 1.4
"""The factor on the features' spreads where no rules are expected to carry the signal."""
INTERCEPT = 2.0
READ, UNREAD = 1.0, 0.8
"""The joint spread of the columns' slopes, if the rules read all of them or none."""
RAMPS = 0.5
"""A ramp's spread, as a share of its column's."""
PRODUCTS, WAVES = 0.3, 0.4
"""The joint spread of all products, and of all waves."""
RULE, MOST_RULES = 0.4, 8
"""The spread of one rule's or helper's own weight. Beyond this many, they share that variance."""

CORRECTION_PUSH = 0.3
"""The strength of the truncation for weights of known sign, other than slopes, which get 1.

It is less, since the effects on a column's many ramps and rules would add up.
"""

OVERALL, OF_KIND, OF_COLUMN, OF_ONE, OF_VERDICT = 4.0, 3.0, 2.0, 1.0, 3.0
"""The confidence in the spreads: in their overall scale, and in that of a kind of feature, of a
column, of one product or rule, and of a verdict."""


class Beliefs(NamedTuple):
    means: np.ndarray
    """The prior means of the verdicts' weights."""
    spreads: np.ndarray
    of_exact: np.ndarray
    """Factors on the spreads of the rules' first features, which are their exact truths."""
    unit: float = 1.0
    """A factor on the spreads of all features."""
    trust: float = 1.0
    """The mean of the factor on all verdicts."""


def prior_for(
    features: Features, read: np.ndarray, beliefs: Beliefs, design: Design, signs: Signs
) -> Prior:
    """Build the prior on the weights. `read` marks the inputs that the rules read.

    The shared features are the verdicts and then their expected sum. The others are a constant
    and then those of `Features.read`.
    """
    sources, ramped = features.columns.sources, features.columns.ramped
    products, waves = features.interactions.pairs.shape[1], len(features.interactions.phases)
    rules = design.features.shape[1] - 1 - len(sources) - len(ramped) - products - waves
    literals = len(features.rules.reading.literals) or 1
    slopes = np.where(read, READ, UNREAD) / np.sqrt(len(set(sources)) or 1)
    own = np.full(rules, RULE * np.sqrt(min(1, MOST_RULES / literals)))
    own[: len(beliefs.of_exact)] *= beliefs.of_exact
    # For each part: its size, spread, kind, column, and product or rule.
    parts: list[tuple] = [
        (1, INTERCEPT / beliefs.unit, -1, -1, -1),
        (len(sources), slopes, read, sources, -1),
        (len(ramped), RAMPS * slopes[ramped], 2, sources[ramped], -1),
        (products, PRODUCTS / np.sqrt(products or 1), 3, -1, np.arange(products)),
        (waves, WAVES * np.sqrt(2 / waves), 4, -1, -1),
        (rules, own, 5, -1, products + np.arange(rules) % literals),
    ]
    table = np.hstack([[np.broadcast_to(each, size) for each in rest] for size, *rest in parts])
    _, outputs, shared = design.shared.shape
    table = np.tile(table, outputs)
    spreads = np.r_[beliefs.spreads, TRUST, beliefs.unit * table[0]]
    kinds, columns, ones = np.hstack([np.full((3, shared), -1), table[1:]]).astype(int)
    places = np.arange(len(spreads))
    levels = [
        Level(kinds.clip(max=0), OVERALL),
        Level(kinds, OF_KIND),
        Level(columns, OF_COLUMN),
        Level(ones, OF_ONE),
        Level(np.where(places < shared, places, -1), OF_VERDICT),
    ]
    cut = np.r_[np.full(shared, not signs.is_free.all()), signs.signs.ravel()]
    cut = cut * np.where(np.isin(kinds, (0, 1)), 1, CORRECTION_PUSH)
    spreads[shared:][signs.is_zero.ravel()] = 1e-6
    return Prior(beliefs.trust * (places == shared - 1), spreads, levels, cut)
