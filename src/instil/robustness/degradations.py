"""Ways to degrade training rows. Each reads only the rows it is given, and never alters them."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Protocol

import numpy as np
import pandas as pd

from instil.data.encoding import mean_and_spread
from instil.data.sample import Sample
from instil.data.schema import Kind
from instil.errors import InstilError
from instil.robustness.runs import CLEAN


class Degradation(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def levels(self) -> tuple[float, ...]:
        """The levels that a study uses unless it is given others."""

    def check(self, level: float) -> None:
        """Raise an `InstilError` if the level is impossible."""

    def degrade(self, sample: Sample, level: float, rng: np.random.Generator) -> Sample: ...


@dataclass(frozen=True)
class Drop:
    """Remove a share `level` of each class, keeping at least one row of it."""

    name: ClassVar[str] = "drop"
    levels: ClassVar[tuple[float, ...]] = (0.5, 0.75, 0.9, 0.95)

    def check(self, level: float) -> None:
        _require(self, level, lambda share: 0 < share < 1, "a share above 0 and below 1")

    def degrade(self, sample: Sample, level: float, rng: np.random.Generator) -> Sample:
        by_class = np.lexsort((rng.random(len(sample)), sample.strata))
        _, starts, sizes = np.unique(sample.strata[by_class], return_index=True, return_counts=True)
        kept = np.arange(len(sample)) < np.repeat(starts + self.quotas(sizes, level), sizes)
        return sample.take(np.sort(by_class[kept]))

    @staticmethod
    def quotas(sizes: np.ndarray, level: float) -> np.ndarray:
        """How many rows are kept of each class, given the classes' sizes."""
        return np.maximum(sizes - np.rint(level * sizes), 1)


@dataclass(frozen=True)
class Noise:
    """Add N(0, (level·s)²) to numbers, and swap categories with probability P(|N(0, level²)| > ½).

    s is the column's standard deviation or, with `raw_units`, 1. Ids are left alone.
    """

    raw_units: bool = False
    name: ClassVar[str] = "noise"
    levels: ClassVar[tuple[float, ...]] = (0.25, 0.5, 1.0)

    def check(self, level: float) -> None:
        _require(self, level, lambda size: size > 0, "a number above 0")

    def degrade(self, sample: Sample, level: float, rng: np.random.Generator) -> Sample:
        values = sample.values.copy(order="F")
        swap_chance = math.erfc(0.5 / (level * math.sqrt(2)))
        for column, cells in zip(sample.schema.columns, values.T, strict=True):
            if column.is_concept or not column.is_read or np.isnan(cells).all():
                continue
            if column.kind is Kind.CATEGORY:
                known = cells >= 0
                swapped = known & (rng.random(len(cells)) < swap_chance)
                cells[swapped] = _others(cells[swapped], np.unique(cells[known]), rng)
            else:
                spread = 1.0 if self.raw_units else mean_and_spread(cells[:, None])[1][0]
                noisy = cells + rng.normal(0, level * spread, len(cells))
                if column.integer:
                    noisy = np.rint(noisy).clip(np.nanmin(cells), np.nanmax(cells))
                cells[:] = noisy
        return replace(sample, values=sample.schema.retested(values))


@dataclass(frozen=True)
class Flip:
    """Give exactly a share `level` of the labelled rows another class, drawn evenly."""

    name: ClassVar[str] = "flip"
    levels: ClassVar[tuple[float, ...]] = (0.1, 0.2, 0.3, 0.4)

    def check(self, level: float) -> None:
        check_share(self, level)

    def degrade(self, sample: Sample, level: float, rng: np.random.Generator) -> Sample:
        labels = sample.labels.copy()
        labelled = np.flatnonzero(sample.labelled)
        flipped = rng.choice(labelled, round(level * len(labelled)), replace=False)
        labels[flipped] = _others(labels[flipped], np.unique(labels[labelled]), rng)
        return replace(sample, labels=labels)


@dataclass(frozen=True)
class Confuse:
    """A degradation that relabels a share of one class's training rows as another class.

    It imitates a systematic labelling mistake, where "flip" makes random ones. Pass it to `study`
    in ``degrade=``. Its level is the share of the class that is relabelled, above 0 and at most 1.
    It is for classification only.

    Parameters
    ----------
    source : class label or None, default=None
        The class whose rows get the wrong label. None means the rarest class in the training rows,
        other than `mistaken_for`.
    mistaken_for : class label or None, default=None
        The label that those rows get. None means the commonest class other than `source`.

    Attributes
    ----------
    name : str
        "confuse", which is its name in a study's tables and report.
    levels : tuple of float
        The levels that a study uses unless it is given others: 0.1, 0.2, 0.3 and 0.4.

    Examples
    --------
    >>> import instil
    >>> X, y, theory = instil.load_dataset("iris")
    >>> confuse = instil.Confuse("virginica", mistaken_for="versicolor")
    >>> result = instil.study(
    ...     X, y, theory, methods=["rules"], degrade={confuse: [0.4]},
    ...     repeats=2, epochs=2, jobs=1, progress=False,
    ... )
    >>> result.scores["degradation"].unique().tolist()
    ['confuse']
    """

    source: Hashable | None = None
    mistaken_for: Hashable | None = None
    name: ClassVar[str] = "confuse"
    levels: ClassVar[tuple[float, ...]] = (0.1, 0.2, 0.3, 0.4)

    def check(self, level: float) -> None:
        check_share(self, level)

    def degrade(self, sample: Sample, level: float, rng: np.random.Generator) -> Sample:
        present, counts = np.unique(sample.labels[sample.labelled], return_counts=True)
        by_size = present[np.argsort(counts, kind="stable")]
        source, other = sample.target.codes([self.source, self.mistaken_for])
        source = by_size[by_size != other][0] if self.source is None else source
        other = by_size[by_size != source][-1] if self.mistaken_for is None else other
        labels, rows = sample.labels.copy(), np.flatnonzero(sample.labels == source)
        labels[rng.choice(rows, round(level * len(rows)), replace=False)] = other
        return replace(sample, labels=labels)


