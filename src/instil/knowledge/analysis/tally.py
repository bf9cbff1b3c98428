"""Counts the rows that each clause takes, in one pass over a table."""

from typing import NamedTuple

import numpy as np

from instil.data.sample import Sample
from instil.knowledge.knowledge import Knowledge


class Tally(NamedTuple):
    covered: np.ndarray
    verdicts: np.ndarray
    """For each row, what the first rule that fires and states no risk gives, or NaN."""
    conflicts: int
    fires: np.ndarray
    """How many rows each clause fires on. The fields below are also per clause."""
    matches: np.ndarray
    """Rows on which the body holds, whether or not an earlier rule takes them."""
    scored: np.ndarray
    """The labelled rows on which it fires."""
    score: np.ndarray
    """Over those: the share that has its class, or the RMSE."""


def tally(knowledge: Knowledge, sample: Sample) -> Tally:
    exact, circuit = knowledge.exact, knowledge.circuit
    concludes = np.array([rule.label is not None for rule in circuit.rules], dtype=bool)
    is_verdict = np.array([rule.risk is None for rule in circuit.class_rules], dtype=bool)
    covered, verdicts, conflicts = np.empty(len(sample), dtype=bool), np.empty(len(sample)), 0
    fires, matches, scored, total = np.zeros((4, len(circuit.rules)))
    labelled = sample.labelled
    for rows, evaluation in exact.blocks(sample.values):
        holds = exact.truths_of(evaluation, [rule.holds for rule in circuit.rules]) > 0
        matches += (exact.truths_of(evaluation, [rule.body for rule in circuit.rules]) > 0).sum(1)
        if circuit.ordered:
            holds[concludes] &= holds[concludes].cumsum(axis=0) == 1
        fires += holds.sum(axis=1)
        firing = holds[concludes]
        if knowledge.target.is_numeric:
            given = exact.numbers_of(evaluation, circuit.values)
            points = (given - sample.labels[rows]) ** 2
        else:
            given = np.array([rule.label for rule in circuit.class_rules], dtype=float)[:, None]
            points = given == sample.labels[rows]
        covered[rows] = firing.any(axis=0)
        deciding, first = firing & is_verdict[:, None], np.full(firing.shape[1], np.nan)
        if len(decided := np.flatnonzero(deciding.any(axis=0))):
            winners = deciding.argmax(axis=0)[decided]
            first[decided] = np.broadcast_to(given, firing.shape)[winners, decided]
        verdicts[rows] = first
        conflicts += int((deciding & (given != first)).any(axis=0).sum())
        scored[concludes] += (firing & labelled[rows]).sum(axis=1)
        total[concludes] += np.where(firing & labelled[rows], points, 0).sum(axis=1)
    mean = np.where(scored > 0, total / scored.clip(1), np.nan)
    score = np.sqrt(mean) if knowledge.target.is_numeric else mean
    return Tally(covered, verdicts, conflicts, fires.astype(int), matches, scored, score)
