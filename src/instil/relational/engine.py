"""Runs clingo's grounder on a translation, and reads the ground rules back."""

import json
import math
import re
import weakref
from collections.abc import Sequence
from functools import cache
from typing import Any

from instil.errors import InstilError
from instil.language.syntax import Term
from instil.relational.formulas import evaluate
from instil.relational.ground_terms import LARGEST_NUMBER, SCAFFOLDING, Atom, Ground, signature
from instil.relational.growth import NumberGrowth, TermGrowth, too_large
from instil.relational.recursion import UNIVERSE
from instil.relational.sampling import Extent, excess
from instil.relational.translation import MARKER, NO_RULE, SCAFFOLD, Translation

try:
    import clingo
except ImportError:
    raise InstilError(
        "Relational programs need clingo. Install it: pip install 'instil[relational]'."
    ) from None

_AS_JSON = str.maketrans("()", "[]")
_DIGITS = re.compile(r"-?\d+(\.\d+)?")
_RULES_PER_NEW_NUMBER = 10
"""New numbers have a tighter limit than rules, so that endless counting is stopped early."""
_FREE_EFFORT, _EFFORT_PER_RULE, _EFFORT_TO_READ = 500_000, 4, 15
"""Limits that keep estimating joins about as fast as grounding them. Counting an atom costs 1."""
_DECIMALS = 15
"""ProbLog rounds what it computes to these, so that 0.1 + 0.2 is the constant 0.3."""
_NO, _YES = clingo.Number(0), clingo.Number(1)


def _coded(symbols: str) -> Any:
    """Parse clingo's symbols into lists of numbers.

    Text is much faster to read than its objects.
    """
    return json.loads(re.sub(r"[a-z]\d*", "", symbols).translate(_AS_JSON))


