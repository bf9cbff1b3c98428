"""What classes and numbers have in common: the forest, the features and the linear model."""

from typing import Any, NamedTuple

import numpy as np

from instil.knowledge.circuit.graph import node_of
from instil.knowledge.circuit.trends import Trend
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.columns import Columns, Interactions
from instil.methods.anchor.directions import Signs, allowed_for_scores, input_trends
from instil.methods.anchor.formulas import choose_formulas
from instil.methods.anchor.growing import Grower
from instil.methods.anchor.likelihoods import Likelihood
from instil.methods.anchor.linear import fit_linear
from instil.methods.anchor.model import Features, Means, Model
from instil.methods.anchor.numerics import blocks
from instil.methods.anchor.own_model import OwnModel
from instil.methods.anchor.posterior import Design
from instil.methods.anchor.priors import Beliefs, prior_for
from instil.methods.anchor.rows import Rows
from instil.methods.anchor.rules import Rules
from instil.methods.anchor.trees import Trees

READ_RELEVANCE = 2.0
"""How much more a column is expected to interact if the rules read it."""
MOST_PRODUCTS_PER_ROW, LEAST_CORRECTIONS = 2e6, 100
"""The linear model costs outputs × features² per row. Features are dropped to stay near this."""


class Options(NamedTuple):
    seed: int
    use_rules: bool
    denoise: bool
    trust_rules: bool
    estimator: Any
    """The user's estimator, which replaces the trees, or None."""


class Fitted(NamedTuple):
    model: Model
    members: list[np.ndarray]
    """The members' held-out scores, for `Model.combine`."""
    floors: np.ndarray
    """The estimated label noise of each class, even if the model predicts without it."""
    own: OwnModel | None


class Linear(NamedTuple):
    verdict_weights: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray
    held_out: np.ndarray


class Members:
    """Grows the forest first, since its importances say which inputs may interact."""

    def __init__(
        self,
        knowledge: Knowledge,
        rows: Rows,
        units: tuple,
        targets: np.ndarray,
        options: Options,
    ) -> None:
        self.groups, random = rows.groups, np.random.default_rng(options.seed)
        self.chosen = choose_formulas(knowledge, rows, options.use_rules)
        rules = Rules.fit(knowledge, rows, units, self.chosen)
        directed = {each.column for each in knowledge.circuit.directions}
        columns = Columns.fit(knowledge.schema, rows.values, rows.weights, directed)
        inputs, trends = columns.inputs(rows.values), input_trends(knowledge, columns)
        signs = Signs.of(trends, allowed := allowed_for_scores(knowledge))
        held_together = rows.groups if rows.periods is None else rows.periods
        self.grower = Grower(inputs, held_together, signs, random)
        self.forest, importance = self.grower.forest(targets, rows.weights)
        self.own = None
        if options.estimator is not None:
            folds = self.grower.folds()
            self.own = OwnModel(options.estimator, knowledge, rows, columns, folds, options.seed)
            self.forest = self.forest._replace(trees=Trees.of([], targets.shape[1]))
            self.grower.can_grow = False

        nodes = [*map(node_of, rules.reading.literals.tolist())]
        nodes += knowledge.circuit.values if nodes else []
        circuit = rules.formulas.exact(knowledge).circuit
        self.read = np.isin(columns.sources, [*circuit.columns_under(nodes), *directed])
        relevance = np.sqrt(importance + 1e-6) * np.where(self.read, READ_RELEVANCE, 1)
        # Products and Fourier features are not monotone, so they skip inputs with a direction.
        relevance *= signs.is_free.all(axis=0)
        interactions = Interactions.draw(inputs, rows.weights, relevance, random)
        self.features = Features(columns, interactions, rules)

        _, verdicts, features = self.features.read(knowledge, rows.values[:1])
        self.verdicts = np.empty((len(inputs), *verdicts.shape[1:]))
        self.table = np.ones((len(inputs), 1 + features.shape[1]), dtype=np.float32)
        self.centre = np.zeros(features.shape[1])
        trends = [Trend(), *trends, *(trends[place] for place in columns.ramped)]
        trends += [Trend()] * (interactions.pairs.shape[1] + len(interactions.phases))
        trends += 2 * self.chosen.trends
        self.signs = Signs.of(trends + [Trend()] * (self.table.shape[1] - len(trends)), allowed)
        for some in blocks(len(inputs), self.table.shape[1] + rules.width(knowledge)):
            _, self.verdicts[some], features = self.features.read(knowledge, rows.values[some])
            self.table[some, 1:] = features
            self.centre += rows.weights[some] @ features
        self.centre /= rows.weights.sum()
        self.table[:, 1:] -= self.centre
        self.means = Means(np.average(self.verdicts, 0, rows.weights), self.centre)

    def linear(
        self,
        verdicts: np.ndarray,
        centre: np.ndarray,
        scale: np.ndarray,
        beliefs: Beliefs,
        likelihood: Likelihood,
    ) -> tuple[Linear, Likelihood]:
        """Fit the linear model.

        `beliefs` are about standardised verdicts, and the result takes raw ones.
        """
        shared = (verdicts - centre) / scale
        design = Design(np.dstack([shared, shared @ beliefs.means]), self.table)
        prior = prior_for(self.features, self.read, beliefs, design, self.signs)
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
        W[self.signs.is_zero] = 0
        a = (a[:-1] + a[-1] * beliefs.means) / scale
        intercepts = W[:, 0] - W[:, 1:] @ self.centre - (a * centre).sum(1)
        return Linear(a, W[:, 1:].T.copy(), intercepts, held_out), likelihood

    def _affordable(self, spreads: np.ndarray) -> np.ndarray:
        """Choose the features to fit, given their prior spreads as `[outputs, features]`.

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
