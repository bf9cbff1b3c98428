"""Columns and helpers cut into a few bins each, so that a histogram finds the best test."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from instil.data.sample import Sample
from instil.data.schema import Kind
from instil.knowledge.analysis.cut_points import cuts

_FEWEST_BINS, _EVEN_BINS, _MOST_BINS, _BINS_IN_ALL = 30, 128, 254, 30_000
_MOST_SHARPENED = 6
_CELLS_AT_ONCE = 1_000_000
_PENALTY_PER_CATEGORY = 0.15
"""The extra penalty for each category that a test lists, as a share of the test's own."""


@dataclass(frozen=True, eq=False)
class Feature:
    """A column or helper, and its bins.

    Bin 0 holds missing cells; rare categories share the last.
    """

    column: int | None
    cuts: np.ndarray | None = None
    categories: np.ndarray | None = None
    helper: int | None = None
    """The literal of a helper, whose two categories are false and true."""

    @property
    def size(self) -> int:
        return sum(len(each) for each in (self.cuts, self.categories) if each is not None)

    def code(self, cells: np.ndarray) -> np.ndarray:
        if self.categories is None:
            assert self.cuts is not None
            bins = np.searchsorted(self.cuts, cells)
        else:
            bins = np.searchsorted(self.categories, cells)
            bins[np.append(self.categories, -2)[bins] != cells] = self.size
        return np.where(np.isnan(cells), 0, bins + 1).astype(np.uint8)


class Test(NamedTuple):
    feature: int
    passes: np.ndarray
    """Whether each bin passes the test."""
    penalty: float


