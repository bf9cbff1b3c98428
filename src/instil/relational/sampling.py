"""The work that a join will take, estimated from the atoms that are derived so far."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, compress
from random import Random
from typing import NamedTuple

from instil.language.syntax import Name, Number, Term, is_operation, walk
from instil.relational.bodies import Goals, is_atom, is_between, names
from instil.relational.formulas import ORDERS, evaluate, is_arithmetic
from instil.relational.ground_terms import Atom, Ground, matches

_ROWS, _SAMPLES = 2000, 500

Values = dict[str, Ground]


class Extent(NamedTuple):
    """The atoms of a predicate, which are slow to read and so are read one by one."""

    size: int
    atom: Callable[[int], Atom]
    is_certain: bool

    def rows(self, goal: Term) -> list[Values]:
        """The values that a random sample of the atoms gives to the goal's variables."""
        places = Random(0).sample(range(self.size), min(self.size, _ROWS))
        return [row for n in places if matches(goal, self.atom(n), row := dict[str, Ground]())]


def generators(goals: Goals) -> list[Term]:
    """The goals that list values by themselves."""
    return [goal for goal in goals if (is_atom(goal) or _is_range(goal)) and names([goal])]


def _is_range(goal: Term) -> bool:
    return is_between(goal) and all(isinstance(end, Number) for end in goal.parts[:2])


def is_cross_product(goals: Goals) -> bool:
    """Whether some generators have no chain of variables to the others."""
    groups: list[set[str]] = []
    for own in (set(names([goal])) for goal in generators(goals)):
        groups = [g for g in groups if not g & own] + [own.union(*(g for g in groups if g & own))]
    return len(groups) > 1


def excess(
    head: set[str], goals: Goals, extent: Callable[[Term], Extent], limit: int
) -> str | None:
    """What the join almost surely needs more than `limit` of: "ground rules" or "computations"."""
    sources = generators(goals)
    extents = [extent(goal) if is_atom(goal) else _range(goal) for goal in sources]
    if math.prod(each.size for each in extents) < limit:
        return None
    join = _Join(goals, sources, extents, extent)
    if not all(join.tables):
        return None
    # The grounder drops a certain atom from a rule, and so does not tell its values apart.
    open_atoms = [goal for goal, each in zip(sources, extents, strict=True) if not each.is_certain]
    if join.least(head | names(open_atoms).keys(), None) > limit:
        return "ground rules"
    computed = (term for goal in join.tests for term in _computations(goal))
    if any(join.least(set(names([term])), term) >= limit for term in computed):
        return "computations"
    return None


def _range(goal: Term) -> Extent:
    low, high = (evaluate(end, {}) for end in goal.parts[:2])
    numbers = range(math.ceil(low), math.floor(high) + 1)
    return Extent(len(numbers), lambda n: ("between", low, high, float(numbers[n])), True)


def _computations(goal: Term) -> Iterator[Term]:
    if is_operation(goal, *ORDERS):
        yield goal
    elif is_operation(goal, "=", "\\="):
        yield from filter(is_arithmetic, goal.parts)


class _Join:
    def __init__(
        self,
        goals: Goals,
        sources: list[Term],
        extents: list[Extent],
        extent: Callable[[Term], Extent],
    ) -> None:
        self.tests = [goal for goal in goals if goal not in sources and names([goal])]
        self.tables = [each.rows(goal) for goal, each in zip(sources, extents, strict=True)]
        self._scales = [max(1, each.size / _ROWS) for each in extents]
        negated = {t: t.parts[0] for t in self.tests if is_operation(t, "not")}
        self._excluded = {
            test: each.rows(atom)
            for test, atom in negated.items()
            if is_atom(atom) and not any(part.parts for part in atom.parts)
            if (each := extent(atom)).size <= _ROWS
        }
        self._uses = Counter(name for goal in sources for name in names([goal]))
        self._defined = {
            goal.parts[0].text: goal
            for goal in self.tests
            if is_operation(goal, "=") and isinstance(goal.parts[0], Name)
            if goal.parts[0].is_variable and goal.parts[0].text not in self._uses
        }

    def least(self, wanted: set[str], formula: Term | None) -> float:
        """How many values of these variables reach the formula, or the head. 0 if unclear."""
        scope, known = set(wanted), -1
        while known < (known := len(scope)):
            scope.update(names(goal for name, goal in self._defined.items() if name in scope))
        if formula is None:
            tests = self.tests
        else:
            # Of the tests on the same variables, one must come first and meet every value.
            given = scope - self._defined.keys()
            inside = [test for test in self.tests if names([test]).keys() <= scope]
            tests = [
                test
                for test in inside
                if not (is_operation(test, *ORDERS) and names([test]).keys() >= given)
                if formula not in test.parts or (is_operation(test, "=") and self._binds(test))
            ]
        tables, size = self._projected(scope)
        if not all(tables):
            return 0
        random = Random(0)
        hits = sum(self._passes([*map(random.choice, tables)], tests) for _ in range(_SAMPLES))
        surely = hits if hits == _SAMPLES else hits - 3 * math.sqrt(hits)
        return surely / _SAMPLES * size if surely > 0 else 0

    def _projected(self, scope: set[str]) -> tuple[list[list[tuple]], float]:
        """Each table's distinct values in the scope, and how many combinations they stand for."""
        tables = self.tables
        # Any one value of a variable that only joins gives a lower bound.
        fixed = [name for name, times in self._uses.items() if times > 1 and name not in scope]
        for name in fixed:
            counts = Counter(row[name] for table in tables for row in table if name in row)
            for hub, _ in counts.most_common(1):
                tables = [[row for row in table if row.get(name, hub) == hub] for table in tables]
        distinct = [
            list({tuple(each for each in row.items() if each[0] in scope): 0 for row in table})
            for table in tables
        ]
        # Rows that were not read are as many more values, unless the scope merges them.
        is_whole = [table[0].keys() <= {*scope, *fixed} for table in self.tables]
        sizes = (float(len(table)) for table in distinct)
        return distinct, math.prod(chain(sizes, compress(self._scales, is_whole)))

    def _binds(self, test: Term) -> bool:
        """Whether the grounder may look a variable up by this equation, and not try each value."""
        return any(isinstance(side, Name) and side.text in self._uses for side in test.parts)

    def _passes(self, rows: list[tuple], tests: list[Term]) -> bool:
        """Whether the rows pass the tests.

        If unsure it says no, so that no estimate is too high.
        """
        values: Values = {}
        if any(values.setdefault(name, value) != value for row in rows for name, value in row):
            return False
        try:
            return all(
                not any(all(values.get(n, v) == v for n, v in row.items()) for row in excluded)
                if (excluded := self._excluded.get(test)) is not None
                else _holds(test, values)
                for test in tests
            )
        except KeyError, TypeError, ZeroDivisionError, OverflowError:
            return False


def _holds(test: Term, values: Values) -> bool:
    if is_operation(test, *ORDERS):
        return bool(evaluate(test, values))
    is_plain = all(is_arithmetic(term) or not term.parts for term in walk(*test.parts))
    if not (is_operation(test, "=", "\\=") and is_plain):
        return False
    left, right = test.parts[0], evaluate(test.parts[1], values)
    if is_operation(test, "=") and isinstance(left, Name) and left.is_variable:
        values.setdefault(left.text, right)
    return bool(evaluate(left, values) == right) == is_operation(test, "=")
