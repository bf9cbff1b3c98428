"""The solutions of goals, merged to keep their number small.

A helper with an output may hold in several ways, each with its own value. Listing every
combination would grow exponentially with the number of calls. So ways with equal values are
merged, ways that provably cannot disagree become one selected number, and the rest stay a
`Choice` until a goal needs them apart.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations
from typing import NamedTuple

from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.graph import FALSE
from instil.knowledge.circuit.prover import contradictory
from instil.knowledge.compiler.dates import are_alike, selected
from instil.language.syntax import Name, Text

_MOST_WAYS_TO_PROVE = 32


class Origin(Enum):
    WRITTEN = auto()
    PASSED = auto()
    RETURNED = auto()
    UNBOUND = auto()
    """A local variable that has no value yet."""


@dataclass(frozen=True)
class Word:
    """A name that is not yet resolved, since its reading depends on what it is compared with."""

    term: Name | Text
    origin: Origin = Origin.WRITTEN


@dataclass(frozen=True)
class Choice:
    """Any of several numbers, as (literal, number) pairs. It may be read only once."""

    options: tuple[tuple[int, int], ...]


Value = Word | Choice | int
"""An int is a number node."""
Bindings = dict[str, Value]


class Solution(NamedTuple):
    conditions: tuple[int, ...]
    bindings: Bindings


def is_unbound(value: Value | None) -> bool:
    return isinstance(value, Word) and value.origin is Origin.UNBOUND


def merge(
    builder: Builder, solutions: Iterable[Solution], keep: Collection[str], trainable: bool
) -> list[Solution]:
    """Forget the variables that are not in `keep`, and join the solutions that become equal."""
    groups: dict[frozenset[tuple[str, Value]], list[tuple[int, ...]]] = defaultdict(list)
    for conditions, bindings in solutions:
        groups[frozenset(item for item in bindings.items() if item[0] in keep)].append(conditions)
    merged = []
    for items, ways in groups.items():
        conditions = ways[0]
        if len(ways) > 1:
            conditions = (builder.any_of([builder.all_of(w, trainable) for w in ways], trainable),)
        merged.append(Solution(conditions, dict(sorted(items, key=lambda item: item[0]))))
    return merged


def collapse(
    builder: Builder,
    solutions: Sequence[Solution],
    as_number: Callable[[Value], int | None],
    trainable: bool,
    on_proof: Callable[[], None] = lambda: None,
) -> list[Solution]:
    """One solution in place of several, where the values that differ are numbers."""
    solutions = [solution for solution in solutions if FALSE not in solution.conditions]
    if len(solutions) < 2:
        return solutions
    first = solutions[0].bindings
    numbers: dict[str, list[int]] = {}
    for name, value in first.items():
        values = [solution.bindings[name] for solution in solutions]
        if any(other != value for other in values):
            numbers[name] = [n for n in map(as_number, values) if n is not None]
            if len(numbers[name]) < len(values):
                return solutions
    guards = [builder.all_of(solution.conditions, trainable) for solution in solutions]
    options = {name: tuple(zip(guards, each, strict=True)) for name, each in numbers.items()}
    joined: Bindings
    if all(
        are_alike(numbers[name]) and _agree(builder, options[name], on_proof) for name in options
    ):
        joined = {name: selected(builder, each) for name, each in options.items()}
    elif len(options) == 1:
        joined = {name: Choice(each) for name, each in options.items()}
    else:
        return solutions
    return [Solution((builder.any_of(guards, trainable),), first | joined)]


def _agree(
    builder: Builder, options: Sequence[tuple[int, int]], on_proof: Callable[[], None]
) -> bool:
    if len(options) > _MOST_WAYS_TO_PROVE:
        return False
    for (a, x), (b, y) in combinations(options, 2):
        if x != y:
            on_proof()
            if not contradictory(builder.nodes, [a, b, builder.compare("\\=", x, y)]):
                return False
    return True


def split_choices(solution: Solution, names: Sequence[str]) -> Iterable[Solution]:
    """One solution for each option of the named variables that hold a `Choice`."""
    for name in names:
        if isinstance(choice := solution.bindings.get(name), Choice):
            for guard, number in choice.options:
                taken = Solution((*solution.conditions, guard), solution.bindings | {name: number})
                yield from split_choices(taken, names)
            return
    yield solution
