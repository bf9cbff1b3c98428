"""Anchor for classes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.likelihoods import TEMPERATURE, Classes, Noise, Normal
from instil.methods.anchor.members import Fitted, Linear, Members, Options
from instil.methods.anchor.model import Model, as_deviations, forest_logits
from instil.methods.anchor.numerics import mean_and_spread, sigmoid, softmax
from instil.methods.anchor.priors import INTERCEPT, UNAIDED, Beliefs
from instil.methods.anchor.risks import Risks, fit_risks, floors_below_risks
from instil.methods.anchor.rows import Rows

ROUGH = (0.0, 0.8, 0.0, 0.7)
"""The expected weight of the exact, blurred, graded and linear verdict, for rules of thumb."""
TRUSTED = (1.5, 1.5, 1.0, 0.5)
"""The same, for a user who trusts the rules more than the labels."""
EXACT = (6.0, 0.0, 0.0, 0.0)
"""The same, for rules that give the true class."""
SPREADS = (0.4, 0.4, 0.15, 0.15)
LEAST_SCALES = (0.1, 0.5)
"""The graded and the linear verdict are standardised, as if they varied at least this much."""
NOT_FITTED = 4.0
"""The prior log-odds that the rules' thresholds were not fitted to the training rows."""
HELPFUL = 3.0
"""The prior log-odds that the rules point the right way."""
SURE = 3.0
"""The factor on the prior standard deviation of the weight of a rule written with `::-`."""

NOISE, EXPECTED_NOISE = Noise(Normal(-3.0, 3.0), 0.1), Noise(Normal(-0.5, 2.0), 0.5)
"""The prior on the noise channel: by default, and when denoising."""
FOREST_ALONE = Normal(1.0, 0.5)
"""The prior on the factor on the forest's logits, when it is compared with exact rules."""
MIX = [Normal(0.85, 0.2), Normal(0.25, 0.2), Normal(0.7, 0.3)]
"""The weights of the linear model, the forest and the boosted trees."""
OWN_MIX = [Normal(0.8, 0.25), Normal(0.25, 0.25), MIX[2]]
"""The same, when a user's estimator replaces the forest."""


class _Hypothesis(NamedTuple):
    """A prior and a noise model to fit the linear model from, with their prior log-odds."""

    beliefs: Beliefs
    channel: Classes
    log_odds: float


def fit_classes(knowledge: Knowledge, rows: Rows, options: Options) -> Fitted:
    denoise, trust_rules = options.denoise, options.trust_rules
    classes, weights = len(knowledge.classes), rows.weights
    onehot = np.eye(classes)[rows.labels]
    targets = onehot[:, 1:] if classes == 2 else onehot
    base = (weights @ targets + 0.5) / (weights.sum() + classes / 2)
    members = Members(knowledge, rows, (), targets - base, options)
    verdicts, readings = members.verdicts, members.verdicts.shape[2]

    centre, scale = mean_and_spread(verdicts, weights)
    centre[:, :2], scale[:, :2] = 0, 1
    scale[:, 2:] = scale[:, 2:].clip(LEAST_SCALES[:readings])
    means, spreads = np.array([TRUSTED if trust_rules else ROUGH, SPREADS])[:, :readings]
    by_rules = (verdicts - centre) / scale @ means
    agreement = weights @ ((onehot - np.average(onehot, 0, weights)) * softmax(by_rules)).sum(1)
    inverted = trust_rules and agreement < -1e-9
    floors = np.full(classes, inverted / (classes - 1))
    channel = Classes(rows.labels, weights, floors, EXPECTED_NOISE if denoise else NOISE)
    # A forest of labels that are worse than chance points the wrong way.
    signs = np.array([1, -1 if inverted else 1, 1])
    own = members.own
    deviations = as_deviations(own.held_out, base, np.zeros(0)) if own else members.forest.held_out
    forest = forest_logits(deviations, base)

    # If the rules disagree with the labels, either may be wrong. A fit that starts from one
    # explanation does not find the other, so both are fitted.
    beliefs, hypotheses = Beliefs(means, spreads, np.ones(0), UNAIDED), []
    if readings:
        helpful = _helpful(knowledge, verdicts, by_rules, signs[1] * forest, beliefs, channel)
        hypotheses, beliefs = [helpful], helpful.beliefs._replace(means=means, unit=UNAIDED)
    if not (readings and trust_rules):
        start = channel.calibrate([0 * by_rules], [TEMPERATURE], INTERCEPT).channel
        hypotheses.append(_Hypothesis(beliefs._replace(trust=0.0), start, 0.0))
    linear, channel = _average(members, centre, scale, hypotheses)
    boosted = members.grower.boost(linear.held_out, channel)

    scores = [linear.held_out, forest, boosted.held_out]
    priors = OWN_MIX if own else MIX
    mix, bias, channel, _ = channel.calibrate(signs[:, None, None] * scores, priors)
    trees, floors = (members.forest.trees, base, boosted.trees), channel.floors * (not denoise)
    circuit, mix = knowledge.circuit, signs * mix
    if circuit.directions:
        mix = mix.clip(0)
        # With a floor, a constraint that renormalises the classes could break monotonicity.
        floors = floors * (classes == 2 or not circuit.constraints)
    model = Model(
        members.features, *linear[:3], *trees, mix, bias, floors, Risks.none(), members.means
    )
    if members.chosen.risks:
        floors = floors_below_risks(knowledge, floors)
        fitted = model.scores(knowledge, rows.values, np, own.predict if own else None)
        risks, moved = fit_risks(knowledge, members.chosen, rows, fitted, floors)
        model = replace(model, bias=bias + moved, floors=floors, risks=risks)
    return Fitted(model, scores, channel.floors, own)


