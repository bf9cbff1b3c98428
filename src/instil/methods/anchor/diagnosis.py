"""What held-out predictions say about the labels and the rules."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from instil.data.sample import Sample
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.numerics import mean_and_spread, quantiles, sigmoid
from instil.methods.audit import CONTRADICTED, UNINFORMATIVE, Audit

Z = 1.96
LEAST_USEFUL_TRUST = 1 / 3
"""For classes, that is 1.5 times the base odds."""
LEAST_ROWS_FOR_NUMBERS = 5
DEGREES_OF_FREEDOM = 8
"""Residuals of correct labels follow Student's t, so a merely large one is no outlier."""
NUDGES, NUDGE = 8, 0.1
"""How many perturbed copies of a suspect row are made, and the step in standard deviations."""
LEAST_SKILL = 0.5
"""Below this R² on the other rows, outlier probabilities are scaled down in proportion."""
LEAST_SCALE = 0.15
"""The least scale of the residuals, as a share of the labels' standard deviation."""


def audit(
    knowledge: Knowledge,
    sample: Sample,
    index: pd.Index,
    held_out: np.ndarray,
    floors: np.ndarray,
    denoised: bool,
    predict: Callable[[np.ndarray], np.ndarray] | None = None,
) -> Audit:
    """Estimate which labels are wrong, and how well the data supports each rule.

    `floors` describes the label noise. `held_out` includes that noise unless `denoised` is set.
    """
    known, wrong = sample.labelled, np.full(len(sample), np.nan)
    values, labels = sample.values[known], sample.labels[known]
    fires = knowledge.firing(values).T
    if sample.target.is_numeric:
        # A number beside a sharp step is far off when held out, but the fit can explain it.
        expected = (held_out + predict(sample.values)) / 2 if predict else held_out
        likelier = _constrained(knowledge, expected[:, None], sample.values)[:, 0]
        means, once = likelier[known], np.ones(len(labels))
        if predict and (far := outlier_probabilities(labels, means, once) > 0.5).any():
            nearby = np.stack([means[far], *map(predict, _nudged(knowledge, values[far]))])
            means[far] = np.choose(np.abs(nearby - labels[far]).argmin(0), nearby)
        wrong[known] = outlying = outlier_probabilities(labels, means, once)
        skill = np.clip(1 - np.mean((labels - held_out[known]) ** 2) / (labels.var() or 1), 0, 1)
        # If a share of the labels is unrelated to the rows, R² is at most (1 - share)².
        share = outlying.mean() if denoised else max(outlying.mean(), 1 - np.sqrt(skill))
        # No rule can remove the part of the error that is chance.
        useful = LEAST_USEFUL_TRUST * skill
        trust, highest = _trust_in_numbers(knowledge, values, labels, fires & (outlying <= 0.5))
    else:
        p = held_out if denoised else (held_out - floors) / (1 - floors.sum())
        logits = _constrained(knowledge, np.log(p.clip(1e-300)), sample.values)
        likelier, p = logits.argmax(1), np.exp(logits - logits.max(1, keepdims=True))[known]
        p /= p.sum(1, keepdims=True)
        share, wrong[known] = _wrong_classes(p, labels, floors)
        share = share if denoised else max(share, _confident_error(p, labels))
        useful = LEAST_USEFUL_TRUST
        heads = np.array([rule.label for rule in knowledge.circuit.class_rules], dtype=int)
        trust, highest = _trust_in_classes(fires, heads, labels, floors * denoised)
    labelling = {
        "label": sample.target.labels(sample.labels),
        "likelier": sample.target.labels(likelier),
        "probability_wrong": wrong,
    }
    suspects = pd.DataFrame(labelling).set_axis(index)[wrong > 0.5]
    suspects = suspects.sort_values("probability_wrong", ascending=False, kind="stable")
    # A rule that states a risk may state a low one, so it is never flagged.
    is_verdict = np.array([rule.risk is None for rule in knowledge.circuit.class_rules], dtype=bool)
    is_doubtful = [is_verdict & (highest < 0), is_verdict & (highest < useful)]
    rules = {
        "line": [rule.clause.line for rule in knowledge.circuit.class_rules],
        "rule": [str(rule.clause) for rule in knowledge.circuit.class_rules],
        "fires": fires.sum(axis=1),
        "trust": trust.clip(0, 1),
        "remark": np.select(is_doubtful, [CONTRADICTED, UNINFORMATIVE], "").tolist(),
    }
    return Audit(float(share), not denoised, suspects, pd.DataFrame(rules))


