"""The column to predict: classes, or a number."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from instil.data.cells import as_numbers, as_pandas, as_text, sort_texts
from instil.errors import InstilError, listed, notify

UNLABELLED = -1


@dataclass(frozen=True)
class Target:
    name: str | None
    classes: tuple[Any, ...] = ()
    """The user's own labels, in the order of a network's outputs. None in regression."""

    @classmethod
    def of_classes(cls, y: Any, classes: Sequence[Any] | None = None) -> "Target":
        labels = as_series(y)
        name = _name(labels)
        if classes is None and isinstance(labels.dtype, pd.CategoricalDtype):
            classes = labels.cat.categories.tolist()
        if classes is None:
            distinct = labels.dropna().drop_duplicates()
            by_text = dict(zip(as_text(distinct), distinct.tolist(), strict=True))
            folded = Counter(text.casefold() for text in by_text if text)
            if alike := [text for text in by_text if text and folded[text.casefold()] > 1]:
                notify(f"The labels {listed(alike)} differ only in case, and are separate classes.")
            classes = [by_text[text] for text in sort_texts(filter(None, by_text))]
        if len(classes) < 2:
            found = f"a single class, {listed(classes)}" if len(classes) else "no labels"
            raise InstilError(
                f"The target {name or 'y'!r} has {found}. Classification needs more than one "
                "class: add rows of another, or check that this is the right column."
            )
        target = cls(name, tuple(classes))
        if not all(target.names):
            raise InstilError("One of the classes is an empty text. Give it a name.")
        if len(set(target.names)) < len(classes):
            raise InstilError(f"The classes {listed(classes)} name one class twice. List it once.")
        return target

    @classmethod
    def of_numbers(cls, y: Any) -> "Target":
        target = cls(_name(as_series(y)))
        if np.isnan(target.codes(y)).all():
            raise InstilError(f"The target {target.name or 'y'!r} is empty. Name another column.")
        return target

    @property
    def is_numeric(self) -> bool:
        return not self.classes

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The classes as text, as rules and reports spell them."""
        return tuple(as_text(pd.Series(self.classes, dtype=object)))

    def codes(self, y: Any) -> np.ndarray:
        """Each row's position in `classes`, or its number. A missing one is -1, or NaN."""
        if self.is_numeric:
            return as_numbers(self.name or "y", as_series(y))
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
        if self.is_numeric:
            return pd.Series(codes, name=self.name)
        return pd.Series(self.classes, name=self.name).reindex(codes).reset_index(drop=True)


def as_series(y: Any) -> pd.Series:
    y = as_pandas(y)
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        return y.iloc[:, 0]
    if np.ndim(y) != 1:
        raise InstilError(
            f"y must hold one label per row, but has the shape {np.shape(y)}. "
            "Pass one column, such as table['label']."
        )
    return y if isinstance(y, pd.Series) else pd.Series(y if isinstance(y, list) else np.asarray(y))


def _name(labels: pd.Series) -> str | None:
    return None if labels.name in (None, "") else str(labels.name)
