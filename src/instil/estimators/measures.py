"""The statistics in a profile, and the effective sample size of each."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from instil.data.parting import Parting
from instil.data.sample import Sample


class Key(NamedTuple):
    measure: str
    subject: str = ""
    detail: Any = None


class Mean(NamedTuple):
    """A mean over some rows. `spread` is None for values from 0 to 1, such as proportions."""

    value: float
    rows: int
    spread: float | None = None


class Clustering(NamedTuple):
    """How alike the training rows of one subject are."""

    column: str | None
    """The column that holds the subjects' ids."""
    size: float
    """How many rows the subject of an average row has."""
    correlations: dict[str, float]
    """The within-subject correlation of each column's ranks. The labels have the key ""."""

    @classmethod
    def of(cls, sample: Sample, parting: Parting) -> "Clustering":
        column, subjects = parting.group_column, parting.subjects
        if subjects is None or (size := _size(subjects)) == 1:
            return cls(column, 1.0, {})
        cells = pd.DataFrame(sample.values, columns=sample.schema.names)
        ranks = cells.assign(**{"": sample.labels}).rank(na_option="bottom")
        ranks = ranks.drop(columns=[column], errors="ignore") - (len(ranks) + 1) / 2
        effects = (ranks.groupby(subjects).sum() ** 2).sum() / (ranks**2).sum()
        return cls(column, size, ((effects - 1) / (size - 1)).fillna(0).clip(0, 1).to_dict())

    def discounted(
        self, means: Mapping[Key, Mean], table: pd.DataFrame | None = None
    ) -> dict[Key, Mean]:
        """Divide the row counts by Kish's design effect, for the training rows or a new `table`."""
        if table is None:
            size = self.size
        elif self.column in table:
            size = _size(Parting.of(table, self.column, None).subjects)
        else:
            size = min(self.size, len(table))
        # Rules, answers and errors may follow any column.
        most, found = max(self.correlations.values(), default=0.0), {}
        for key, mean in means.items():
            correlation = self.correlations.get(key.subject, most) if key.subject else most
            rows = round(mean.rows / (1 + correlation * (size - 1)))
            found[key] = mean._replace(rows=max(rows, 1))
        return found


def _size(subjects: Any) -> float:
    return float((np.unique(subjects, return_counts=True)[1] ** 2).sum() / len(subjects))
