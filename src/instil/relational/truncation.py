"""Finds the predicates whose atoms the limit on the depth of terms may have changed."""

from collections.abc import Iterator, Sequence
from enum import IntEnum

from instil.language.syntax import Name, Term, is_operation, walk
from instil.relational.bodies import Goals, conjunctions, is_atom
from instil.relational.ground_terms import ground, signature
from instil.relational.translation import Rule


class Loss(IntEnum):
    NONE = 0
    DEEP_ATOMS = 1
    """Only atoms past the depth limit are lost. The others have their correct truth."""
    ANY_ATOM = 2


Losses = dict[tuple[str, int], Loss]


def losses(rules: Sequence[Rule], cut: set[Rule], is_universe_cut: bool) -> Losses:
    found: Losses = {}
    is_settled = not (cut or is_universe_cut)
    while not is_settled:
        is_settled = True
        for rule in rules:
            loss = max(_causes(rule, rule in cut, is_universe_cut, found), default=Loss.NONE)
            if loss > found.get(predicate := signature(rule.head), Loss.NONE):
                found[predicate], is_settled = loss, False
    return found


def _causes(rule: Rule, is_cut: bool, is_universe_cut: bool, found: Losses) -> Iterator[Loss]:
    kept = set(walk(*rule.head.parts))
    whole = (goal for goal in rule.goals if is_atom(goal) and not found.get(signature(goal)))
    shallow = {term for atom in whole for term in walk(*atom.parts)}

    def too_deep(*spellings: Term) -> Loss:
        """What is lost with the instances in which this term is past the depth."""
        if any(each in shallow or ground(each) is not None for each in spellings):
            return Loss.NONE
        return Loss.DEEP_ATOMS if kept.intersection(spellings) else Loss.ANY_ATOM

    yield Loss.DEEP_ATOMS if is_cut else Loss.NONE
    yield from map(too_deep, rule.unbound if is_universe_cut else ())
    for goal in _nested(rule.goals):
        if is_cut and is_operation(goal, "=") and not all(isinstance(p, Name) for p in goal.parts):
            yield too_deep(*goal.parts)
        elif is_atom(goal) and (loss := found.get(signature(goal))):
            yield from map(too_deep, goal.parts) if loss == Loss.DEEP_ATOMS else [loss]


def _nested(goals: Goals) -> Iterator[Term]:
    for goal in goals:
        if is_operation(goal, "not"):
            yield from (each for inner in conjunctions(goal.parts[0]) for each in _nested(inner))
        else:
            yield goal
