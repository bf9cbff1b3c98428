"""What classes and numbers have in common: the forest, the features and the linear model."""

from typing import NamedTuple

import numpy as np

from instil.knowledge.circuit.graph import node_of
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.columns import Columns, Interactions
from instil.methods.anchor.growing import Grower
from instil.methods.anchor.likelihoods import Likelihood
from instil.methods.anchor.linear import fit_linear
from instil.methods.anchor.model import Features, Model
from instil.methods.anchor.numerics import blocks
from instil.methods.anchor.posterior import Design
from instil.methods.anchor.priors import Beliefs, prior_for
from instil.methods.anchor.rows import Rows
from instil.methods.anchor.rules import Rules

READ_RELEVANCE = 2.0
"""How much more a column is expected to interact if the rules read it."""
MOST_PRODUCTS_PER_ROW, LEAST_CORRECTIONS = 2e6, 100
"""The linear model costs outputs × features² for each row, and is kept about within the first."""


class Fitted(NamedTuple):
    model: Model
    members: list[np.ndarray]
    """Their held-out scores, for `Model.combine`."""
    floors: np.ndarray
    """The noise channel of classes, also where the model leaves it out."""


class Linear(NamedTuple):
    verdict_weights: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray
    held_out: np.ndarray


class Members:
    """Grows the forest first, since its importances say which inputs may interact."""

    def __init__(
        self, knowledge: Knowledge, rows: Rows, rules: Rules, targets: np.ndarray, seed: int
    ) -> None:
        self.groups, random = rows.groups, np.random.default_rng(seed)
        columns = Columns.fit(knowledge.schema, rows.values, rows.weights)
        inputs = columns.inputs(rows.values)
        self.grower = Grower(inputs, rows.groups, random)
        self.forest, importance = self.grower.forest(targets, rows.weights)

        nodes = [*map(node_of, rules.reading.literals.tolist())]
        nodes += knowledge.circuit.values if nodes else []
        self.read = np.isin(columns.sources, knowledge.circuit.columns_under(nodes))
        relevance = np.sqrt(importance + 1e-6) * np.where(self.read, READ_RELEVANCE, 1)
        interactions = Interactions.draw(inputs, rows.weights, relevance, random)
        self.features = Features(columns, interactions, rules)

        _, verdicts, features = self.features.read(knowledge, rows.values[:1])
        self.verdicts = np.empty((len(inputs), *verdicts.shape[1:]))
        self.table = np.ones((len(inputs), 1 + features.shape[1]), dtype=np.float32)
        self.centre = np.zeros(features.shape[1])
        for some in blocks(len(inputs), self.table.shape[1] + len(knowledge.circuit.nodes)):
            _, self.verdicts[some], features = self.features.read(knowledge, rows.values[some])
            self.table[some, 1:] = features
            self.centre += rows.weights[some] @ features
        self.centre /= rows.weights.sum()
        self.table[:, 1:] -= self.centre

    def linear(
        self,
        verdicts: np.ndarray,
        centre: np.ndarray,
        scale: np.ndarray,
        beliefs: Beliefs,
        likelihood: Likelihood,
    ) -> tuple[Linear, Likelihood]:
        """The beliefs are about standardised verdicts. The result reads them as they come."""
        shared = (verdicts - centre) / scale
        design = Design(np.dstack([shared, shared @ beliefs.means]), self.table)
        prior = prior_for(self.features, self.read, beliefs, design)
        kept = self._affordable(design.split(prior.spreads)[1])
        if not kept.all():
            design = design._replace(features=self.table[:, kept])
            prior = prior.of_some(
                np.append([True] * design.shared.shape[2], [kept] * len(shared[0]))
            )
        weights, held_out, likelihood = fit_linear(design, prior, likelihood, self.groups)
        a, fitted = design.split(weights)
        W = np.zeros((len(fitted), len(kept)))
        W[:, kept] = fitted
        a = (a[:-1] + a[-1] * beliefs.means) / scale
        intercepts = W[:, 0] - W[:, 1:] @ self.centre - (a * centre).sum(1)
        return Linear(a, W[:, 1:].T.copy(), intercepts, held_out), likelihood

    def _affordable(self, spreads: np.ndarray) -> np.ndarray:
        """Which features to fit, given their prior spreads as `[outputs, features]`.

        With many classes or rules, those that the prior expects least of are left out. Each
        column keeps its slope or its flags.
        """
        (rows, width), inputs = self.table.shape, 1 + len(self.features.columns.sources)
        each = MOST_PRODUCTS_PER_ROW / len(spreads)
        most = max(np.sqrt(each), each / rows, inputs + LEAST_CORRECTIONS)
        if width <= most:
            return np.ones(width, dtype=bool)
        expected = spreads[0] * self.table[:: 1 + rows // 2000].std(axis=0)
        expected[:inputs] = np.inf
        return np.argsort(np.argsort(-expected, kind="stable")) < most
