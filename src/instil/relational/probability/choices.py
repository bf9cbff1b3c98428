"""A program's independent random choices."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from instil.errors import InstilError
from instil.relational.probability.sweeps import summing

if TYPE_CHECKING:
    from instil.relational.grounding import Grounding


class Choices:
    """Each choice takes one of its markers, or none.

    Weights have a row for each marker, in the grounding's order, and then one for each choice's
    "none". A marker that is sure to hold or to fail, and is not `given` later, is in no choice.
    """

    def __init__(
        self,
        grounding: "Grounding",
        families: Iterable[Sequence[int]] = (),
        given: Iterable[int] = (),
    ) -> None:
        self.rows = {marker: row for row, marker in enumerate(grounding.markers)}
        self.members = [list(each) for each in (*grounding.exclusive, *families) if each]
        taken, later = {marker for each in self.members for marker in each}, set(given)
        if len(taken) < sum(map(len, self.members)):
            raise InstilError("A fact is in two groups of exclusive facts. Put it in one.")
        self.certain: dict[int, bool] = {}
        for marker, chance in grounding.chances.items():
            if marker not in taken:
                if chance in (0, 1) and marker not in later:
                    self.certain[marker] = bool(chance)
                else:
                    self.members.append([marker])
        self.is_several = np.array([len(each) > 1 for each in self.members], dtype=bool)
        self.of = {marker: at for at, each in enumerate(self.members) for marker in each}
        self.owners = np.array([self.of.get(m, len(self.members)) for m in self.rows], dtype=int)
        """The choice of each marker's row, or one past the last."""

    def weights_of(self, choice: int) -> list[int]:
        """The row of each outcome, with "none" last."""
        return [*(self.rows[marker] for marker in self.members[choice]), len(self.rows) + choice]

    @cached_property
    def _summing(self) -> Any:
        return summing(self.owners, len(self.members) + 1)

    def totals(self, chances: np.ndarray) -> np.ndarray:
        """The total probability of each choice's markers, and last that of the markers in none."""
        return self._summing @ chances

    def weights(self, chances: np.ndarray, rounding: float) -> tuple[np.ndarray, np.ndarray]:
        """The weights, from probabilities `[markers, batch]`, and where a choice may take "none".

        A softmax may fall short of 1 by a rounding error. That is not counted as an outcome, since
        it would swamp a tiny probability.
        """
        none = 1 - self.totals(chances)[:-1]
        is_open = ~self.is_several[:, None] | (none >= rounding)
        return np.concatenate([chances, none.clip(0) * is_open]), is_open
