"""Signs that a grounding will pass its limit, long before it does."""

from collections import Counter

from instil.errors import InstilError
from instil.relational.recursion import Recursion

DEEPEST = 800
"""Terms are read and written by recursion, which Python stops at 1,000 calls."""
_SMALL_TERM = 50


def too_large(size: str) -> InstilError:
    return InstilError(
        f"The program {size}, which is past the limit. Look for a rule that counts without "
        "end or joins unrelated atoms, lower the depth, or raise the limit."
    )


class TermGrowth:
    """Watches the terms that rules build."""

    def __init__(self, depth: int, limit: int) -> None:
        self._depth, self._limit, self._symbols = depth, limit, 0
        self._levels: dict[Recursion, Counter[int]] = {}

    def add(self, depth: int, size: int, recursion: Recursion | None, is_new: bool) -> None:
        if depth > DEEPEST:
            raise InstilError(f"Terms nest at most {DEEPEST} deep. Lower the depth.")
        self._symbols += max(0, size - _SMALL_TERM)
        if self._symbols > self._limit:
            raise too_large(f"builds large terms with more than {self._limit:,} parts in all")
        if is_new and recursion and not recursion.bounds_terms:
            levels = self._levels.get(recursion) or self._levels.setdefault(recursion, Counter())
            levels[depth] += 1
            # A join may run out of matches at any level, so its growth is checked less often.
            step = max(1, self._limit // (10 if recursion.has_joins else 200))
            if levels[depth] % step == 0 and self._projected(levels) > self._limit:
                raise too_large(
                    f"multiplies its terms at each level, to more than {self._limit:,} by "
                    f"depth {self._depth}"
                )

    def _projected(self, levels: Counter[int]) -> float:
        """The terms up to the depth, if each level grows as the last whole one did."""
        top = max(levels)
        last, before = levels[top - 1], levels[top - 2]
        if not (last and before):
            return 0
        # The top level may be unfinished, so it can only raise the rate.
        rate = max(last / before, levels[top] / last)
        total, level = float(levels.total() - levels[top]), float(last)
        for _ in range(top, min(self._depth, DEEPEST) + 1):
            level = min(level * rate, self._limit + 1)
            total += level
        return total


class NumberGrowth:
    """Watches the numbers that a recursion with no bound computes from each other."""

    def __init__(self, formulas: int, limit: int) -> None:
        self._formulas, self._patience, self._calls = formulas, limit // 20, 0
        self._generations: dict[float, int] = {}

    def is_endless(self, inputs: list, new: float | None, constants: int) -> bool:
        """Record a computed number, and return whether the recursion seems to count without end.

        A chain of new numbers that is longer than the other constants allow must have looped.
        """
        self._calls += 1
        if new is None:
            return False
        known = self._generations
        known[new] = generation = 1 + max([known.get(each, 0) for each in inputs], default=0)
        longest = (constants - len(known)) * (self._formulas + 1)
        return self._calls > self._patience and generation > longest