class Engine(clingo.Observer):
    """Collects clingo's ground rules. Atoms are numbered from 1, and negation is a minus sign."""

    def __init__(self, translation: Translation, depth: int, limit: int) -> None:
        self._translation, self._depth, self._limit = translation, depth, limit
        self._calls, self._written = 0, len(translation.constants)
        self._decoded = cache(self._decode)
        self.rules: list[tuple[int, Sequence[int]]] = []
        self.atoms: dict[int, Atom] = {}
        self.markers: dict[int, int] = {}
        self._keys: dict[int, list] = {}
        self.scaffolding: set[int] = set()
        self.undefined: dict[Term, None] = {}
        """Formulas that had no value for some of their variables' values."""
        self.cut: set[int] = set()
        """The rules that would have built a term past the depth."""
        self._shapes: dict[clingo.Symbol, tuple[int, int]] = {}
        self._terms = TermGrowth(depth, limit)
        endless = sum(bool(r and not r.bounds_numbers) for *_, r in translation.formulas)
        self._numbers = NumberGrowth(endless, limit)
        self._sized_at: dict[int, int] = {}
        self._effort = 0

    def run(self, text: str) -> None:
        control = clingo.Control(["--warn=none"])
        self._control = weakref.ref(control)  # It holds this observer.
        control.register_observer(self, replace=True)
        control.add(text)
        control.ground(context=self)
        named = {n: str(atom.symbol) for atom in control.symbolic_atoms if (n := atom.literal)}
        listed = _coded(f"({','.join(named.values())})")
        predicates = self._translation.predicates.listed
        demands = {n for n, name in enumerate(predicates) if name[:1] == SCAFFOLDING}
        for number, (kind, *arguments) in zip(named, listed, strict=True):
            if kind == MARKER:
                self.markers[number], self._keys[number] = arguments[0], arguments[1:]
            elif kind == SCAFFOLD or kind in demands:
                self.scaffolding.add(number)
            else:
                self.atoms[number] = (predicates[kind], *map(self._value_of, arguments))

    def instance(self, marker: int) -> tuple[int, dict[str, Ground]]:
        """Which head of its clause a marker stands for, and the values of the variables."""
        side, own, *values = self._keys[marker]
        names = self._translation.owners.listed[own]
        return side, dict(zip(names, map(self._value_of, values), strict=True))

    def rule(self, choice: bool, head: Sequence[int], body: Sequence[int]) -> None:
        if not choice:
            self.rules.append((head[0], body))
            if len(self.rules) > self._limit:
                raise too_large(f"has more than {self._limit:,} ground rules")

    def _value_of(self, coded: Any) -> Ground:
        if isinstance(coded, int):
            return self._translation.constants.listed[coded]
        (functor,) = self._translation.constants.listed[coded[0]]
        return (functor, *map(self._value_of, coded[1:]))

    def _decode(self, symbol: clingo.Symbol) -> Ground:
        if symbol.type == clingo.SymbolType.Number:
            return self._value_of(symbol.number)
        return self._value_of(_coded(str(symbol)))

    def _spend(self, calls: int) -> None:
        self._calls += calls
        if self._calls > self._limit:
            raise too_large(f"needs more than {self._limit:,} computations to ground")
        if len(self._translation.constants) - self._written > self._limit // _RULES_PER_NEW_NUMBER:
            raise self._too_many_numbers()

    def _too_many_numbers(self) -> InstilError:
        most = self._limit // _RULES_PER_NEW_NUMBER
        return too_large(f"computes more than {most:,} different numbers")

    def _evaluate(self, formula: Term, names: list[str], inputs: list[Ground]) -> Any:
        self._spend(1)
        try:
            value = evaluate(formula, dict(zip(names, inputs, strict=True)))
        except TypeError, ZeroDivisionError:
            for name in (n for n in inputs if isinstance(n, str) and _DIGITS.fullmatch(n)):
                raise InstilError(
                    f"{formula} met {name!r}, which is a name because it is in quotes. Write the "
                    "number without them."
                ) from None
            self.undefined[formula] = None
            return None
        if abs(value) >= LARGEST_NUMBER:
            raise InstilError(f"{formula} reaches {value:.3g}. Numbers are exact only below 2^53.")
        return value

    def _shape(self, term: clingo.Symbol) -> tuple[int, int]:
        """A term's depth and number of parts, found without printing it, which could take long."""
        if shape := self._shapes.get(term):
            return shape
        if term.type == clingo.SymbolType.Number:
            shape = 0, 1
        else:
            depths, sizes = zip(*map(self._shape, term.arguments[1:]), strict=True)
            shape = 1 + max(depths), 1 + sum(sizes)
        self._shapes[term] = shape
        return shape

    def _extent(self, goal: Term) -> Extent:
        (name, arity), control = signature(goal), self._control()
        assert control is not None
        derived = control.symbolic_atoms.by_signature(
            f"p{self._translation.predicates[name]}", arity + 1
        )
        found = list(derived)
        self._effort += len(found)

        def atom(place: int) -> Atom:
            self._effort += _EFFORT_TO_READ
            return (name, *map(self._value_of, _coded(str(found[place].symbol))[1:]))

        return Extent(len(found), atom, bool(found) and (found[0].is_fact or found[-1].is_fact))

    # The translation calls the rest. An empty list drops the instance of the rule.

    def value(self, number: clingo.Symbol, *arguments: clingo.Symbol) -> list[clingo.Symbol]:
        formula, names, recursion = self._translation.formulas[number.number]
        constants, inputs = self._translation.constants, list(map(self._decoded, arguments))
        if (value := self._evaluate(formula, names, inputs)) is None:
            return []
        value = round(value, _DECIMALS)
        is_new, code = value not in constants, constants[value + 0.0]
        is_watched = recursion and not recursion.bounds_numbers
        if is_watched and self._numbers.is_endless(
            inputs, value if is_new else None, len(constants)
        ):
            raise self._too_many_numbers()
        return [clingo.Number(code)]

    def holds(self, number: clingo.Symbol, *arguments: clingo.Symbol) -> list[clingo.Symbol]:
        formula, names, _ = self._translation.formulas[number.number]
        holds = self._evaluate(formula, names, list(map(self._decoded, arguments)))
        return [] if holds is None else [_YES if holds else _NO]

    def between(self, *ends: clingo.Symbol) -> list[clingo.Symbol]:
        low, high = map(self._decoded, ends)
        if not (isinstance(low, float) and isinstance(high, float)):
            return []
        numbers = range(math.ceil(low), math.floor(high) + 1)
        self._spend(len(numbers))
        return [clingo.Number(self._translation.constants[float(each)]) for each in numbers]

    def fits(self, rule: clingo.Symbol, term: clingo.Symbol) -> clingo.Symbol:
        known, place = len(self._shapes), rule.number
        depth, size = self._shape(term)
        if depth > self._depth:
            self.cut.add(place)
            return _NO
        recursion = UNIVERSE if place == NO_RULE else self._translation.rules[place].recursion
        self._terms.add(depth, size, recursion, len(self._shapes) > known)
        return _YES

    def nests(self, rule: clingo.Symbol, part: clingo.Symbol) -> clingo.Symbol:
        if self._shape(part)[0] < self._depth:
            return _YES
        self.cut.add(rule.number)
        return _NO

    def affordable(self, number: clingo.Symbol) -> clingo.Symbol:
        """Refuse a join that is too large.

        In a recursion, check again when it has grown by half.
        """
        place, size = number.number, len(self.rules)
        is_due = size > 1.5 * self._sized_at.get(place, -1)
        if is_due and self._effort <= _FREE_EFFORT + size * _EFFORT_PER_RULE:
            self._sized_at[place] = size
            head, goals = self._translation.joins[place]
            if what := excess(head, goals, self._extent, self._limit):
                shown = (text for text in map(str, goals) if SCAFFOLDING not in text)
                body = re.sub(r"'_\w* -?\d+'", "_", ", ".join(shown))
                raise too_large(f"needs more than {self._limit:,} {what} for {body}")
        return _YES
