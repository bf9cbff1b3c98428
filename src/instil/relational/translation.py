"""Clauses in clingo's language. Every name becomes a number, so no user's text reaches clingo."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from instil.language.source import Mistake
from instil.language.syntax import Call, Name, Operation, Term, is_operation, variables, walk
from instil.relational.bodies import (
    Goals,
    bound_by,
    conjunctions,
    is_atom,
    is_between,
    names,
    outside_negation,
)
from instil.relational.demand import Plain
from instil.relational.formulas import ORDERS, check_formula, is_arithmetic
from instil.relational.ground_terms import as_atom, constant, ground, signature
from instil.relational.recursion import Recursion
from instil.relational.sampling import generators, is_cross_product

MARKER, SCAFFOLD = -1, -2
"""In place of a predicate's number. A marker stands for a clause's own truth. Scaffolding only
gives variables their values."""
NO_RULE = -1
"""In place of a rule's number, for the terms that an unbound variable ranges over."""


class Numbering(dict):
    """Numbers its keys as they are first asked for."""

    def __init__(self) -> None:
        self.listed: list = []

    def __missing__(self, key: object) -> int:
        self[key] = number = len(self.listed)
        self.listed.append(key)
        return number


class Negated(NamedTuple):
    """The name of the predicate that holds where a negated formula does."""

    number: int
    formula: Term
    variables: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Rule:
    head: Term
    goals: Goals
    recursion: Recursion | None
    """The recursion that the rule is part of, if any."""
    unbound: list[Name] = field(default_factory=list)


