"""Labelled rows in coded form: what splits, degradations and encoders pass around."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from instil.data.schema import Schema
from instil.data.target import UNLABELLED, Target
from instil.errors import InstilError


@dataclass(frozen=True, eq=False)
class Sample:
    schema: Schema
    target: Target
    values: np.ndarray
    """float64 `[rows, columns]`, as `Schema.values` gives."""
    labels: np.ndarray
    """`[rows]`, as `Target.codes` gives."""

    @classmethod
    def of(cls, X: pd.DataFrame, y: Any, schema: Schema, target: Target) -> "Sample":
        values, labels = schema.values(X), target.codes(y)
        if len(values) != len(labels):
            raise InstilError(
                f"X has {len(values)} rows and y has {len(labels)}. Pass one label per row."
            )
        return cls(schema, target, values, labels)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def labelled(self) -> np.ndarray:
        return ~np.isnan(self.labels) if self.target.is_numeric else self.labels != UNLABELLED

    @property
    def strata(self) -> np.ndarray:
        """The groups that a split or a drop keeps in proportion: one, in regression."""
        return np.where(self.labelled, 0, UNLABELLED) if self.target.is_numeric else self.labels

    def take(self, rows: np.ndarray) -> "Sample":
        return replace(self, values=self.values[rows], labels=self.labels[rows])

    def own_order(self) -> np.ndarray:
        """An order that depends on the rows' contents alone, so that shuffling changes no fit."""
        cells = pd.DataFrame(np.column_stack([self.values, self.labels]))
        return np.argsort(pd.util.hash_pandas_object(cells, index=False).to_numpy(), kind="stable")

    def extended(self, values: np.ndarray, labels: np.ndarray) -> "Sample":
        values, labels = np.vstack([self.values, values]), np.append(self.labels, labels)
        return replace(self, values=values, labels=labels)

    def frames(self) -> tuple[pd.DataFrame, pd.Series]:
        return self.schema.frame(self.values), self.target.labels(self.labels)


def mixed_rows(
    rows: int, shape: tuple[int, int], share: Any, random: np.random.Generator
) -> np.ndarray:
    """For each cell of a new table, the row to copy it from: one of two, the first for `share`."""
    first, second = random.integers(rows, size=(2, shape[0], 1))
    return np.where(random.random(shape) < share, first, second)
