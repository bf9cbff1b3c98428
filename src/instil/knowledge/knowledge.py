"""A theory tied to a table's columns and classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from instil.data.encoding import Encoder
from instil.data.sample import Sample
from instil.data.schema import Schema, with_text_names
from instil.data.target import Target
from instil.knowledge.circuit.constraints import Constraints
from instil.knowledge.circuit.exact import Evaluation, ExactReading
from instil.knowledge.circuit.facts import Calibration, FactEncoder
from instil.knowledge.circuit.graph import FALSE, TRUE, Circuit

if TYPE_CHECKING:
    from torch import Tensor

    from instil.knowledge.circuit.logics import Logic


_CELLS_PER_BLOCK = 2_000_000
_CERTAIN = 2000.0
"""A gap in scores that leaves the lower one a probability of exactly 0."""


@dataclass(frozen=True, eq=False, repr=False)
class Knowledge:
    """What `Theory.bind` gives, and injectors take. Its scales are fitted on the bound rows."""

    schema: Schema
    target: Target
    exact: ExactReading
    calibration: Calibration
    encoder: Encoder
    counts: np.ndarray
    """The labelled rows of each class."""

    @classmethod
    def fit(cls, exact: ExactReading, sample: Sample) -> "Knowledge":
        counts = np.bincount(sample.strata[sample.labelled], minlength=sample.target.outputs)
        return cls(
            sample.schema,
            sample.target,
            exact,
            Calibration.fit(exact, sample),
            Encoder.fit(sample.schema, sample.values),
            counts,
        )

    def refit(self, sample: Sample) -> "Knowledge":
        """The same rules, with all that depends on the data fitted on other rows."""
        return Knowledge.fit(self.exact, sample)

    @cached_property
    def constraints(self) -> Constraints:
        return Constraints(self.exact, self.schema, self.target)

    @cached_property
    def fact_encoder(self) -> FactEncoder:
        return FactEncoder(self.exact, self.constraints)

    @property
    def circuit(self) -> Circuit:
        return self.exact.circuit

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels, in the order of a network's outputs."""
        return self.target.classes

    @property
    def class_literals(self) -> list[int]:
        return [self.circuit.classes.get(label, FALSE) for label in range(len(self.classes))]

    def truth(
        self, X: pd.DataFrame, logic: "str | Logic" = "exact", *, helpers: bool = False
    ) -> pd.DataFrame:
        """How true each class's rules are on each row, from 0 to 1; on request each helper too.

        In regression there is a column for each rule instead, named after its line.
        """
        X = with_text_names(X)
        names, literals = map(list, zip(*self.named_literals(helpers), strict=True))
        truth = self.read(self.schema.values(X), literals, logic)
        return pd.DataFrame(truth, index=X.index, columns=names, dtype=float)

    def named_literals(self, helpers: bool) -> list[tuple[Any, int]]:
        named = list(zip(self.classes, self.class_literals, strict=True))
        if self.target.is_numeric:
            named = [(f"line {rule.clause.line}", rule.holds) for rule in self.circuit.class_rules]
        return named + list(self.circuit.helpers.items() if helpers else ())

    def read(self, values: np.ndarray, literals: Sequence[int], logic: "str | Logic") -> np.ndarray:
        if logic == "exact":
            return self.exact.fires(values, literals)
        from instil.nn.truths import fuzzy_truth

        return fuzzy_truth(self, values, literals, logic)

    def encode(self, X: pd.DataFrame) -> "Tensor":
        """The facts that an educated module's rules read: float32 `[rows, facts]`."""
        values = self.schema.values(X)
        self.constraints.limits(values)
        return _tensor(self.facts(values))

    def inputs(self, X: pd.DataFrame) -> "Tensor":
        """The table, scaled and one-hot, for a network to read: float32 `[rows, inputs]`."""
        return _tensor(self.encoder.transform(self.schema.values(X)))

    def labels(self, y: Any) -> "Tensor":
        """Positions in `classes`, with -1 for no label; in regression, numbers, with NaN."""
        codes = self.target.codes(y)
        return _tensor(codes.astype(np.float32) if self.target.is_numeric else codes)

    def facts(self, values: np.ndarray) -> np.ndarray:
        return self.fact_encoder.encode(values, self.calibration)

    def blocks(self, values: np.ndarray) -> list[np.ndarray]:
        """The rows in parts whose facts and inputs are small, however many rules there are."""
        width = self.fact_encoder.layout.width + self.encoder.width
        return np.array_split(values, 1 + len(values) // max(64, _CELLS_PER_BLOCK // width))

    def firing(self, values: np.ndarray) -> np.ndarray:
        """`[rows, class rules]`: where each fires, which in a decision list only the first does."""
        fires = self.exact.fires(values, [rule.holds for rule in self.circuit.class_rules])
        if self.circuit.ordered and fires.size:
            fires &= np.arange(fires.shape[1]) == fires.argmax(axis=1)[:, None]
        return fires

    def verdicts(self, evaluation: Evaluation, xp: Any = np) -> Any:
        """The rules as a predictor, as scores `[rows, classes]` or numbers `[rows, 1]`.

        The first rule that fires wins. Behind it come the later ones, for where a constraint
        forbids its class, and then the commonest classes. A number falls back on the mean.
        """
        own, rules = xp.asarray, self.circuit.class_rules
        fires = self.exact.truths_of(evaluation, [TRUE, *(rule.holds for rule in rules)], xp) > 0
        ranks = own(np.array([0.5, *range(len(rules), 0, -1)])[:, None])
        ranks = xp.where(fires, ranks, 0.0)
        if self.target.is_numeric:
            centre = float(self.calibration.target[0])
            if not rules:
                return ranks.T * 0 + centre
            first = (ranks == xp.amax(ranks, 0))[1:]
            given = xp.where(first, self.exact.numbers_of(evaluation, self.circuit.values, xp), 0.0)
            return xp.where(xp.any(first, 0), xp.sum(given, 0), centre)[:, None]
        labels = np.array([-1, *(rule.label for rule in rules)])
        places = (
            np.flatnonzero((labels == label) | (labels < 0)) for label in range(len(self.classes))
        )
        best = xp.stack([xp.amax(ranks[own(each)], 0) for each in places], axis=1)
        return best * _CERTAIN + own(np.log(self.counts.clip(1e-12)))

    def conclude(self, values: np.ndarray) -> np.ndarray:
        """`verdicts` for all rows."""
        return np.concatenate([self.verdicts(each) for _, each in self.exact.blocks(values)])

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """Scores to class codes, or `[rows, 1]` to numbers."""
        return outputs[:, 0] if self.target.is_numeric else outputs.argmax(axis=1)

    def __deepcopy__(self, _memo: Any) -> "Knowledge":
        """It never changes, so the copies of an educated module share it."""
        return self

    def __repr__(self) -> str:
        target = "a number" if self.target.is_numeric else f"classes {list(self.classes)}"
        return f"<Knowledge: {len(self.circuit.rules)} clauses, {target}>"


def _tensor(array: np.ndarray) -> "Tensor":
    import torch

    return torch.from_numpy(np.array(array, order="C"))
