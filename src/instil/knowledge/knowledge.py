"""A theory tied to a table's columns and classes."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from instil.knowledge.circuit import FALSE, Circuit
from instil.knowledge.exact import ExactReading
from instil.knowledge.facts import Calibration, FactEncoder
from instil.tables.encoding import Encoder
from instil.tables.sample import Sample
from instil.tables.schema import Schema
from instil.tables.target import UNLABELLED, Target

if TYPE_CHECKING:
    from torch import Tensor

    from instil.fuzzy.logics import Logic


@dataclass(frozen=True, eq=False, repr=False)
class Knowledge:
    """What `Theory.bind` gives, and injectors take. Its scales are fitted on the bound rows."""

    schema: Schema
    target: Target
    exact: ExactReading
    fact_encoder: FactEncoder
    calibration: Calibration
    encoder: Encoder
    commonest: int
    """The class that the rules predict where none of them fires."""

    @classmethod
    def fit(cls, circuit: Circuit, sample: Sample) -> "Knowledge":
        exact = ExactReading(circuit)
        return cls(sample.schema, sample.target, exact, FactEncoder(exact), **_fit(exact, sample))

    def refit(self, sample: Sample) -> "Knowledge":
        """The same rules, with all that depends on the data fitted on other rows."""
        return replace(self, **_fit(self.exact, sample))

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
        """How true each class's rules are on each row, from 0 to 1; on request each helper too."""
        named = self.circuit.helpers if helpers else {}
        literals = [*self.class_literals, *named.values()]
        values = self.schema.values(X)
        if logic == "exact":
            truth = self.exact.fires(values, literals)
        else:
            from instil.fuzzy.reading import fuzzy_truth

            truth = fuzzy_truth(self, values, literals, logic)
        return pd.DataFrame(truth, index=X.index, columns=[*self.classes, *named], dtype=float)

    def encode(self, X: pd.DataFrame) -> "Tensor":
        """The facts that an educated module's rules read: float32 `[rows, facts]`."""
        return _tensor(self.facts(self.schema.values(X)))

    def inputs(self, X: pd.DataFrame) -> "Tensor":
        """The table, scaled and one-hot, for a network to read: float32 `[rows, inputs]`."""
        return _tensor(self.encoder.transform(self.schema.values(X)))

    def labels(self, y: Any) -> "Tensor":
        """Labels as positions in `classes`, with -1 where one is missing: int64 `[rows]`."""
        return _tensor(self.target.codes(y))

    def facts(self, values: np.ndarray) -> np.ndarray:
        return self.fact_encoder.encode(values, self.calibration)

    def conclude(self, values: np.ndarray) -> np.ndarray:
        """The rules as a predictor: the class of the first that fires, else the commonest."""
        rules = self.circuit.class_rules
        places, signs = self.exact.locate([rule.holds for rule in rules])
        labels = np.array([rule.label for rule in rules])
        concluded = np.empty(len(values), dtype=np.int64)
        for rows, evaluation in self.exact.blocks(values):
            fires = evaluation.truths[places] == signs[:, None]
            concluded[rows] = np.where(fires.any(0), labels[fires.argmax(0)], self.commonest)
        return concluded

    def __repr__(self) -> str:
        return f"<Knowledge: {len(self.circuit.rules)} clauses, classes {list(self.classes)}>"


def _fit(exact: ExactReading, sample: Sample) -> dict[str, Any]:
    return {
        "calibration": Calibration.fit(exact, sample.values),
        "encoder": Encoder.fit(sample.schema, sample.values),
        "commonest": int(np.bincount(sample.labels[sample.labels != UNLABELLED], None, 1).argmax()),
    }


def _tensor(array: np.ndarray) -> "Tensor":
    import torch

    return torch.from_numpy(np.ascontiguousarray(array))
