"""Splits a row's score among the rules and columns, so that the parts add up to it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from instil.knowledge.knowledge import Knowledge

_MOST_LOG_ODDS = 30.0
"""The limit on log-odds, which keeps the score of a certain or impossible class finite."""


class Contributions(NamedTuple):
    base: np.ndarray
    """`[rows]`: the score of a typical training row."""
    rules: np.ndarray
    """`[rows, class rules]`."""
    columns: np.ndarray
    """`[rows, columns]`."""

    def adding_up_to(self, scores: np.ndarray) -> "Contributions":
        """Adjust the parts, which come from a linear approximation, to add up to `scores`."""
        parts = np.hstack([self.rules, self.columns])
        parts = shared_out(parts, scores - self.base)
        rules, columns = np.hsplit(parts, [self.rules.shape[1]])
        return Contributions(scores - parts.sum(axis=1), rules, columns)


def shared_out(parts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Adjust each row's parts in proportion to their sizes, so that they add up to its total."""
    sizes = np.abs(parts).sum(axis=1, keepdims=True)
    return parts + (totals[:, None] - parts.sum(axis=1, keepdims=True)) * np.abs(
        parts
    ) / sizes.clip(1e-300)


def scores_of(knowledge: Knowledge, outputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The number, or the log-odds of each row's class in `labels` against all the others."""
    if knowledge.target.is_numeric:
        return outputs[:, 0]
    is_own = labels[:, None] == np.arange(outputs.shape[1])
    rest = np.logaddexp.reduce(np.where(is_own, -np.inf, outputs), axis=1)
    return (outputs[is_own] - rest).clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)


def typical_row(knowledge: Knowledge) -> np.ndarray:
    """A reference row, with each numeric input at its mean and every other cell missing."""
    row, encoder = np.full(len(knowledge.schema.columns), np.nan), knowledge.encoder
    row[encoder.numeric] = encoder.centre + encoder.fill
    return row


def along_paths(
    knowledge: Knowledge, score: Callable[[np.ndarray], np.ndarray], values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For any model: the typical row's score, and what each column adds to it.

    The typical row's cells are replaced by a row's own, one at a time. The changes in score are
    averaged over the table's column order and its reverse.
    """
    schema, typical = knowledge.schema, typical_row(knowledge)
    read = [at for at, column in enumerate(schema.columns) if column.is_read]
    found = np.zeros(values.shape)
    base = score(np.broadcast_to(typical, values.shape).copy())
    for order in (read, read[::-1]):
        cells, before = np.broadcast_to(typical, values.shape).copy(), base
        for column in order:
            cells[:, column] = values[:, column]
            found[:, column] += ((after := score(cells)) - before) / 2
            before = after
    return base, found