def _helpful(
    knowledge: Knowledge,
    verdicts: np.ndarray,
    by_rules: np.ndarray,
    by_forest: np.ndarray,
    beliefs: Beliefs,
    channel: Classes,
) -> _Hypothesis:
    """Build the hypothesis that the rules help, treating them as exact if that fits best.

    A threshold that was fitted to these rows gains about one correct row. If that could explain the
    advantage of the exact truth values, their weight is reduced instead.
    """
    circuit, truths = knowledge.circuit, verdicts[..., 0]
    rough = channel.calibrate([by_rules], [TEMPERATURE], INTERCEPT)
    sharp = channel.calibrate([truths - (truths.max() + truths.min()) / 2], [Normal(EXACT[0], 1)])
    lead = sharp.value - max(rough.value, channel.calibrate([by_forest], [FOREST_ALONE]).value)
    error = min(sharp.channel.floors.mean() + 1 / channel.weights.sum(), 0.99)
    thresholds = sum(circuit.nodes[index].trainable for index in circuit.comparisons)
    # No learner sets more thresholds than it has rows, so those came from elsewhere.
    thresholds *= thresholds < len(verdicts)
    earned = sigmoid(lead - thresholds * abs(np.log(1 / error - 1)) + NOT_FITTED)
    exact, freedom = sigmoid(lead) * earned, max(1 - sigmoid(lead) * (1 - earned), 1e-3)

    own = [SURE if rule.clause.fixed else 1.0 for rule in circuit.class_rules]
    own += [1.0] * (len(knowledge.classes) + len(circuit.helpers))
    means = (1 - exact) * beliefs.means + exact * np.array(EXACT)
    beliefs = Beliefs(means, beliefs.spreads * [freedom, 1, 1, 1], freedom * np.array(own))
    floors = (1 - exact) * rough.channel.floors + exact * sharp.channel.floors
    # Held-out rows cannot tell wrong labels from chance, but exact rules that fit best can.
    return _Hypothesis(beliefs, replace(channel, floors=floors), HELPFUL + exact * max(lead, 0))


def _average(
    members: Members, centre: np.ndarray, scale: np.ndarray, hypotheses: list[_Hypothesis]
) -> tuple[Linear, Classes]:
    """Fit a linear model for each hypothesis, and average them by held-out likelihood."""
    fits, floors, values = [], [], []
    for beliefs, start, log_odds in hypotheses:
        linear, channel = members.linear(members.verdicts, centre, scale, beliefs, start)
        fits.append(linear)
        floors.append(channel.floors)
        values.append(log_odds + channel.calibrate([linear.held_out], [TEMPERATURE]).value)
    shares = np.exp(np.array(values) - np.logaddexp.reduce(values))
    arrays = (np.tensordot(shares, each, 1) for each in zip(*fits, strict=True))
    return Linear(*arrays), replace(channel, floors=shares @ floors)