Score = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Scores a test from the total gain and total weight of the rows that pass it."""


@dataclass(frozen=True, eq=False)
class Bins:
    features: Sequence[Feature]
    cells: Sequence[np.ndarray]

    @classmethod
    def of(cls, sample: Sample, columns: Sequence[int], truths: dict[int, np.ndarray]) -> "Bins":
        """Bin the columns and helpers. Helpers come first, so that they win ties.

        `truths` maps each helper's literal to 1 (true), -1 (false) or 0 (unknown) for each row.
        """
        features = [Feature(None, categories=np.arange(2), helper=literal) for literal in truths]
        cells = [np.array([np.nan, 1, 0])[truth] for truth in truths.values()]
        most_cuts = int(np.clip(_BINS_IN_ALL // max(len(columns), 1), _FEWEST_BINS, _EVEN_BINS))
        for position in columns:
            cells.append(own := sample.values[:, position])
            if (column := sample.schema.columns[position]).kind is Kind.CATEGORY:
                counts = np.bincount(own[own >= 0].astype(int), None, len(column.categories))
                kept = np.sort(np.argsort(-counts, kind="stable")[:_MOST_BINS])
                features.append(Feature(position, categories=kept[~column.withheld[kept]]))
            else:
                features.append(Feature(position, cuts=cuts(own, most_cuts)))
        return cls(features, cells)

    @cached_property
    def codes(self) -> np.ndarray:
        """Each cell's bin, as uint8 `[features, rows]`."""
        return np.array(list(map(Feature.code, self.features, self.cells, strict=False)))

    def part(self, rows: np.ndarray | slice, features: Sequence[Feature]) -> "Bins":
        """Select some rows, and bin them by `features`, whose cuts may be new."""
        cells = {(f.column, f.helper): c for f, c in zip(self.features, self.cells, strict=True)}
        return Bins(features, [cells[each.column, each.helper][rows] for each in features])

    def sharpened(self, tests: Iterable[Test]) -> "Bins":
        """Only the features of these tests, with finer cuts around their first few thresholds."""
        near: dict[int, dict[int, None]] = defaultdict(dict)
        for test in tests:
            near[test.feature] |= dict.fromkeys(np.flatnonzero(np.diff(test.passes[1:])).tolist())
        features = []
        for place in sorted(near):
            feature, cells = self.features[place], self.cells[place]
            if feature.cuts is not None:
                chosen = [cut for cut in near[place] if cut < feature.size][:_MOST_SHARPENED]
                ends, each = np.pad(feature.cuts, 1, constant_values=(-np.inf, np.inf)), []
                for cut in chosen:
                    low, high = ends[cut], ends[cut + 2]
                    inside = cells[(low < cells) & (cells <= high)]
                    each.append(cuts(inside, (_MOST_BINS - feature.size) // len(chosen)))
                feature = replace(feature, cuts=np.unique(np.concatenate([feature.cuts, *each])))
            features.append(feature)
        return self.part(slice(None), features)

    def passing(self, test: Test, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return test.passes[self.codes[test.feature][rows]]

    def best_test(
        self, rows: np.ndarray, gains: np.ndarray, weights: np.ndarray, score: Score, penalty: float
    ) -> tuple[float, Test]:
        """The test whose passing `rows` score most, and that score less its penalty."""
        sums, counts = self._histograms(rows, gains, weights)
        is_category = np.array([[each.cuts is None] for each in self.features])
        places = np.arange(1, sums.shape[1])
        # The best set of categories is a run of them, once they are sorted by their mean gain.
        with np.errstate(invalid="ignore", divide="ignore"):
            order = np.argsort(np.where(is_category, (sums / counts)[:, 1:], places), kind="stable")
        both = np.stack([sums, counts])
        below = np.take_along_axis(both[..., 1:], order[None], axis=2)
        seen = (below[1] > 0).cumsum(axis=1)
        below = below.cumsum(axis=2)
        known = np.stack([below, below[..., -1:] - below], axis=1)
        missing = both[:, None, :, :1]
        passed = np.stack([known, known + missing], axis=1) if missing.any() else known[:, None]
        listed = np.minimum(seen, seen[:, -1:] - seen) * is_category
        penalties = penalty * (1 + _PENALTY_PER_CATEGORY * (listed - 1).clip(0))
        scores = score(*passed) - penalties
        # Letting missing cells pass makes the rule longer, so it has a penalty.
        scores[1:] -= penalty / 4
        with_missing, above, feature, cut = np.unravel_index(scores.argmax(), scores.shape)

        passes = np.zeros(256, dtype=bool)
        if is_category[feature]:
            passes[1 + order[feature, : cut + 1]] = True
            # A category that these rows lack joins the larger side, since the smaller is listed.
            passes[np.append(counts[feature], np.zeros(256 - counts.shape[1])) == 0] = (
                2 * seen[feature, cut] > seen[feature, -1]
            )
        else:
            # Thresholds across a gap tie, and the middle one is the safest.
            tied = np.flatnonzero(seen[feature] == seen[feature, cut])
            at_an_end = seen[feature, cut] in (0, seen[feature, -1])
            last = (255 if seen[feature, cut] else -1) if at_an_end else tied[len(tied) // 2]
            passes[1 : last + 2] = True
        passes ^= bool(above)
        passes[0] = with_missing
        total = penalties[feature, cut] + with_missing * penalty / 4
        return float(scores.max()), Test(int(feature), passes, float(total))

    def _histograms(self, rows: np.ndarray, *weights: np.ndarray) -> np.ndarray:
        """Sum each array of weights in each bin: `[weights, features, bins]`."""
        width = 2 + max(feature.size for feature in self.features)
        found = np.empty((len(weights), len(self.features), width))
        at_once = max(1, _CELLS_AT_ONCE // max(len(rows), 1))
        for start in range(0, len(self.features), at_once):
            codes = self.codes[start : start + at_once].take(rows, axis=1)
            places = (codes + width * np.arange(len(codes))[:, None]).ravel()
            for histogram, each in zip(found, weights, strict=True):
                totals = np.bincount(places, np.tile(each, len(codes)), len(codes) * width)
                histogram[start : start + at_once] = totals.reshape(-1, width)
        return found
