"""The column to predict: classes, or a number."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from instil.data.cells import as_numbers, as_pandas, as_text, sort_texts
from instil.data.columns import ANSWERS
from instil.data.labels import class_spelt, main_spellings
from instil.errors import InstilError, listed

UNLABELLED = -1

MOST_CLASSES = 1000
_LEAST_ROWS_PER_CLASS = 3


@dataclass(frozen=True)
class Target(ABC):
    """The column to predict.

    Labels are coded as positions in `classes`, or as numbers. Outputs are `[rows, outputs]`, and
    hold log-probabilities or one number.
    """

    name: str | None
    classes: tuple[Any, ...] = ()
    """The user's own labels, in the order of a network's outputs. It is empty in regression."""

    is_numeric: ClassVar[bool]

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The classes as text, as rules and reports spell them."""
        return tuple(as_text(pd.Series(self.classes, dtype=object)))

    @property
    def yes(self) -> int | None:
        """Of two classes, the position of the one that is 1, True or yes."""
        answers = [(ANSWERS | {"-1": False}).get(name.casefold()) for name in self.names]
        return answers.index(True) if answers in ([True, False], [False, True]) else None

    def of_interest(self, second_share: float) -> int | None:
        """Of two classes, the one that means yes, or else the rarer. None for other targets."""
        if len(self.classes) != 2:
            return None
        return int(second_share <= 0.5) if self.yes is None else self.yes

    @abstractmethod
    def codes(self, y: Any) -> np.ndarray:
        """Each row's position in `classes`, or its number. A missing one is -1, or NaN."""

    @abstractmethod
    def labels(self, codes: np.ndarray) -> pd.Series:
        """The inverse of `codes`."""

    @abstractmethod
    def strata(self, codes: np.ndarray) -> np.ndarray:
        """Return each row's stratum for splitting or dropping rows, or -1 if it has no label."""

    @abstractmethod
    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """Convert outputs to predicted codes."""

    @abstractmethod
    def errors(self, predicted: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """For each row, whether its class is wrong, or its squared error."""

    @abstractmethod
    def error_spread(self, mean: float) -> float:
        """About the standard deviation of `errors`, given their mean."""

    @abstractmethod
    def check_splittable(self, codes: np.ndarray) -> None:
        """Refuse labels that are too few to make both training and test rows."""


class ClassTarget(Target):
    is_numeric = False

    @classmethod
    def of(cls, y: Any, classes: Sequence[Any] | None = None) -> Self:
        labels = as_series(y)
        name = _name(labels)
        if classes is None:
            classes = _classes_in(labels)
        _check_few(len(classes), name)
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

    def __str__(self) -> str:
        return f"{self.outputs} classes"

    def codes(self, y: Any) -> np.ndarray:
        row_codes, distinct = pd.factorize(as_series(y))
        texts = as_text(pd.Series(distinct))
        codes = pd.Index(self.names).get_indexer(texts)
        for place in np.flatnonzero((codes < 0) & texts.notna())[:MOST_CLASSES]:
            codes[place] = class_spelt(texts[place], self.names)
        if len(unknown := texts[(codes < 0) & texts.notna()]):
            raise InstilError(
                f"The label {listed(unknown)} is not among the classes {listed(self.names)}. "
                "Correct it, or add it to classes=."
            )
        return np.append(codes, UNLABELLED)[row_codes].astype(np.int64)

    def labels(self, codes: np.ndarray) -> pd.Series:
        return pd.Series(self.classes, name=self.name).reindex(codes).reset_index(drop=True)

    def strata(self, codes: np.ndarray) -> np.ndarray:
        return codes

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.argmax(axis=1)

    def errors(self, predicted: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return (predicted != codes).astype(float)

    def error_spread(self, mean: float) -> float:
        return math.sqrt(min(mean, 0.5) * (1 - min(mean, 0.5)))

    def check_splittable(self, codes: np.ndarray) -> None:
        counts = np.bincount(codes, minlength=len(self.classes))
        if np.count_nonzero(counts) < 2:
            raise InstilError("The labelled rows hold a single class. Add rows of another class.")
        small = [
            f"{name!r} has {count}"
            for name, count in zip(self.names, counts, strict=True)
            if 0 < count < _LEAST_ROWS_PER_CLASS
        ]
        if small:
            raise InstilError(
                f"A class needs {_LEAST_ROWS_PER_CLASS} rows to be split into training and test "
                f"rows, but {', '.join(small[:8])}. Add rows, correct a misspelt label, or merge "
                "or remove the class."
            )


class NumberTarget(Target):
    is_numeric = True

    @classmethod
    def of(cls, y: Any) -> Self:
        target = cls(_name(as_series(y)))
        if np.isnan(target.codes(y)).all():
            raise InstilError(f"The target {target.name or 'y'!r} is empty. Name another column.")
        return target

    def __str__(self) -> str:
        return "a number"

    def codes(self, y: Any) -> np.ndarray:
        return as_numbers(self.name or "y", as_series(y))

    def labels(self, codes: np.ndarray) -> pd.Series:
        return pd.Series(codes, name=self.name)

    def strata(self, codes: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(codes), UNLABELLED, 0)

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    def errors(self, predicted: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return (predicted - codes) ** 2

    def error_spread(self, mean: float) -> float:
        return math.sqrt(2) * mean

    def check_splittable(self, codes: np.ndarray) -> None:
        if len(codes) < 2 * _LEAST_ROWS_PER_CLASS or not np.ptp(codes):
            raise InstilError(
                f"A regression needs {2 * _LEAST_ROWS_PER_CLASS} rows and a target that varies. "
                "Add rows, or check that this is the right column."
            )


def _classes_in(labels: pd.Series) -> list[Any]:
    """In the order of a categorical column's categories, and otherwise sorted."""
    counts = labels.value_counts(sort=False)
    # Twice the limit leaves room for other spellings.
    if len(counts) > 2 * MOST_CLASSES:
        _check_few(len(counts), _name(labels))
    by_text: dict[str, Any] = {}
    totals: Counter[str] = Counter()
    for text, label, count in zip(
        as_text(counts.index), counts.index.tolist(), counts, strict=True
    ):
        if text:
            by_text[text] = label
            totals[text] += count
    kept = set(main_spellings(totals))
    is_categorical = isinstance(labels.dtype, pd.CategoricalDtype)
    return [by_text[t] for t in (by_text if is_categorical else sort_texts(by_text)) if t in kept]


def _check_few(classes: int, name: str | None) -> None:
    if classes > MOST_CLASSES:
        raise InstilError(
            f"The target {name or 'y'!r} has {classes:,} different labels, and the limit is "
            f"{MOST_CLASSES:,} classes. Check that it is the right column. If it is a number, "
            "use --task regression, or RuleRegressor."
        )


def target_of(name: str | None, classes: Iterable[Any]) -> Target:
    """Make a target with these classes, or a numeric one if there are none."""
    classes = tuple(classes)
    return ClassTarget(name, classes) if classes else NumberTarget(name)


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