@dataclass(frozen=True)
class Missing:
    """Blank exactly a share `level` of the cells that networks or rules read."""

    name: ClassVar[str] = "missing"
    levels: ClassVar[tuple[float, ...]] = (0.1, 0.25, 0.5)

    def check(self, level: float) -> None:
        _require(self, level, lambda share: 0 < share < 1, "a share above 0 and below 1")

    def degrade(self, sample: Sample, level: float, rng: np.random.Generator) -> Sample:
        values = sample.values.copy()
        cells = np.flatnonzero(
            np.broadcast_to([c.is_read for c in sample.schema.columns], values.shape)
        )
        values.flat[rng.choice(cells, round(level * len(cells)), replace=False)] = np.nan
        return replace(sample, values=sample.schema.retested(values))


@dataclass(frozen=True)
class Outliers:
    """Add `level` junk rows per row, with uniformly random cells and random labels."""

    name: ClassVar[str] = "outliers"
    levels: ClassVar[tuple[float, ...]] = (0.1, 0.25, 0.5)

    def check(self, level: float) -> None:
        _require(self, level, lambda share: 0 < share <= 10, "a number above 0 and at most 10")

    def degrade(self, sample: Sample, level: float, rng: np.random.Generator) -> Sample:
        count = round(level * len(sample))

        def drawn(cells: np.ndarray, is_coded: bool, is_whole: bool = False) -> np.ndarray:
            if not len(known := cells[cells >= 0 if is_coded else ~np.isnan(cells)]):
                return np.full(count, np.nan)
            if is_coded:
                return rng.choice(np.unique(known), count)
            numbers = rng.uniform(known.min(), known.max() + is_whole, count)
            return np.floor(numbers) if is_whole else numbers

        columns = zip(sample.schema.columns, sample.values.T, strict=True)
        added = np.column_stack([drawn(v, c.kind is Kind.CATEGORY, c.integer) for c, v in columns])
        added = sample.schema.retested(added)
        return sample.extended(added, drawn(sample.labels, not sample.target.is_numeric))


@dataclass(frozen=True)
class Custom:
    """A user's own function `(X, y, level, rng) -> (X, y)`, or object with it as `degrade`.

    Its `name` and `levels` attributes are used where it has them.
    """

    source: Any

    def __post_init__(self) -> None:
        if not callable(self._function):
            raise InstilError(
                f"{self.source!r} is not a degradation. Pass a name, a function "
                "(X, y, level, rng) -> (X, y), or an object with such a method called degrade."
            )
        if self.name == CLEAN:
            raise InstilError(f"The name {CLEAN!r} marks clean runs. Rename the degradation.")

    @property
    def name(self) -> str:
        fallback = getattr(self.source, "__name__", type(self.source).__name__)
        return str(getattr(self.source, "name", fallback))

    @property
    def levels(self) -> tuple[float, ...]:
        return tuple(getattr(self.source, "levels", (0.25, 0.5, 0.75)))

    def check(self, level: float) -> None:
        _require(self, level, lambda _: True, "a finite number")

    def degrade(self, sample: Sample, level: float, rng: np.random.Generator) -> Sample:
        match self._function(*sample.frames(), level, rng):
            case (pd.DataFrame() as X, y) if len(X):
                try:
                    return _with_origins(Sample.of(X, y, sample.schema, sample.target), X, sample)
                except InstilError as error:
                    raise InstilError(
                        f"The degradation {self.name!r} returned rows that cannot be used. {error}"
                    ) from error
        raise InstilError(
            f"The degradation {self.name!r} returned no rows at level {level:g}. It must return "
            "(X, y): a DataFrame of at least one row, and its labels."
        )

    @property
    def _function(self) -> Any:
        return getattr(self.source, "degrade", self.source)


DEGRADATIONS: dict[str, Degradation] = {
    each.name: each for each in (Drop(), Noise(), Flip(), Confuse(), Missing(), Outliers())
}


def _with_origins(degraded: Sample, X: pd.DataFrame, clean: Sample) -> Sample:
    """Give each degraded row the subject and time of the clean row with the same index."""
    if not clean.has_subjects and clean.times is None:
        return degraded
    places = pd.RangeIndex(len(clean)).get_indexer(X.index)
    is_new = places < 0
    places[is_new] = len(clean) + np.arange(is_new.sum())
    origins = clean.extended(degraded.values[is_new], degraded.labels[is_new]).take(places)
    groups = origins.groups if clean.has_subjects else None
    return replace(degraded, groups=groups, times=origins.times, has_subjects=clean.has_subjects)


def _others(codes: np.ndarray, choices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each code, another of the sorted `choices`, drawn evenly; itself if there is no other."""
    if len(choices) < 2:
        return codes
    steps = rng.integers(1, len(choices), len(codes))
    return choices[(np.searchsorted(choices, codes) + steps) % len(choices)]


def check_share(degradation: Degradation, level: float) -> None:
    _require(degradation, level, lambda share: 0 < share <= 1, "a share above 0 and at most 1")


def _require(
    degradation: Degradation, level: Any, allowed: Callable[[Any], bool], wanted: str
) -> None:
    if not (isinstance(level, Real) and math.isfinite(level) and allowed(level)):
        raise InstilError(
            f"The degradation {degradation.name!r} cannot have the level {level}. Use {wanted}. "
            "Clean runs are always included, and need no level."
        )
