"""Runs clingo's grounder on a translation, and reads the ground rules back."""

import json
import math
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from instil.errors import InstilError
from instil.language.syntax import Term
from instil.relational.formulas import evaluate
from instil.relational.ground_terms import LARGEST_NUMBER, Atom, Ground, depth_of
from instil.relational.translation import MARKER, SCAFFOLD, Translation

try:
    import clingo
except ImportError:
    raise InstilError(
        "Relational programs need clingo. Install it: pip install 'instil[relational]'."
    ) from None

_AS_JSON = str.maketrans("()", "[]")
_RULES_PER_NEW_NUMBER = 10
"""A tighter limit, since counting without end would take long to reach the other."""


class Engine(clingo.Observer):
    """clingo numbers the atoms from 1, and a negative literal is a negated atom."""

    def __init__(self, translation: Translation, depth: int, limit: int) -> None:
        self._translation, self._depth, self._limit = translation, depth, limit
        self._calls, self._written = 0, len(translation.constants)
        self._decoded = cache(self._decode)
        self.rules: list[tuple[int, Sequence[int]]] = []
        self.atoms: dict[int, Atom] = {}
        self.markers: dict[int, int] = {}
        self.scaffolding: set[int] = set()
        self.undefined: dict[Term, None] = {}
        """Formulas that had no value for some of their variables' values."""
        self.was_cut = False

    def run(self, text: str) -> None:
        control = clingo.Control(["--warn=none"])
        control.register_observer(self, replace=True)
        control.add(text)
        control.ground(context=self)
        named = {n: str(atom.symbol) for atom in control.symbolic_atoms if (n := atom.literal)}
        listed = re.sub(r"[a-z]\d*", "", ",".join(named.values())).translate(_AS_JSON)
        predicates = self._translation.predicates.listed
        for number, (kind, *arguments) in zip(named, json.loads(f"[{listed}]"), strict=True):
            if kind == MARKER:
                self.markers[number] = arguments[0]
            elif kind == SCAFFOLD:
                self.scaffolding.add(number)
            else:
                self.atoms[number] = (predicates[kind], *map(self._value_of, arguments))

    def rule(self, choice: bool, head: Sequence[int], body: Sequence[int]) -> None:
        if not choice:
            self.rules.append((head[0], body))
            if len(self.rules) > self._limit:
                raise self._too_large(f"has more than {self._limit:,} ground rules")

    def _too_large(self, size: str) -> InstilError:
        return InstilError(
            f"The program {size}, which is past the limit. Look for a rule that counts without "
            "end or joins unrelated atoms, lower the depth, or raise the limit."
        )

    def _value_of(self, coded: Any) -> Ground:
        if isinstance(coded, int):
            return self._translation.constants.listed[coded]
        (functor,) = self._translation.constants.listed[coded[0]]
        return (functor, *map(self._value_of, coded[1:]))

    def _decode(self, symbol: clingo.Symbol) -> Ground:
        return self._value_of(json.loads(str(symbol).translate(_AS_JSON)))

    def _spend(self, calls: int) -> None:
        self._calls += calls
        if self._calls > self._limit:
            raise self._too_large(f"needs more than {self._limit:,} computations to ground")
        most = self._limit // _RULES_PER_NEW_NUMBER
        if len(self._translation.constants) - self._written > most:
            raise self._too_large(f"computes more than {most:,} different numbers")

    def _evaluate(self, number: clingo.Symbol, arguments: Sequence[clingo.Symbol]) -> list[Any]:
        self._spend(1)
        formula, names = self._translation.formulas[number.number]
        try:
            value = evaluate(formula, dict(zip(names, map(self._decoded, arguments), strict=True)))
        except (TypeError, ZeroDivisionError):
            self.undefined[formula] = None
            return []
        if abs(value) >= LARGEST_NUMBER:
            raise InstilError(f"{formula} reaches {value:.3g}. Numbers are exact only below 2^53.")
        return [value]

    # The translation calls these four. An empty list drops the instance of the rule.

    def value(self, number: clingo.Symbol, *arguments: clingo.Symbol) -> list[clingo.Symbol]:
        constants = self._translation.constants
        return [clingo.Number(constants[each + 0.0]) for each in self._evaluate(number, arguments)]

    def holds(self, number: clingo.Symbol, *arguments: clingo.Symbol) -> list[clingo.Symbol]:
        return [clingo.Number(int(each)) for each in self._evaluate(number, arguments)]

    def between(self, *ends: clingo.Symbol) -> list[clingo.Symbol]:
        low, high = map(self._decoded, ends)
        if not (isinstance(low, float) and isinstance(high, float)):
            return []
        numbers = range(math.ceil(low), math.floor(high) + 1)
        self._spend(len(numbers))
        return [clingo.Number(self._translation.constants[float(each)]) for each in numbers]

    def fits(self, term: clingo.Symbol) -> clingo.Symbol:
        fits = depth_of(self._decoded(term)) <= self._depth
        self.was_cut |= not fits
        return clingo.Number(int(fits))
