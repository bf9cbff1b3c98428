"""Orders for a decision diagram's variables, from the top down. The order decides its size.

A diagram is small if few facts and atoms link what lies above any level with what lies below.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

type Reads = Mapping[int, Sequence[Sequence[int]]]
"""For each atom, in the order of the strata: the atoms and choices in each of its bodies. A choice
is not a key."""


def orders(reads: Reads, roots: Sequence[int]) -> Iterator[list[int]]:
    """Yield the orders to try.

    What is needed last goes on top, where adding it rebuilds nothing.
    """
    deep = _deepest_first(reads, roots)
    yield deep[::-1]
    for is_breadth_first in (True, False):
        yield _narrowest(reads, deep[0], is_breadth_first)[::-1] if deep else []


def _deepest_first(reads: Reads, roots: Sequence[int]) -> list[int]:
    """Order the choices by a depth-first walk. It suits chains, such as a hidden Markov model."""
    heights: dict[int, int] = defaultdict(int)
    for atom, bodies in reads.items():
        heights[atom] = 1 + max((heights[each] for body in bodies for each in body), default=0)
    pending, seen, found = sorted(roots, key=heights.__getitem__), set(), []
    while pending:
        if (atom := pending.pop()) not in seen:
            seen.add(atom)
            if atom not in reads:
                found.append(atom)
                continue
            ranked = (
                sorted(body, key=heights.__getitem__) for body in reversed(reads[atom]) if body
            )
            for body in sorted(ranked, key=lambda body: heights[body[-1]]):
                pending += body
    return found


def _narrowest(reads: Reads, start: int, is_breadth_first: bool) -> list[int]:
    """Order the choices greedily, by the rule that leaves the fewest atoms and choices unfinished.

    Among equals, the one that has waited longest suits a grid, and the newest suits a tree.
    """
    rules = [{head, *body} for head, bodies in reads.items() for body in bodies]
    waiting: dict[int, dict[int, None]] = defaultdict(dict)
    for place, rule in enumerate(rules):
        for each in rule:
            waiting[each][place] = None
    opened: dict[int, None] = {}
    queue: list[tuple[int, int, int]] = []
    clock, done = count(step=1 if is_breadth_first else -1), set()

    def offer(place: int) -> None:
        growth = sum((each not in opened) - (len(waiting[each]) == 1) for each in rules[place])
        heapq.heappush(queue, (growth, next(clock), place))

    for first in [next(iter(waiting[start])), *range(len(rules))]:
        offer(first)
        while queue:
            if (place := heapq.heappop(queue)[2]) in done:
                continue
            done.add(place)
            new = [each for each in rules[place] if each not in opened]
            opened |= dict.fromkeys(new)
            for each in rules[place]:
                del waiting[each][place]
            for each in (each for each in rules[place] if each in new or len(waiting[each]) == 1):
                for other in waiting[each]:
                    offer(other)
    return [each for each in opened if each not in reads]
