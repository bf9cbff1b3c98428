"""The column to predict."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from instil.errors import InstilError, listed
from instil.tables.cells import as_text, sort_texts

UNLABELLED = -1


@dataclass(frozen=True)
class Target:
    name: str | None
    classes: tuple[Any, ...]
    """The user's own labels, in the order of a network's outputs."""

    @classmethod
    def infer(cls, y: Any, classes: Sequence[Any] | None = None) -> "Target":
        labels = as_series(y)
        name = None if labels.name is None else str(labels.name)
        if classes is None and isinstance(labels.dtype, pd.CategoricalDtype):
            classes = labels.cat.categories.tolist()
        if classes is None:
            distinct = labels.dropna().drop_duplicates()
            _refuse_measurements(name, distinct)
            by_text = dict(zip(as_text(distinct), distinct.tolist(), strict=True))
            classes = [by_text[text] for text in sort_texts(filter(None, by_text))]
        if len(classes) < 2:
            found = f"a single class, {listed(classes)}" if len(classes) else "no labels"
            raise InstilError(
                f"The target {name or 'y'!r} has {found}. Classification needs at least two: "
                "add rows of another class, or check that this is the right column."
            )
        return cls(name, tuple(classes))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The classes as text, as rules and reports spell them."""
        return tuple(as_text(pd.Series(self.classes, dtype=object)))

    def codes(self, y: Any) -> np.ndarray:
        """Each row's position in `classes`, or `UNLABELLED` where the label is missing."""
        row_codes, distinct = pd.factorize(as_series(y))
        texts = as_text(pd.Series(distinct))
        codes = pd.Index(self.names).get_indexer(texts)
        if len(unknown := texts[(codes < 0) & texts.notna()]):
            raise InstilError(
                f"The label {listed(unknown)} is not among the classes {listed(self.names)}. "
                "Correct it, or add it to classes=."
            )
        return np.append(codes, UNLABELLED)[row_codes].astype(np.int64)

    def labels(self, codes: np.ndarray) -> pd.Series:
        """The inverse of `codes`."""
        return pd.Series(self.classes, name=self.name).reindex(codes).reset_index(drop=True)


def as_series(y: Any) -> pd.Series:
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        return y.iloc[:, 0]
    if np.ndim(y) != 1:
        raise InstilError(
            f"y must hold one label per row, but has the shape {np.shape(y)}. "
            "Pass one column, such as table['label']."
        )
    return y if isinstance(y, pd.Series) else pd.Series(y)


def _refuse_measurements(name: str | None, distinct: pd.Series) -> None:
    if distinct.dtype.kind == "f" and len(distinct) > 20 and (distinct % 1 != 0).any():
        raise InstilError(
            f"The target {name or 'y'!r} holds {len(distinct)} different measurements, not "
            "classes, and regression is not supported. Group the values into classes."
        )
