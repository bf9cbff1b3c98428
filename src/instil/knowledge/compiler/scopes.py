"""Which variables of a clause are local, and which goal gives each its value."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum

from instil.knowledge.compiler.predicates import Helper, Predicates, signature
from instil.language.syntax import (
    Call,
    Clause,
    Name,
    Operation,
    Term,
    is_operation,
    variables,
    walk,
)


class Binding(IntEnum):
    """How surely a goal gives a variable its value."""

    READS = 0
    MATCHES = 1
    COMPUTES = 2


@dataclass(frozen=True)
class Scope:
    """A clause with a head of distinct variables: constants and repeats have become goals."""

    parameters: tuple[str, ...]
    goals: tuple[Term, ...]
    locals: frozenset[str]
    trainable: bool


class Scopes:
    def __init__(self, predicates: Predicates, has_meaning: Callable[[Name], bool]) -> None:
        self._predicates = predicates
        self._has_meaning = has_meaning
        self._scopes: dict[int, Scope] = {}
        self._outputs: dict[Helper, set[int]] = {}
        for helper in predicates.order:
            if isinstance(helper, Helper) and helper.arity:
                self._outputs[helper] = self._find_outputs(helper)

    def _find_outputs(self, helper: Helper) -> set[int]:
        outputs = set()
        for scope in map(self.of, self._predicates.definitions[helper]):
            bindings = self.bindings(Operation("and", scope.goals))
            outputs |= {
                position
                for position, parameter in enumerate(scope.parameters)
                if bindings.get(parameter) is Binding.COMPUTES
            }
        return outputs

    def of(self, place: int) -> Scope:
        if place not in self._scopes:
            self._scopes[place] = self._analyse(place, self._predicates.clauses[place])
        return self._scopes[place]

    def _analyse(self, place: int, clause: Clause) -> Scope:
        arguments = clause.head.parts if clause.head else ()
        columns: tuple[Term, ...] = ()
        parameters: dict[str, None] = {}
        goals: list[Term] = []
        is_helper = place not in self._predicates.label_of
        if is_helper or self._predicates.is_numeric:
            # The variables before a rule's value are columns, found by name.
            arguments, columns = (arguments, ()) if is_helper else (arguments[-1:], arguments)
            for position, term in enumerate(arguments):
                if isinstance(term, Name) and term.is_variable and term.text not in parameters:
                    parameters[term.text if term.text != "_" else f"_#{position}"] = None
                else:
                    stand_in = Name(f"_#{position}", span=term.span)
                    parameters[stand_in.text] = None
                    goals.append(Operation("=", (stand_in, term), span=term.span))
        goals += conjuncts(clause.body) if clause.body else []
        listed = {name.text for term in (*columns, *arguments) for name in variables(term)}
        local = self._body_locals(goals) - listed
        return Scope(tuple(parameters), tuple(goals), frozenset(local), not clause.fixed)

    def _body_locals(self, goals: Sequence[Term]) -> set[str]:
        """Find the local variables.

        One that occurs only once is not, as it may be a misspelt column.
        """
        counts = Counter(name.text for goal in goals for name in variables(goal))
        local = set()
        for term in walk(*goals) if counts else ():
            if isinstance(term, Call) or is_operation(term, "is"):
                for name, binding in self.bindings(term).items():
                    unclaimed = not self._has_meaning(Name(name))
                    if unclaimed and name.startswith("_"):
                        local.add(name)
                    if counts[name] > 1 and (unclaimed or binding is Binding.COMPUTES):
                        local.add(name)
        return local

    def bindings(self, goal: Term) -> dict[str, Binding]:
        """The variables to which a goal can give a value."""
        if is_operation(goal, "and", "or"):
            found = [each for part in goal.parts for each in self.bindings(part).items()]
            return dict(sorted(found, key=lambda each: each[1]))
        if is_operation(goal, "is"):
            strengths = [Binding.COMPUTES]
        elif is_operation(goal, "="):
            strengths = [Binding.MATCHES] * 2
        elif self._predicates.gives_value(goal):
            strengths = [Binding.READS] * (len(goal.parts) - 1) + [Binding.COMPUTES]
        elif signature(goal) in self._outputs:
            outputs = self._outputs[signature(goal)]
            strengths = [
                Binding.COMPUTES if position in outputs else Binding.MATCHES
                for position in range(len(goal.parts))
            ]
        else:
            return {}
        return {
            term.text: strength
            for term, strength in zip(goal.parts, strengths, strict=False)
            if strength and isinstance(term, Name) and term.is_variable
        }

    def schedule(self, goals: Sequence[Term], unbound: Collection[str]) -> list[Term]:
        """Put each goal after those that give its variables their values."""
        waiting = set(unbound)
        pending = [(goal, self.bindings(goal)) for goal in goals]
        ordered = []
        while pending and waiting:
            surest: dict[str, Binding] = {}
            for _, bindings in pending:
                for name in waiting.intersection(bindings):
                    surest[name] = max(bindings[name], surest.get(name, Binding.READS))
            ready = (
                place
                for place, (goal, bindings) in enumerate(pending)
                if all(
                    bindings.get(name.text, Binding.READS) >= surest.get(name.text, Binding.READS)
                    for name in variables(goal)
                )
            )
            goal, bindings = pending.pop(next(ready, 0))
            ordered.append(goal)
            waiting.difference_update(bindings)
        return ordered + [goal for goal, _ in pending]


def conjuncts(term: Term) -> list[Term]:
    if is_operation(term, "and"):
        return [goal for part in term.parts for goal in conjuncts(part)]
    return [term]
