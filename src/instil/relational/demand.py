"""Rules rewritten to derive only what the goals ask for (magic sets).

A predicate that is called with some arguments known gets a *demand*: a predicate that collects
those arguments from its callers, and guards its rules. Demands are removed after grounding,
so an atom that is asked for has the ground rules that it would have without them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from instil.language.syntax import Call, Name, Operation, Term, is_operation, walk
from instil.relational.bodies import Goals, bound_by, conjunctions, is_atom, names, outside_negation
from instil.relational.dependencies import Predicate, reached, read_by
from instil.relational.formulas import is_arithmetic
from instil.relational.ground_terms import SCAFFOLDING, signature
from instil.relational.recursion import components

type Mode = frozenset[int]
"""The places of the arguments that a call knows."""


class Plain(NamedTuple):
    """A rule with one head and one conjunction."""

    head: Term
    goals: Goals
    place: int
    """The position of its clause."""
    side: int | None = None
    """Which head of its clause it has. None for scaffolding."""
    own: tuple[Name, ...] = ()
    """The variables for each of whose values an uncertain rule makes an independent choice."""


def demanded(rules: Sequence[Plain], goals: Sequence[Term]) -> list[Plain]:
    rewriter = _Rewriter(rules)
    for goal in goals:
        rewriter.ask(goal, set(), None)
    # Later calls may know less than earlier ones, so the modes settle before any rule is kept.
    while rewriter.pending:
        rewriter.rewritten(*rewriter.pending.pop())
    seeds = [rewriter.ask(goal, set(), None) for goal in goals]
    found = [Plain(seed, (), 0) for seed in seeds if seed]
    for predicate, modes in list(rewriter.modes.items()):
        for mode in sorted(modes, key=sorted):
            found += rewriter.rewritten(predicate, mode)
    return sorted(found, key=lambda rule: rule.place)


def _scaffold(name: str, arguments: Sequence[Term]) -> Call:
    return Call(Name(SCAFFOLDING + name, quoted=True), tuple(arguments))


def _demand(atom: Term, mode: Mode) -> Call | None:
    known = sorted(mode)
    return _scaffold(f"{signature(atom)}{known}", [atom.parts[n] for n in known]) if mode else None


def _known(atom: Term, bound: set[str]) -> Mode:
    return frozenset(n for n, part in enumerate(atom.parts) if names([part]).keys() <= bound)


class _Rewriter:
    def __init__(self, rules: Sequence[Plain]) -> None:
        self._rules: dict[Predicate, list[Plain]] = defaultdict(list)
        self._computed: dict[Predicate, set[int]] = defaultdict(set)
        self._needs = _needs(rules)
        uses: dict[Predicate, set[Predicate]] = defaultdict(set)
        for rule in rules:
            self._rules[predicate := signature(rule.head)].append(rule)
            uses[predicate] |= read_by(*rule.goals)
            # A demand for a computed value would compute them all again, to find that one.
            matched = set(names(filter(is_atom, rule.goals)))
            for place, part in enumerate(rule.head.parts):
                is_given = (
                    place in self._needs.get(predicate, ()) or names([part]).keys() <= matched
                )
                if not is_given or any(map(is_arithmetic, walk(part))):
                    self._computed[predicate].add(place)
        self._components = components(uses)
        # A negation may be what ends a recursion. The grounder decides it only if the negated
        # predicate is finished first, which a demand from inside the recursion would prevent.
        cyclic = (each for each in uses if uses[each] & self._components[each])
        below = (rule for each in reached(cyclic, uses) for rule in self._rules.get(each, ()))
        negations = (goal for rule in below for goal in rule.goals if is_operation(goal, "not"))
        self._whole = reached(read_by(*negations), uses)
        self.modes: dict[Predicate, set[Mode]] = defaultdict(set)
        self.pending: list[tuple[Predicate, Mode]] = []
        self._numbers = count()

    def ask(self, atom: Term, bound: set[str], matched: set[str] | None) -> Call | None:
        """The demand that a call makes. In a recursion, `matched` has the values not computed."""
        if (predicate := signature(atom)) not in self._rules:
            return None
        mode, modes = _known(atom, bound) - self._computed[predicate], self.modes[predicate]
        if predicate not in self._needs:
            # It is finite as it stands, and must not be asked for ever new values.
            if matched is not None:
                mode &= _known(atom, matched)
                mode -= {n for n, part in enumerate(atom.parts) if part.parts and names([part])}
            mode = frozenset() if predicate in self._whole else mode.intersection(*modes)
            modes &= {mode}
        if mode not in modes:
            modes.add(mode)
            self.pending.append((predicate, mode))
        return _demand(atom, mode)

    def rewritten(self, predicate: Predicate, mode: Mode) -> list[Plain]:
        found: list[Plain] = []
        for rule in self._rules[predicate]:
            guard: list[Term] = [each] if (each := _demand(rule.head, mode)) else []
            goals = self._passed(rule, guard, tuple(self._lifted(rule.goals)), found)
            found.append(rule._replace(goals=goals))
        return found

    def _lifted(self, goals: Goals) -> Iterator[Term]:
        """Move arithmetic out of calls: `s(T - 1)` becomes `P = T - 1, s(P)`."""
        for goal in goals:
            if not (isinstance(goal, Call) and is_atom(goal)):
                yield goal
                continue
            parts = list(goal.parts)
            for place, part in enumerate(parts):
                if is_arithmetic(part) and names([part]):
                    parts[place] = Name(f"_value {next(self._numbers)}", span=part.span)
                    yield Operation("=", (parts[place], part), span=part.span)
            yield replace(goal, arguments=tuple(parts))

    def _passed(self, rule: Plain, given: list[Term], goals: Goals, found: list[Plain]) -> Goals:
        """Passes values from goal to goal. Gives the new body, and adds scaffolding to `found`."""
        cycle = self._components[signature(rule.head)]
        body, before, left = [*given, *goals], list(given), list(goals)
        matched, bound = set(names(filter(is_atom, given))), bound_by(tuple(given))
        shared = names([rule.head]).keys() | outside_negation(tuple(body)).keys()
        equations = (goal.parts for goal in goals if is_operation(goal, "="))
        results = set(
            names(a for each in equations for a, b in (each, each[::-1]) if is_arithmetic(b))
        )
        while left:
            goal = min(left, key=lambda goal: self._rank(goal, bound, shared, results, cycle))
            left.remove(goal)
            if is_operation(goal, "not"):
                for inner in conjunctions(goal.parts[0]):
                    self._passed(rule, before, inner, found)
            elif is_atom(goal):
                is_recursive = signature(goal) in cycle
                demand = self.ask(goal, bound, matched if is_recursive else None)
                if (demand or is_recursive) and names([goal]).keys() & (bound - matched):
                    # The grounder cannot run a formula backwards. Without a table of its values,
                    # it would compute them all again for each new atom.
                    table = _scaffold(str(next(self._numbers)), [*map(Name, sorted(bound))])
                    found.append(Plain(table, tuple(before), rule.place))
                    spent = [g for g in before if g in given or not read_by(g)]
                    body = [table, *(each for each in body if each not in spent)]
                    before = [table]
                found += [Plain(demand, tuple(before), rule.place)] if demand else []
                matched |= names([goal]).keys()
            if names([goal]).keys() <= (after := bound_by((goal,), bound)):
                before.append(goal)
                bound = after
        return tuple(body)

    def _rank(
        self, goal: Term, bound: set[str], shared: set[str], results: set[str], cycle: frozenset
    ) -> tuple[int, ...]:
        """A goal's sort key: tests go as early as they can, and calls after what they need."""
        if is_operation(goal, "not"):
            return (0,) if names([goal]).keys() & shared <= bound else (3,)
        if not is_atom(goal):
            return (0,) if names([goal]).keys() <= bound_by((goal,), bound) else (2,)
        known, predicate = _known(goal, bound), signature(goal)
        is_early = not self._needs.get(predicate, set()) <= known
        awaits_formula = bool(names([goal]).keys() & (results - bound))
        return 1, is_early, awaits_formula, not known, predicate in cycle


def _needs(rules: Sequence[Plain]) -> dict[Predicate, set[int]]:
    """The arguments to which some rule of a predicate gives no value, so that a caller must."""
    needs: dict[Predicate, set[int]] = {}

    def giving(goal: Term) -> Term:
        if not (isinstance(goal, Call) and (needed := needs.get(signature(goal)))):
            return goal
        return _scaffold("", [part for n, part in enumerate(goal.parts) if n not in needed])

    size = -1
    while size < (size := sum(map(len, needs.values()))):
        for head, goals, *_ in rules:
            known = _known(head, bound_by(tuple(map(giving, goals))))
            if lacking := set(range(len(head.parts))) - known:
                needs.setdefault(signature(head), set()).update(lacking)
    return needs
