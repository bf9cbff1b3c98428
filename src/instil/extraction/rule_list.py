"""A short decision list that gives the same answers as some labelled rows.

The nodes of a large decision tree are the candidate rules. The best one is inserted at its best
position, and its tests are then replaced, dropped or added to while that lowers the penalised loss.
"""

import heapq
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from instil.extraction.bins import Bins, Test

_SHARE_PER_TEST, _SHARE_PER_LIST = 0.001, 0.016
"""The share of the initial loss that a test must remove. A large budget of rules lowers it."""
_LEAVES_PER_RULE, _LEAST_LEAVES = 4, 48
_MOST_MOVES = 12


class ListRule(NamedTuple):
    tests: tuple[Test, ...]
    answer: float
    """A class's code, or a number."""


class RuleList:
    """Grows a decision list.

    Each rule must decide at least one `real` row, and each test must lower the loss by at least
    `least_penalty`.
    """

    def __init__(
        self,
        bins: Bins,
        answers: np.ndarray,
        weights: np.ndarray,
        real: np.ndarray,
        is_numeric: bool,
        least_penalty: float,
    ) -> None:
        self.bins, self._real = bins, real
        self._answers, self._weights, self._is_numeric = answers, weights, is_numeric
        self._everyone = np.arange(len(answers))
        self.rules = [ListRule((), self._best_answer(self._everyone))]
        """The last has no tests."""
        self._fires = [np.ones(len(answers), dtype=bool)]
        self._penalty = max(least_penalty, 1e-12)

    def grow(self, budget: int, length: int) -> Iterator[list[ListRule]]:
        """Yield the list after each step, until it has `length` rules or no rule improves it."""
        yield list(self.rules)
        share = min(_SHARE_PER_TEST, _SHARE_PER_LIST / budget)
        self._penalty = max(self._penalty, share * self._losses(self._owners()).sum())
        if length == 1 or not self.bins.features:
            return
        leaves = max(_LEAVES_PER_RULE * budget, _LEAST_LEAVES)
        # A first tree tells which features matter, and where their thresholds roughly lie.
        self.bins = self.bins.sharpened(
            t for rule, _ in self._proposals(leaves) for t in rule.tests
        )
        proposals = self._proposals(leaves) if self.bins.features else []
        # Tidying may drop a rule, which makes room for another.
        for _ in range(2 * budget if proposals else 0):
            if len(self.rules) == length or not self._insert(proposals):
                self._tidy()
                yield list(self.rules)
                if len(self.rules) == length or not self._insert(proposals):
                    return
            yield list(self.rules)

    def _loss(self, answer: float | np.ndarray, rows: np.ndarray) -> np.ndarray:
        gap = self._answers[rows] - answer
        return self._weights[rows] * (gap**2 if self._is_numeric else gap != 0)

    def _best_answer(self, rows: np.ndarray) -> float:
        if self._is_numeric:
            return float(np.average(self._answers[rows], weights=self._weights[rows]))
        return int(np.bincount(self._answers[rows], self._weights[rows]).argmax())

    def _proposals(self, leaves: int) -> list[tuple[ListRule, np.ndarray]]:
        """Each node of a tree that is grown best first, with its rows."""
        found: list[tuple[ListRule, np.ndarray]] = []
        waiting: list[tuple[float, int, Test, ListRule, np.ndarray]] = []
        numbers = count()

        def add(tests: tuple[Test, ...], rows: np.ndarray) -> None:
            found.append((rule := ListRule(tests, self._best_answer(rows)), rows))
            if self._loss(rule.answer, rows).sum() > self._penalty:
                score, test = self._split(rule.answer, rows)
                if score > 0:
                    heapq.heappush(waiting, (-score, next(numbers), test, rule, rows))

        add((), self._everyone)
        while waiting and len(found) < 2 * leaves:
            *_, test, rule, rows = heapq.heappop(waiting)
            for side in (test, test._replace(passes=~test.passes)):
                add(_merged([*rule.tests, side]), rows[self.bins.passing(side, rows)])
        return found[1:]

    def _split(self, answer: float, rows: np.ndarray) -> tuple[float, Test]:
        """The split that most lowers the variance of the number, or of the commonest class."""
        weights, answers = self._weights[rows], self._answers[rows]
        aim = answers if self._is_numeric else answers == answer
        gains, total = weights * (aim - np.average(aim, weights=weights)), weights.sum()

        def explained(gain: np.ndarray, weight: np.ndarray) -> np.ndarray:
            sizes = weight * (total - weight)
            return np.where(sizes > 1e-9 * total, gain**2 * total / sizes.clip(1e-30), 0)

        # Among many classes, the commonest is a small part of all that there is to explain.
        variance = float(gains @ (gains / weights))
        penalty = _SHARE_PER_TEST * variance + 1e-300
        score, test = self.bins.best_test(rows, gains, weights, explained, penalty)
        scale = self._loss(answer, rows).sum() / max(variance, 1e-300)
        return score * scale, test._replace(penalty=test.penalty / penalty * self._penalty)

    def _owners(self, without: int | None = None) -> np.ndarray:
        """The first rule that fires on each row."""
        owners = np.empty(len(self._answers), dtype=int)
        for place in reversed(range(len(self.rules))):
            if place != without:
                owners[self._fires[place]] = place
        return owners

    def _losses(self, owners: np.ndarray) -> np.ndarray:
        return self._loss(np.array([rule.answer for rule in self.rules])[owners], self._everyone)

    def _cost(self) -> float:
        owners = self._owners()
        idle = not np.bincount(owners[self._real], minlength=len(self.rules))[:-1].all()
        penalties = sum(_penalty(rule.tests) for rule in self.rules)
        return np.inf if idle else self._losses(owners).sum() + penalties

    def _insert(self, proposals: list[tuple[ListRule, np.ndarray]]) -> bool:
        """Insert one rule, and return whether that helped.

        The best few proposals are tried, since a rule may help only after its tests are improved.
        """
        owners, before = self._owners(), (self._cost(), self.rules, self._fires)
        losses, places = self._losses(owners), len(self.rules)
        gains = np.array(
            [
                np.bincount(owners[rows], losses[rows] - self._loss(rule.answer, rows), places)
                for rule, rows in proposals
            ]
        )
        # A rule takes its rows from all later rules. Among equal positions, the last is chosen.
        gains = gains[:, ::-1].cumsum(axis=1)
        scores = gains.max(axis=1) - [_penalty(rule.tests) / 2 for rule, _ in proposals]
        for chosen in np.argsort(-np.where(gains.max(axis=1) > 0, scores, -np.inf))[:4]:
            place, rule = places - 1 - int(gains[chosen].argmax()), proposals[chosen][0]
            self.rules = [*before[1][:place], rule, *before[1][place:]]
            self._fires = [*before[2][:place], self._firing(rule.tests), *before[2][place:]]
            self._improve(place)
            self._revalue()
            if self._cost() < before[0] - self._penalty:
                return True
        _, self.rules, self._fires = before
        return False

    def _firing(self, tests: Sequence[Test]) -> np.ndarray:
        return np.all([self._fires[-1], *map(self.bins.passing, tests)], axis=0)

    def _revalue(self) -> None:
        owners = self._owners()
        for place, rule in enumerate(self.rules):
            if len(rows := np.flatnonzero(owners == place)):
                self.rules[place] = rule._replace(answer=self._best_answer(rows))

    def _tidy(self) -> None:
        for place in reversed(range(len(self.rules) - 1)):
            net_gain = self._improve(place)
            if not self.rules[place].tests:
                del self.rules[place + 1 :], self._fires[place + 1 :]
            elif net_gain <= self._penalty or place not in self._owners()[self._real]:
                del self.rules[place], self._fires[place]
            self._revalue()

    def _improve(self, place: int) -> float:
        """Change the rule's tests, one at a time. Returns its gain, less their penalty."""
        rule, others = self.rules[place], self._owners(without=place)
        gains = (self._losses(others) - self._loss(rule.answer, self._everyone)) * (others > place)
        rows = np.flatnonzero(gains)
        gains, tests = gains[rows], rule.tests

        def passed(tests: Sequence[Test]) -> np.ndarray:
            return np.all(
                [np.ones(len(rows), bool), *(self.bins.passing(t, rows) for t in tests)], 0
            )

        def net_gain(tests: Sequence[Test]) -> float:
            return float(gains[passed(tests)].sum()) - _penalty(tests)

        def extended(kept: tuple[Test, ...]) -> tuple[Test, ...]:
            inside = passed(kept)
            _, test = self.bins.best_test(
                rows[inside],
                gains[inside],
                np.abs(gains[inside]),
                lambda gain, _: gain,
                self._penalty,
            )
            return _merged([*kept, test])

        for _ in range(_MOST_MOVES):
            before = tests
            for dropped in (*before, None):
                kept = tuple(test for test in tests if test is not dropped)
                better = max((kept, extended(kept)), key=net_gain)
                if net_gain(better) > net_gain(tests) + 1e-6 * self._penalty:
                    tests = better
            if tests is before:
                break
        self.rules[place], self._fires[place] = rule._replace(tests=tests), self._firing(tests)
        return net_gain(tests)


def _penalty(tests: Sequence[Test]) -> float:
    return sum(test.penalty for test in tests)


def _merged(tests: Sequence[Test]) -> tuple[Test, ...]:
    """Merge the tests, so that there is one for each feature."""
    merged: dict[int, Test] = {}
    for test in tests:
        if other := merged.get(test.feature):
            passes = test.passes & other.passes
            # Two ends of a range cost as two tests, and a test that implies the other as one.
            test = next(
                (each for each in (other, test) if (each.passes == passes).all()),
                Test(test.feature, passes, test.penalty + other.penalty),
            )
        merged[test.feature] = test
    return tuple(merged.values())