@dataclass
class Translation:
    recursions: dict[tuple[str, int], Recursion]
    rules: list[Rule] = field(default_factory=list)
    joins: list[tuple[set[str], Goals]] = field(default_factory=list)
    """The bodies whose size is estimated before grounding, with their heads' variables."""
    lines: list[str] = field(default_factory=list)
    constants: Numbering = field(default_factory=Numbering)
    predicates: Numbering = field(default_factory=Numbering)
    """Names, or `Negated`."""
    functors: set[tuple[str, int]] = field(default_factory=set)
    formulas: list[tuple[Term, list[str], Recursion | None]] = field(default_factory=list)
    """What Python computes, from which variables, and in which recursion."""
    unbound: list[Name] = field(default_factory=list)
    """The variables that range over every term."""
    owners: Numbering = field(default_factory=Numbering)
    """The names of the variables whose values a marker holds."""
    _variables: Numbering = field(default_factory=Numbering)

    def add(self, rule: Plain, has_marker: bool) -> None:
        """Translate a rule. Each ground instance of an uncertain rule gets its own marker."""
        head, goals = rule.head, rule.goals
        recursion = self.recursions.get(signature(head)) if goals else None
        fed = recursion.atoms(goals) if recursion else []
        if goals or rule.own or not as_atom(head):
            self.rules.append(Rule(head, goals, recursion if fed else None))
        literals = self._body(goals, names([head, *rule.own])) + self._depth_guards(head.parts)
        if len(fed) > 1:  # A part with no room is dropped before it is paired with the others.
            built = (term for term in head.parts if _is_built(term))
            parts = names(built).keys() & names(fed).keys()
            literals += [
                self._nests(len(self.rules) - 1, self._term(Name(p))) for p in sorted(parts)
            ]
        if has_marker:
            # Alternatives that give values to the same variables share their markers.
            own = self.owners[tuple(each.text for each in rule.own)]
            key = [rule.place, rule.side, own, *map(self._term, rule.own)]
            atom = f"m({MARKER},{','.join(map(str, key))})"
            self._emit(f"{{{atom}}}", literals if rule.own else [])
            literals = [*literals, atom]
        self._emit(self._atom(head), literals)

    def know(self, atoms: Iterable[Term]) -> None:
        """Lets unbound variables range over the terms of atoms that are not translated."""
        for term in walk(*(part for atom in atoms for part in atom.parts)):
            if (value := constant(term)) is not None:
                self.constants[value]
            elif isinstance(term, Call) and not is_arithmetic(term):
                self.functors.add(signature(term))

    def text(self) -> str:
        if self.unbound:
            self._add_universe()
        return "\n".join(self.lines)

    def _emit(self, head: str, literals: list[str]) -> None:
        self.lines.append(f"{head}:-{','.join(literals)}." if literals else f"{head}.")

    def _add_universe(self) -> None:
        for value, number in self.constants.items():
            if not isinstance(value, tuple):
                self._emit(f"u({SCAFFOLD},{number})", [])
        for name, arity in sorted(self.functors):
            functor, parts = self.constants[name,], [f"X{n}" for n in range(arity)]
            literals = [f"u({SCAFFOLD},{part}),{self._nests(NO_RULE, part)}" for part in parts]
            term = f"({functor},{','.join(parts)})"
            self._emit(f"u({SCAFFOLD},{term})", [*literals, f"@fits({NO_RULE},{term})=1"])

    @staticmethod
    def _nests(rule: int, part: str) -> str:
        return f"@nests({rule},{part})=1"

    def _body(self, goals: Goals, head: dict[str, Name], source: str | None = None) -> list[str]:
        """Translate a body. `source` is an atom that gives the head's variables their values."""
        shared, bound = head | outside_negation(goals), bound_by(goals, head if source else ())
        free = {name: variable for name, variable in shared.items() if name not in bound}
        _refuse_computing_with(free, goals)
        self.unbound += free.values()
        if free:
            self.rules[-1].unbound.extend(free.values())
        literals = [f"u({SCAFFOLD},{self._term(variable)})" for variable in free.values()]
        literals += [source] if source else []
        for goal in goals:
            literals += [] if is_operation(goal, "not") else self._literals(goal)
        negated = [goal.parts[0] for goal in goals if is_operation(goal, "not")]
        literals += [self._negation(each, shared, literals) for each in negated]
        # In a recursion the check runs for each new atom, so only a cross product is worth it.
        if len(generators(goals)) > 1 and (not self.rules[-1].recursion or is_cross_product(goals)):
            self.joins.append((set(head), goals))
            literals.insert(0, f"@affordable({len(self.joins) - 1})=1")
        return literals

    def _literals(self, goal: Term) -> list[str]:
        if is_atom(goal):
            return [self._atom(goal)]
        if is_operation(goal, *ORDERS):
            for side in (part for part in goal.parts if part.parts):
                check_formula(side)
            return [f"{self._computed('holds', goal)}=1"]
        *left, right = map(self._term, goal.parts)
        if is_between(goal):
            return [f"{right}=@between({','.join(left)})"]
        if is_operation(goal, "="):
            return [f"{left[0]}={right}", *self._depth_guards(goal.parts)]
        return [f"{left[0]}!={right}"]

    def _negation(self, formula: Term, shared: dict[str, Name], context: list[str]) -> str:
        """Translate a negation. A variable that occurs only inside it means "for no value"."""
        used, options = names([formula]), conjunctions(formula)
        outer = {name: variable for name, variable in used.items() if name in shared}
        is_single = len(options) == 1 == len(options[0]) and len(outer) == len(used)
        if is_single and not (is_operation(goal := options[0][0], "not") or is_between(goal)):
            return f"not {self._literals(goal)[0]}"
        predicate = self.predicates[Negated(len(self.predicates), formula, tuple(outer))]
        arguments = "".join(f",{self._term(variable)}" for variable in outer.values())
        head = f"p{predicate}({predicate}{arguments})"
        values = f"d{predicate}({SCAFFOLD}{arguments})"
        lacking = [not (outer | outside_negation(g)).keys() <= bound_by(g) for g in options]
        if any(lacking):
            self._emit(values, context)
        for goals, lacks in zip(options, lacking, strict=True):
            self._emit(head, self._body(goals, outer, values if lacks else None))
        return f"not {head}"

    def _atom(self, atom: Term) -> str:
        for part in atom.parts:
            if isinstance(part, Operation) and is_arithmetic(part) and not variables(part):
                raise Mistake("Quote this if it is a name or a date, or work it out.", part.span)
        predicate = self.predicates[signature(atom)[0]]
        return f"p{predicate}({','.join([str(predicate), *map(self._term, atom.parts)])})"

    def _term(self, term: Term) -> str:
        if (value := constant(term)) is not None:
            return str(self.constants[value])
        if isinstance(term, Name):
            return f"V{self._variables[term.text]}"
        if is_arithmetic(term):
            check_formula(term)
            return self._computed("value", term)
        if not isinstance(term, Call):
            why = ": a program has no lists" * is_operation(term, "list")
            raise Mistake(
                f"{term} cannot be an argument{why}. Use a name, a number, a variable or f(...).",
                term.span,
            )
        self.functors.add(signature(term))
        # Boxed, so that a functor's name is not taken for one of the program's constants.
        return f"({self.constants[term.name.text,]},{','.join(map(self._term, term.parts))})"

    def _computed(self, function: str, formula: Term) -> str:
        used = names([formula])
        self.formulas.append((formula, list(used), self.rules[-1].recursion))
        arguments = "".join(f",{self._term(variable)}" for variable in used.values())
        return f"@{function}({len(self.formulas) - 1}{arguments})"

    def _depth_guards(self, terms: Iterable[Term]) -> list[str]:
        built = filter(_is_built, terms)
        return [f"@fits({len(self.rules) - 1},{self._term(term)})=1" for term in built]


def _is_built(term: Term) -> bool:
    return isinstance(term, Call) and not (is_arithmetic(term) or ground(term))


def _refuse_computing_with(free: dict[str, Name], goals: Goals) -> None:
    for term in walk(*goals) if free else ():
        inputs = term.parts[:2] if is_between(term) else term.parts
        if is_operation(term, *ORDERS) or is_between(term) or is_arithmetic(term):
            for variable in (v for part in inputs for v in variables(part) if v.text in free):
                raise Mistake(
                    f"This rule is unsafe: nothing gives {variable.text.split()[0]} a value to "
                    "compute with. Add a goal that does, such as between(0, 9, ...).",
                    variable.span,
                )
