"""The signs that monotonicity declarations allow in each part of Anchor's model."""

from typing import NamedTuple

import numpy as np

from instil.knowledge.circuit.trends import Trend, allowed_trends
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.columns import Columns


class Signs(NamedTuple):
    """Whether each weight or split may raise or lower a score, as `[outputs, features]`."""

    may_rise: np.ndarray
    may_fall: np.ndarray

    @classmethod
    def of(cls, trends: list[Trend], allowed: list[Trend]) -> "Signs":
        """Find the signs for features with `trends`, in scores whose trends must be `allowed`."""
        rising = [[trend.within(each) for trend in trends] for each in allowed]
        falling = [[(-trend).within(each) for trend in trends] for each in allowed]
        return cls(np.array(rising, dtype=bool), np.array(falling, dtype=bool))

    @property
    def signs(self) -> np.ndarray:
        """1 or -1 where only that sign is allowed, and else 0."""
        return self.may_rise.astype(int) - self.may_fall

    @property
    def is_free(self) -> np.ndarray:
        return self.may_rise & self.may_fall

    @property
    def is_zero(self) -> np.ndarray:
        return ~(self.may_rise | self.may_fall)

    def taken(self, features: np.ndarray) -> "Signs":
        return Signs(self.may_rise[:, features], self.may_fall[:, features])


def allowed_for_scores(knowledge: Knowledge) -> list[Trend]:
    """Return the trend that each score may have. Two classes share the second one's score."""
    allowed = allowed_trends(knowledge.circuit.directions, knowledge.target.outputs)
    return allowed[1:] if len(allowed) == 2 else allowed


def input_trends(knowledge: Knowledge, columns: Columns) -> list[Trend]:
    """Return each input's trend. A flag does not move with its column."""
    stated = {each.column for each in knowledge.circuit.directions}
    numbers = [Trend((column in stated) << column) for column in columns.numeric.tolist()]
    return numbers + [Trend()] * len(columns.flagged)
