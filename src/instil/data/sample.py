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
    """Rows and their labels as arrays, which is how a method gets its training rows.

    Parameters
    ----------
    schema : Schema
        The table's columns. `schema.names` lists them.
    target : Target
        What is predicted. `target.classes` lists the classes, and is empty in regression.
    values : numpy.ndarray of shape (rows, columns)
        The cells as float64. A category is a whole-number code, and a missing cell is NaN.
    labels : numpy.ndarray of shape (rows,)
        Each row's position in `target.classes`, or -1 if it has no label. In regression it
        is the row's number, or NaN.
    weights : numpy.ndarray of shape (rows,), optional
        How much each row counts. By default all count the same.
    groups : numpy.ndarray of shape (rows,), optional
        Rows with the same integer here are never separated by a split. By default each row is its
        own group.
    times : numpy.ndarray of shape (rows,), optional
        When each row was made, as a number that grows with time. Tuning holds out the latest rows.
    has_subjects : bool, default False
        Whether the user gave the groups. Otherwise a group holds only copies of one row.

    Attributes
    ----------
    labelled : numpy.ndarray of shape (rows,)
        Whether each row has a label.

    Examples
    --------
    >>> import instil
    >>> X, y, theory = instil.load_dataset("iris")
    >>> knowledge, sample = theory.bind_rows(X, y)
    >>> sample.take(np.array([0, 50, 100])).labels.tolist()
    [0, 1, 2]
    """

    schema: Schema
    target: Target
    values: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    has_subjects: bool = False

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
        return self.strata != UNLABELLED

    @property
    def strata(self) -> np.ndarray:
        return self.target.strata(self.labels)

    def take(self, rows: np.ndarray) -> "Sample":
        """Select some rows.

        Parameters
        ----------
        rows : numpy.ndarray
            Their positions, or a Boolean mask.

        Returns
        -------
        Sample
            Those rows, with their labels, weights, groups and times.
        """
        parts = {n: getattr(self, n) for n in ("values", "labels", "weights", "groups", "times")}
        return replace(self, **{n: each[rows] for n, each in parts.items() if each is not None})

    def own_order(self) -> np.ndarray:
        """Return an order that depends only on the rows' contents, so shuffling changes no fit."""
        # A numeric label only breaks ties, so that its unit changes no fit either.
        cells = pd.DataFrame(np.column_stack([self.values, self.strata]))
        return np.lexsort([self.labels, pd.util.hash_pandas_object(cells, index=False).to_numpy()])

    def extended(self, values: np.ndarray, labels: np.ndarray) -> "Sample":
        """Append rows, each with the mean weight, the earliest time and a group of its own."""
        weights, groups, count = self.weights, self.groups, len(labels)
        return replace(
            self,
            values=np.vstack([self.values, values]),
            labels=np.append(self.labels, labels),
            weights=None if weights is None else np.pad(weights, (0, count), "mean"),
            groups=None if groups is None else np.r_[groups, groups.max() + 1 + np.arange(count)],
            times=None if self.times is None else np.pad(self.times, (0, count), "minimum"),
        )

    def frames(self) -> tuple[pd.DataFrame, pd.Series]:
        """Turn the arrays back into a table.

        Returns
        -------
        X : pandas.DataFrame
            The cells, with the table's own column names and categories.
        y : pandas.Series
            The labels, as the user wrote them.
        """
        return self.schema.frame(self.values), self.target.labels(self.labels)


def mixed_rows(
    rows: int, shape: tuple[int, int], share: Any, random: np.random.Generator
) -> np.ndarray:
    """Pick each new cell's source from two random rows, the first with probability `share`."""
    first, second = random.integers(rows, size=(2, shape[0], 1))
    return np.where(random.random(shape) < share, first, second)