def _constrained(knowledge: Knowledge, outputs: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Apply the constraints, so that a forced label is not suspect and a forbidden one is."""
    outputs, possible = outputs.copy(), knowledge.constraints.allow_something(values)
    outputs[possible] = knowledge.constraints.enforce(outputs[possible], values[possible])
    return outputs


def _wrong_classes(
    p: np.ndarray, labels: np.ndarray, floors: np.ndarray
) -> tuple[float, np.ndarray]:
    own = p[np.arange(len(p)), labels]
    wrong = floors[labels] * (1 - own) / (floors[labels] + (1 - floors.sum()) * own)
    # A wrong label can be told from chance only in a class that the model recognises, so a rare
    # outcome that is never likely is not a suspect. A label that is ruled out always is.
    recognised = (p**2).sum(0) / p.sum(0).clip(1e-300)
    return wrong.mean(), wrong * np.where(own > 0, recognised[labels], 1)


def _confident_error(p: np.ndarray, labels: np.ndarray) -> float:
    """Return the error rate on the more confident half of each predicted class."""
    guesses, confidence, errors = p.argmax(1), p.max(1), 0.0
    for guess in np.unique(guesses):
        rows = guesses == guess
        surer = rows & (confidence >= np.median(confidence[rows]))
        errors += rows.mean() * np.mean(labels[surer] != guess)
    return errors


def _nudged(knowledge: Knowledge, values: np.ndarray) -> np.ndarray:
    """Return slightly perturbed copies of the rows, which may cross a nearby threshold."""
    encoder, steps = knowledge.encoder, np.zeros((NUDGES, 1, values.shape[1]))
    signs = np.random.default_rng(0).choice([-1, 1], (NUDGES, 1, len(encoder.numeric)))
    steps[..., encoder.numeric] = NUDGE * signs * np.nan_to_num(encoder.scale, posinf=0)
    return values + steps


def outlier_probabilities(labels: np.ndarray, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the probability that each label is an outlier, from a mixture fitted by EM."""
    centre, spread = mean_and_spread(labels, weights)
    if not spread:
        return np.zeros(len(labels))
    nu, residuals = DEGREES_OF_FREEDOM, (labels - means) / spread
    residuals = residuals - quantiles(residuals, weights, 0.5)
    # An outlier follows a Cauchy distribution as wide as the labels.
    of_outlier = -np.log(np.pi) - np.log1p(((labels - centre) / spread) ** 2)
    share, outlying = 0.05, np.zeros(len(labels))
    for _ in range(10):
        # 1.4 turns t's median distance into its scale, and 2.59 normalises its density.
        scale = 1.4 * quantiles(np.abs(residuals), weights * (1 - outlying), 0.5) + LEAST_SCALE
        of_right = -np.log(2.59 * scale) - (nu + 1) / 2 * np.log1p((residuals / scale) ** 2 / nu)
        outlying = sigmoid(np.log(share / (1 - share)) + of_outlier - of_right)
        # The prior is worth ten rows, with 1% of outliers.
        share = min((weights @ outlying + 0.1) / (weights.sum() + 10), 0.5)
    # Discount by the model's skill, or a rare large value among many zeros would be an outlier.
    right = weights * (1 - outlying)
    error, variation = (mean_and_spread(each, right)[1] for each in (residuals, labels / spread))
    skill = 1 - (error / (variation + 1e-9)) ** 2
    return outlying * np.clip(skill / LEAST_SKILL, 0, 1)


def _trust_in_classes(
    fires: np.ndarray, heads: np.ndarray, labels: np.ndarray, floors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each rule's trust, and the upper end of its 95% interval.

    Trust is 1 minus the ratio of the class's base odds to its odds where the rule fires. It is 1
    for a rule that is always right, and 6/7 for sevenfold odds. The noise that `floors` describes
    is removed first.
    """
    rows = np.where(fires.any(1), fires.sum(1), np.nan)
    hits = (fires & (labels == heads[:, None])).sum(1)
    # Four pseudo-counts keep a rule with few rows from seeming certain (Agresti and Coull).
    centre, kept = (hits + 2) / (rows + 4), 1 - floors.sum()
    top = centre + np.sign(kept) * Z * np.sqrt(centre * (1 - centre) / (rows + 4))
    rates = np.bincount(labels, minlength=len(floors))[heads] / len(labels)
    base, *precisions = (
        ((each - floors[heads]) / kept).clip(1e-6, 1 - 1e-6) for each in (rates, hits / rows, top)
    )
    trust, highest = (1 - base / (1 - base) * (1 - each) / each for each in precisions)
    return trust, np.maximum(trust, highest)


def _trust_in_numbers(
    knowledge: Knowledge, values: np.ndarray, labels: np.ndarray, fires: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of squared error that each rule removes, and its upper confidence bound."""
    of_mean, totals = (labels - labels.mean()) ** 2, np.zeros((3, len(fires)))
    for rows, evaluation in knowledge.exact.blocks(values):
        given = knowledge.exact.numbers_of(evaluation, knowledge.circuit.values)
        saved = np.where(fires[:, rows], of_mean[rows] - (given - labels[rows]) ** 2, 0)
        totals += [saved.sum(1), (saved**2).sum(1), fires[:, rows] @ of_mean[rows]]
    saved, squares, whole = totals
    count, whole = fires.sum(1), np.where(whole > 0, whole, np.nan)
    top = saved + Z * np.sqrt((squares - saved**2 / count.clip(1)).clip(0))
    return saved / whole, np.where(count < LEAST_ROWS_FOR_NUMBERS, np.nan, top) / whole
