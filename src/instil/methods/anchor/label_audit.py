"""What Anchor learned about the labels and the rules."""

import numpy as np
import pandas as pd
import torch

from instil.data.sample import Sample
from instil.methods.anchor.anchored import AnchorNetwork
from instil.methods.anchor.anchored_classes import AnchorClassifier
from instil.methods.audit import CONTRADICTED, UNINFORMATIVE, Audit
from instil.methods.predictor import Predictor

_Z = 1.96
_LEAST_USEFUL_TRUST = 0.25
_LEAST_ROWS_FOR_NUMBERS = 5


@torch.no_grad()
def audit(predictor: Predictor, module: AnchorNetwork, sample: Sample, index: pd.Index) -> Audit:
    knowledge = predictor.knowledge
    sample, index = sample.take(sample.labelled), index[sample.labelled]
    outputs = predictor.unconstrained(sample.values)
    # A label that a constraint forces is not suspect, and one that it forbids is.
    possible = knowledge.constraints.allow_something(sample.values)
    outputs[possible] = knowledge.constraints.enforce(outputs[possible], sample.values[possible])
    raw = torch.from_numpy(outputs).T
    raw = module.outputs.standardised(raw) if sample.target.is_numeric else raw  # type: ignore[operator]
    doubt = module.channel.doubt(raw, module.outputs.targets(torch.tensor(sample.labels))).numpy()
    columns = {
        "label": sample.target.labels(sample.labels),
        "likelier": sample.target.labels(knowledge.target.decide(outputs)),
        "probability_wrong": doubt,
    }
    suspects = pd.DataFrame(columns).set_axis(index)[doubt > 0.5]

    rules, fires = knowledge.circuit.class_rules, knowledge.firing(sample.values).T
    if isinstance(module, AnchorClassifier):
        labels = np.array([rule.label for rule in rules], dtype=int)
        trust, highest = _trust_in_classes(module.channel.matrix().numpy(), fires, labels, sample)
    else:
        trust, highest = _trust_in_numbers(predictor, fires * (doubt <= 0.5), sample)
    remarks = np.select(
        [highest < 0, highest < _LEAST_USEFUL_TRUST], [CONTRADICTED, UNINFORMATIVE], ""
    )
    table = {
        "line": [rule.clause.line for rule in rules],
        "rule": [str(rule.clause) for rule in rules],
        "fires": fires.sum(axis=1),
        "trust": trust.clip(0, 1),
        "remark": remarks.tolist(),
    }
    suspects = suspects.sort_values("probability_wrong", ascending=False, kind="stable")
    return Audit(float(doubt.mean()), suspects, pd.DataFrame(table))


def _trust_in_classes(
    channel: np.ndarray, fires: np.ndarray, labels: np.ndarray, sample: Sample
) -> tuple[np.ndarray, np.ndarray]:
    """How far each rule's precision, less the noise in the labels, is from the base rate to 1.

    Also the top of its 95% interval. Both are NaN for a rule that never fires.
    """
    seen = np.column_stack([fires[:, sample.labels == k].sum(axis=1) for k in range(len(channel))])
    rows = np.where(seen.any(axis=1), seen.sum(axis=1), np.nan)
    undo = np.linalg.pinv(channel).T[labels]
    precision = (undo * seen).sum(axis=1) / rows
    base = (undo @ np.bincount(sample.labels, minlength=len(channel)) / len(sample)).clip(0, 0.999)
    # Four imagined rows keep a rule with few rows from seeming certain (Agresti and Coull).
    shares = (seen + 4 / len(channel)) / (rows + 4)[:, None]
    centre = (undo * shares).sum(axis=1)
    spread = np.sqrt(((undo**2 * shares).sum(axis=1) - centre**2) / (rows + 4))
    highest = np.maximum(centre + _Z * spread, precision)
    return (precision - base) / (1 - base), (highest - base) / (1 - base)


def _trust_in_numbers(
    predictor: Predictor, fires: np.ndarray, sample: Sample
) -> tuple[np.ndarray, np.ndarray]:
    """The share of the mean's squared error that each rule removes, and the top of its interval."""
    knowledge, exact = predictor.knowledge, predictor.knowledge.exact
    of_mean = (sample.labels - knowledge.calibration.target[0]) ** 2
    totals = np.zeros((3, len(fires)))
    for rows, evaluation in exact.blocks(sample.values):
        of_rule = (
            exact.numbers_of(evaluation, knowledge.circuit.values) - sample.labels[rows]
        ) ** 2
        saved = np.where(fires[:, rows], of_mean[rows] - of_rule, 0)
        totals += [saved.sum(axis=1), (saved**2).sum(axis=1), fires[:, rows] @ of_mean[rows]]
    saved, squares, whole = totals
    count, whole = fires.sum(axis=1), np.where(whole > 0, whole, np.nan)
    spread = np.sqrt((squares - saved**2 / count.clip(1)).clip(0))
    return saved / whole, np.where(
        count < _LEAST_ROWS_FOR_NUMBERS, np.nan, saved + _Z * spread
    ) / whole
