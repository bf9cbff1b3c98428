"""Finds the recursive rules, and whether anything in them could end the recursion."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from scipy.sparse import dok_array
from scipy.sparse.csgraph import connected_components

from instil.language.syntax import Call, Term, is_operation, walk
from instil.relational.bodies import Goals, is_atom, is_between, names
from instil.relational.formulas import ORDERS
from instil.relational.ground_terms import signature

_SATURATING = ("mod", "div", "min", "max")


class Recursion(NamedTuple):
    """The rules of some predicates that depend on each other."""

    predicates: frozenset[tuple[str, int]]
    bounds_terms: bool
    """Whether a comparison may end the growth of terms."""
    bounds_numbers: bool
    has_joins: bool
    """Whether it is matched against other atoms or patterns, which may run out."""

    def atoms(self, goals: Goals) -> list[Term]:
        return [goal for goal in goals if is_atom(goal) and signature(goal) in self.predicates]


UNIVERSE = Recursion(frozenset(), bounds_terms=False, bounds_numbers=True, has_joins=False)
"""Every term that the program's functors can make."""


def recursions(rules: Sequence[tuple[Term, Goals]]) -> dict[tuple[str, int], Recursion]:
    """The recursion of each predicate that depends on itself."""
    uses: dict[tuple[str, int], set[tuple[str, int]]] = defaultdict(set)
    for head, goals in rules:
        uses[signature(head)].update(map(signature, filter(is_atom, goals)))
    found_in, cyclic = components(uses), defaultdict(list)
    for head, goals in rules:
        component = found_in[signature(head)]
        if any(is_atom(goal) and signature(goal) in component for goal in goals):
            cyclic[component].append((head, goals))
    found = (_described(component, its) for component, its in cyclic.items())
    return {predicate: each for each in found for predicate in each.predicates}


def _described(predicates: frozenset, rules: list[tuple[Term, Goals]]) -> Recursion:
    terms = [term for head, goals in rules for term in walk(*head.parts, *goals)]
    compares = any(is_operation(term, *ORDERS) or is_between(term) for term in terms)
    tests = any(is_operation(term, "not", "\\=") for term in terms)
    saturates = any(isinstance(term, Call) and term.name.text in _SATURATING for term in terms)
    arguments = ([p for atom in filter(is_atom, goals) for p in atom.parts] for _, goals in rules)
    has_joins = any(
        len(names(each)) < len(each) or any(p.parts for p in each) for each in arguments
    )
    return Recursion(predicates, compares, compares or tests or saturates, has_joins)


def components(uses: dict[tuple[str, int], set]) -> dict[tuple[str, int], frozenset]:
    places = {predicate: place for place, predicate in enumerate(uses)}
    graph = dok_array((len(places), len(places)), dtype=bool)
    for predicate, used in uses.items():
        for other in filter(places.__contains__, used):
            graph[places[predicate], places[other]] = True
    members = defaultdict(list)
    for predicate, label in zip(
        uses, connected_components(graph, connection="strong")[1], strict=True
    ):
        members[label].append(predicate)
    return {predicate: each for each in map(frozenset, members.values()) for predicate in each}
