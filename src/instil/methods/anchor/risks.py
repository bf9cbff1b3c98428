"""Moves the model's probabilities toward each stated risk, as far as the data allows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from instil.knowledge.circuit.exact import ExactReading
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.directions import Signs, allowed_for_scores
from instil.methods.anchor.formulas import Chosen
from instil.methods.anchor.numerics import Array, sigmoid, softmax
from instil.methods.anchor.rows import Rows

ABOUT = 0.3
"""The standard deviation of a reliable stated risk around the true rate, in logits."""
SOUND = 2.0
"""The prior log-odds that a stated risk is reliable. Otherwise it counts as `VAGUE` rows."""
VAGUE = 3.0
IMAGINED_ROWS = 200


@dataclass(frozen=True, eq=False)
class Risks:
    literals: np.ndarray
    offsets: np.ndarray
    """`[risks, outputs]`: what each adds to the scores where its literal holds."""

    @classmethod
    def none(cls) -> "Risks":
        return cls(np.zeros(0, int), np.zeros((0, 0)))

    def added(self, exact: ExactReading, values: Array, xp: Any = np) -> Array:
        holds = exact.truths_of(exact.evaluate(values, xp), self.literals.tolist(), xp) > 0
        return xp.asarray(holds.T, dtype=xp.float64) @ xp.asarray(self.offsets)


class _Statement(NamedTuple):
    label: int
    risk: float
    shares: np.ndarray
    """Each row's share of the group to which the risk applies."""
    worth: float
    """How many rows it counts as."""


def floors_below_risks(knowledge: Knowledge, floors: np.ndarray) -> np.ndarray:
    """Lower each class's least probability, so that every stated risk can be reached."""
    floors = floors.copy()
    for rule in knowledge.circuit.class_rules:
        if rule.risk is not None:
            own = np.arange(len(floors)) == rule.label
            floors = np.minimum(floors, np.where(own, rule.risk, (1 - rule.risk) / len(floors)) / 2)
    return floors


def fit_risks(
    knowledge: Knowledge, chosen: Chosen, rows: Rows, scores: np.ndarray, floors: np.ndarray
) -> tuple[Risks, np.ndarray]:
    """Fit offsets and a bias that balance the model's predictions with the stated risks.

    Within a group, that makes the mean probability a weighted mean of the two.
    """
    from scipy.optimize import minimize

    literals, trends = map(list, zip(*chosen.risks, strict=True))
    exact, outputs = chosen.formulas.exact(knowledge), scores.shape[1]
    holds = exact.fires(chosen.formulas.cells(knowledge, rows.values), literals).astype(float)
    kept, weights = 1 - floors.sum(), rows.weights
    statements, scores, holds, weights = _statements(knowledge, rows, scores, holds)
    labels = np.array([each.label for each in statements])
    # Each offset is on its own class's score. Two classes share the score of the second.
    onto = np.eye(len(floors))[labels][:, -outputs:] - (outputs == 1) * (labels == 0)[:, None]
    before = softmax(scores)

    def loss(moves: np.ndarray) -> tuple[float, np.ndarray]:
        offsets, bias = np.split(moves, [len(labels)])
        p = softmax(scores + holds @ (offsets[:, None] * onto) + bias)
        value = -weights @ (before * np.log(p.clip(1e-300))).sum(1) + moves @ moves / 200
        pull = np.zeros_like(p)
        for label, risk, shares, worth in statements:
            mean = np.clip(floors[label] + kept * shares @ p[:, label], 1e-12, 1 - 1e-12)
            value -= worth * (risk * np.log(mean) + (1 - risk) * np.log1p(-mean))
            pull[:, label] += worth * (mean - risk) / (mean * (1 - mean)) * kept * shares
        slope = weights[:, None] * (p - before) + p * (pull - (pull * p).sum(1, keepdims=True))
        slope = slope[:, -outputs:]
        return value, np.r_[(holds.T @ slope * onto).sum(1), slope.sum(0)] + moves / 100

    signs = Signs.of(trends, allowed_for_scores(knowledge))
    may_rise, may_fall = (
        np.where(onto > 0, up.T, np.where(onto < 0, down.T, True)).all(1)
        for up, down in (signs, signs[::-1])
    )
    bounds = [
        (-np.inf if fall else 0, np.inf if rise else 0)
        for rise, fall in zip(may_rise, may_fall, strict=True)
    ]
    bounds += [(-np.inf, np.inf)] * outputs
    moves = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return Risks(np.array(literals), moves[: len(labels), None] * onto), moves[len(labels) :]


def _statements(
    knowledge: Knowledge, rows: Rows, scores: np.ndarray, holds: np.ndarray
) -> tuple[list[_Statement], np.ndarray, np.ndarray, np.ndarray]:
    """Return the stated risks and the rows, with zero-weight rows added for each empty group."""
    rules = knowledge.circuit.class_rules
    places = [at for at, rule in enumerate(rules) if rule.risk is not None]
    groups = knowledge.firing(rows.values)[:, places] * rows.weights[:, None]
    some = np.linspace(0, len(scores) - 1, IMAGINED_ROWS).astype(int)
    unseen = np.flatnonzero(~groups.any(axis=0))
    imagined = np.repeat(np.eye(len(places))[unseen], len(some), axis=0)
    statements = []
    for place, seen, made_up in zip(places, groups.T, imagined.T, strict=True):
        label, risk = rules[place].label or 0, np.clip(rules[place].risk or 0, 1e-4, 1 - 1e-4)
        shares = np.r_[seen, made_up]
        worth = _worth(risk, seen @ (rows.labels == label), seen.sum())
        statements.append(_Statement(label, risk, shares / shares.sum(), worth))
    copies = np.tile(some, len(unseen))
    return (
        statements,
        np.vstack([scores, scores[copies]]),
        np.vstack([holds, imagined]),
        np.r_[rows.weights, np.zeros(len(copies))],
    )


def _worth(risk: float, hits: float, rows: float) -> float:
    """Return how many rows a stated risk counts as, averaged over whether it is reliable."""
    from scipy.special import betaln

    worths = np.array([1 / (ABOUT**2 * risk * (1 - risk)), VAGUE])
    a, b = risk * worths, (1 - risk) * worths
    sound, vague = betaln(a + hits, b + rows - hits) - betaln(a, b)
    chance = sigmoid(SOUND + sound - vague)
    pull = np.array([chance, 1 - chance]) @ (worths / (worths + rows + 1))
    return float((rows + 1) * pull / (1 - pull))
