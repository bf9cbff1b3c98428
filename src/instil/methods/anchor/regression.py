"""Anchor for numbers."""

import numpy as np

from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.diagnosis import outlier_probabilities
from instil.methods.anchor.likelihoods import Gaussian, Normal, Poisson
from instil.methods.anchor.members import Fitted, Members, Options
from instil.methods.anchor.model import Model, as_deviations, link_means
from instil.methods.anchor.numerics import mean_and_spread
from instil.methods.anchor.priors import UNAIDED, Beliefs
from instil.methods.anchor.risks import Risks
from instil.methods.anchor.rows import Rows

MEANS, SPREADS = (0.5, 0.35), (0.2, 0.2)
"""The prior on the weights of the rules' exact and blurred number."""
UNIT = 0.3
"""Converts the priors' spreads from logits to standard deviations of the labels."""
MIX = [Normal(0.45, 0.3), Normal(0.3, 0.3), Normal(0.25, 0.3), Normal(0.7, 0.3)]
"""The weights of the identity link, the log link, the forest and the boosted trees."""
REWEIGHTINGS = 3
"""How often denoising fits again, with less weight on the labels that look outlying."""


def fit_numbers(knowledge: Knowledge, rows: Rows, options: Options) -> Fitted:
    fitted = _fit(knowledge, rows, options)
    for _ in range(REWEIGHTINGS if options.denoise else 0):
        held_out = fitted.model.answers(fitted.model.combine(fitted.members))
        outlying = outlier_probabilities(rows.labels, held_out, rows.weights)
        weights = rows.weights * (1 - outlying).clip(1e-6)
        fitted = _fit(knowledge, rows._replace(weights=weights), options)
    return fitted


def _fit(knowledge: Knowledge, rows: Rows, options: Options) -> Fitted:
    # Measured from the least label, so that the log link does not depend on the target's origin.
    weights, origin = rows.weights, rows.labels.min()
    unit = float(mean_and_spread(rows.labels - origin, weights)[1]) or 1e-100
    # A least label that recurs, such as 0 in counts and costs, is a floor.
    has_floor = np.count_nonzero(np.round((rows.labels - origin) / unit, 6) == 0) > 1
    if not has_floor:
        # The ends of the range are rounded outward, so that the model holds no row's own label.
        centre = np.average(rows.labels, weights=weights)
        origin = centre - unit * _rounded_up((centre - origin) / unit)
    # Rounded, or the last digits would break the trees' ties differently in each unit.
    labels = np.round((rows.labels - origin) / unit, 6)
    mean = np.average(labels, weights=weights) or 1.0
    units = origin, unit, mean, _rounded_up(max(labels.max(), mean))
    members = Members(knowledge, rows, units, labels[:, None] - mean, options)

    # Each link starts by expecting to explain half the variance.
    identity = Gaussian(labels - mean, weights, 0.5), UNIT
    log = Poisson(labels / mean, weights, 0.5 / mean**2), UNIT * min(1, 1 / mean)
    fits = []
    for link, (likelihood, size) in enumerate([identity, log]):
        verdicts = members.verdicts[:, link : link + 1]
        centre = np.average(verdicts, 0, weights)
        means, spreads = np.array([MEANS, SPREADS])[:, : verdicts.shape[2]]
        beliefs = Beliefs(means, spreads, np.ones(0), size * (1 if len(means) else UNAIDED))
        fits.append(members.linear(verdicts, centre, 1 + 0 * centre, beliefs, likelihood)[0])
    verdict_weights, *arrays = zip(*fits, strict=True)
    *linear, held_out = map(np.hstack, arrays)
    scores = link_means(held_out, np.array(units))

    mix, bias = _stack(scores, labels, weights, [Normal(0.5, 0.3)] * 2)
    start = np.tensordot(mix, scores, 1) + bias
    variance = np.average((labels - start[:, 0]) ** 2, weights=weights) + 1e-12
    boosted = members.grower.boost(start, Gaussian(labels, weights, variance))
    own, base = members.own, np.array([mean])
    forest = as_deviations(own.held_out, base, np.array(units)) if own else members.forest.held_out
    scores += [forest, boosted.held_out]
    mix, bias = _stack(scores, labels, weights, MIX)

    floor, total = np.array([origin if has_floor else -np.inf]), np.tensordot(mix, scores, 1)
    # Raising predictions to the floor raises their mean, so the bias makes up for it.
    for _ in range(5 if has_floor else 0):
        bias -= np.average((total + bias).clip(0) - labels[:, None], 0, weights)
    trees = members.forest.trees, base, boosted.trees
    slopes, intercepts = linear
    model = Model(
        members.features,
        np.vstack(verdict_weights),
        slopes,
        intercepts,
        *trees,
        mix,
        bias,
        floor,
        Risks.none(),
        members.means,
    )
    return Fitted(model, scores, np.zeros(0), own)


def _rounded_up(deviations: float) -> float:
    return float(np.ceil(np.round(8 * deviations, 6)) / 8)


def _stack(
    scores: list[np.ndarray], labels: np.ndarray, weights: np.ndarray, priors: list[Normal]
) -> tuple[np.ndarray, np.ndarray]:
    """Fit non-negative weights for the members' scores `[rows, 1]`, and a bias."""
    from scipy.optimize import nnls

    table, (means, spreads) = np.hstack([*scores, labels[:, None]]), np.array(priors).T
    centre = np.average(table, 0, weights)
    table = (table - centre) * np.sqrt(weights)[:, None]
    prior, mix = np.column_stack([np.diag(1 / spreads), means / spreads]), means
    # The second pass estimates the noise from the first pass's weights.
    for _ in range(2):
        fitted = table[:, :-1] @ mix
        # As in a sandwich estimate, each row's error is weighted by its leverage.
        sway = fitted**2 + 1e-12 * weights
        noise = np.sqrt(np.average((fitted - table[:, -1]) ** 2 / weights, weights=sway)) + 1e-9
        system = np.vstack([table / noise, prior])
        mix = nnls(system[:, :-1], system[:, -1])[0]
    return mix, centre[-1:] - mix @ centre[:-1]
