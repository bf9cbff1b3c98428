"""What each rule and column adds to the score of Anchor's model."""

import numpy as np

from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.model import (
    SMOOTHING,
    Model,
    Own,
    as_deviations,
    forest_logits,
    link_means,
)
from instil.methods.anchor.numerics import softmax
from instil.methods.contributions import (
    Contributions,
    along_paths,
    scores_of,
    shared_out,
    typical_row,
)


def attribute(
    knowledge: Knowledge, model: Model, own: Own | None, values: np.ndarray, labels: np.ndarray
) -> Contributions:
    """Split each row's score among the rules and columns.

    Each link function is linearised half-way between the typical row and this one.
    """
    features, means, units = model.features, model.means, model.features.rules.units
    inputs, verdicts, table = features.read(knowledge, values)
    verdicts, table = (verdicts - means.verdicts) * model.verdict_weights, table - means.features
    usual = (means.verdicts * model.verdict_weights).sum(1) + means.features @ model.weights
    usual = (usual + model.intercepts)[None]
    usual_forest, usual_boosted = (
        t.means[t.roots].sum(0)[None] for t in (model.forest, model.boosted)
    )
    forest = model.forest.predict(inputs)
    if own:
        usual_forest, forest = (
            as_deviations(own(v), model.base, units) for v in (typical_row(knowledge)[None], values)
        )

    if knowledge.target.is_numeric:
        start = model.combine([*link_means(usual, units), usual_forest, usual_boosted])
        half_way = link_means(usual + (verdicts.sum(2) + table @ model.weights) / 2, units)[1]
        pull = np.full((len(values), 1), units[1])
        of_linear, of_forest = pull * np.hstack([1 + 0 * pull, half_way]) * model.mix[:2], pull
        base = model.answers(start).repeat(len(values))
    else:
        start = model.combine([usual, forest_logits(usual_forest, model.base), usual_boosted])
        pull = _pull(model.scores(knowledge, values, np, own) / 2 + start / 2, labels)
        p = model.base + (1 - SMOOTHING) * (forest + usual_forest) / 2
        of_linear = pull * model.mix[0]
        of_forest = pull * (1 - SMOOTHING) / (p * (1 - p) if p.shape[1] == 1 else p)
        base = scores_of(
            knowledge, np.log(model.answers(start).clip(1e-30)).repeat(len(values), 0), labels
        )
    of_forest = of_forest * model.mix[-2]

    parts = table * (of_linear @ model.weights.T)
    by_input, of_rules = _by_input(model, inputs, parts, of_linear)
    by_input += model.forest.contributions(inputs, of_forest)
    by_input += model.boosted.contributions(inputs, pull * model.mix[-1])
    columns = np.zeros(values.shape)
    np.add.at(columns.T, features.columns.sources, by_input.T)
    if own:

        def pulled(cells: np.ndarray) -> np.ndarray:
            return (as_deviations(own(cells), model.base, units) * of_forest).sum(1)

        columns += along_paths(knowledge, pulled, values)[1]

    rules = np.zeros((len(values), len(knowledge.circuit.class_rules)))
    if of_rules.shape[1]:
        total = (verdicts.sum(2) * of_linear).sum(1) + of_rules.sum(1)
        rules = _by_rule(
            knowledge, model, of_rules, table[:, -of_rules.shape[1] :], of_linear, total
        )
    if len(model.risks.literals):
        formulas = features.rules.formulas
        holds = formulas.exact(knowledge).fires(
            formulas.cells(knowledge, values), model.risks.literals.tolist()
        )
        stating = [rule.risk is not None for rule in knowledge.circuit.class_rules]
        rules[:, stating] += holds * (pull @ model.risks.offsets.T)
    return Contributions(base, rules, columns)


def _pull(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the gradient of the log-odds of each row's class in the scores, `[rows, outputs]`."""
    if scores.shape[1] == 1:
        return 2.0 * labels[:, None] - 1
    is_own = labels[:, None] == np.arange(scores.shape[1])
    return is_own - softmax(np.where(is_own, -np.inf, scores))


def _by_input(
    model: Model, inputs: np.ndarray, parts: np.ndarray, pull: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sum the linear model's terms by input. The rules' terms are returned separately."""
    ramped, interactions = model.features.columns.ramped, model.features.interactions
    sizes = np.cumsum(
        [inputs.shape[1], len(ramped), interactions.pairs.shape[1], len(interactions.phases)]
    )
    found, ramps, products, waves, rules = np.hsplit(parts.copy(), sizes)
    np.add.at(found.T, ramped, ramps.T)
    for side in interactions.pairs:
        np.add.at(found.T, side, products.T / 2)
    # A Fourier feature's change from the mean row is split as the change in its phase is.
    moves = inputs - interactions.means
    turns = moves @ interactions.frequencies
    phases = interactions.means @ interactions.frequencies + interactions.phases
    middles, cycles = phases + turns / 2, turns / (2 * np.pi)
    slopes = np.cos(middles) * np.sinc(cycles)
    slopes *= pull @ model.weights[sizes[2] : sizes[3]].T
    return found + shared_out(moves * (slopes @ interactions.frequencies.T), waves.sum(1)), rules


def _by_rule(
    knowledge: Knowledge,
    model: Model,
    parts: np.ndarray,
    deviations: np.ndarray,
    pull: np.ndarray,
    total: np.ndarray,
) -> np.ndarray:
    """Give each rule its own terms, and a share of the verdict by its deviation from its mean."""
    rules, literals = knowledge.circuit.class_rules, len(model.features.rules.reading.literals)
    exact, blurred, numbers = (slice(at, at + len(rules)) for at in (0, literals, 2 * literals))
    own, weights = parts[:, exact] + parts[:, blurred], pull * model.verdict_weights.sum(1)
    if knowledge.target.is_numeric:
        shares = deviations[:, numbers] * weights.sum(1, keepdims=True)
        return shared_out(own + parts[:, numbers] + shares, total)
    weights = np.hstack([-weights, weights]) if weights.shape[1] == 1 else weights
    shares = deviations[:, blurred] * weights[:, [rule.label or 0 for rule in rules]]
    return shared_out(own + shares, total)
