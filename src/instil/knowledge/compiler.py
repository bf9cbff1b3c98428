"""A program and a table's schema to one circuit."""

from collections import defaultdict

from instil.errors import listed, nearest, notify
from instil.knowledge.builder import Builder
from instil.knowledge.circuit import FALSE, Circuit, Rule, negate
from instil.knowledge.predicates import Class, Helper, Predicate, Predicates, signature
from instil.knowledge.prover import contradictory
from instil.knowledge.solver import LimitReached, Solver
from instil.knowledge.vocabulary import Vocabulary
from instil.language.source import Mistake, Source
from instil.language.syntax import Program, Span
from instil.tables.schema import Schema
from instil.tables.target import Target

_BLOCK = 24
_CLOSE_TO_A_LABEL = 0.75


def compile_program(program: Program, source: Source, schema: Schema, target: Target) -> Circuit:
    predicates = Predicates(program, target)
    compiler = _Compiler(program, predicates, Vocabulary(schema, predicates, target.name))
    try:
        circuit = compiler.run()
    except LimitReached as limit:
        raise source.error([limit.mistake]) from None
    if mistakes := compiler.mistakes():
        raise source.error(mistakes)
    if not circuit.classes:
        message = (
            f"No rule concludes a class. The classes are {listed(target.names)}: "
            "write a rule such as 'class(...) :- condition.'"
        )
        raise source.error([Mistake(message, Span())])
    if unused := compiler.unused_helpers():
        notify(f"{source.name}: nothing uses the helper {listed(unused)}, so it has no effect.")
    return circuit


class _Compiler:
    def __init__(self, program: Program, predicates: Predicates, vocabulary: Vocabulary) -> None:
        self._program = program
        self._predicates = predicates
        self._builder = Builder()
        self._solver = Solver(self._builder, vocabulary, predicates, self._use)
        self._rivals: dict[int, _Rivals] = defaultdict(lambda: _Rivals(self._builder))
        self._rules: dict[int, Rule] = {}
        self._truths: dict[Predicate, int] = {}
        self._active: list[Predicate] = []
        self._used: set[Predicate] = set()

    def run(self) -> Circuit:
        for step in self._predicates.order:
            if isinstance(step, int):
                self._class_rule(step)
            elif isinstance(step, Class) or step.arity == 0:
                self._truth(step)
        definitions = self._predicates.definitions
        rules = [
            self._rules.get(place) or self._helper_rule(place)
            for place in range(len(self._program.clauses))
        ]
        classes = {p.label: self._truths.get(p, FALSE) for p in definitions if isinstance(p, Class)}
        helpers = {
            helper.name: self._builder.any_of(way.conditions[0] for way in ways)
            for helper in definitions
            if isinstance(helper, Helper) and len(self._solver.calls[helper]) == 1
            for ways in self._solver.calls[helper].values()
            if not any(way.bindings for way in ways)
        }
        nodes = tuple(self._builder.nodes)
        return Circuit(
            nodes, tuple(rules), dict(sorted(classes.items())), helpers, self._program.ordered
        )

    def _use(self, predicate: Predicate) -> int:
        self._used.add(predicate)
        return self._truth(predicate)

    def _truth(self, predicate: Predicate) -> int:
        if predicate in self._truths:
            return self._truths[predicate]
        if predicate in self._active:
            raise self._predicates.recursion(self._active[self._active.index(predicate) :])
        self._active.append(predicate)
        if isinstance(predicate, Helper):
            ways = self._solver.helper(predicate, ())
            literal = self._builder.any_of(way.conditions[0] for way in ways)
        else:
            rules = [self._class_rule(p) for p in self._predicates.definitions.get(predicate, [])]
            trainable = not any(rule.clause.fixed for rule in rules)
            literal = self._builder.any_of((rule.holds for rule in rules), trainable)
        self._truths[self._active.pop()] = literal
        return literal

    def _class_rule(self, place: int) -> Rule:
        if place not in self._rules:
            clause = self._program.clauses[place]
            ways = self._solver.clause(place)
            holds = body = self._builder.any_of(way.conditions[0] for way in ways)
            label = self._predicates.label_of[place]
            if self._program.ordered:
                holds = self._builder.all_of([body, *map(negate, self._waits_for(label, body))])
            self._rules[place] = Rule(clause, label, body, holds)
        return self._rules[place]

    def _waits_for(self, label: int, body: int) -> list[int]:
        rivals = self._rivals[label]
        for earlier in list(self._rules.values())[rivals.rules_seen :]:
            if earlier.label != label:
                rivals.add(earlier.body)
        rivals.rules_seen = len(self._rules)
        return rivals.of(body)

    def _helper_rule(self, place: int) -> Rule:
        body = self._builder.any_of(self._solver.instances[place])
        return Rule(self._program.clauses[place], None, body, body)

    def unused_helpers(self) -> list[Helper]:
        return [
            helper
            for helper in self._predicates.definitions
            if isinstance(helper, Helper)
            and not (self._solver.calls[helper] if helper.arity else helper in self._used)
        ]

    def mistakes(self) -> list[Mistake]:
        found = [*self._predicates.mistakes, *self._solver.mistakes]
        found += self._solver.values.unmatched_symbols()
        labels = self._predicates.labels.names
        mentioned = {
            signature(term)
            for clause in self._program.clauses
            for term in (clause.body.walk() if clause.body and found else ())
            if not term.parts
        }
        for helper in set(self.unused_helpers()) - mentioned:
            head = self._program.clauses[self._predicates.definitions[helper][0]].head
            if (
                head
                and not helper.arity
                and (near := nearest(helper.name, labels, _CLOSE_TO_A_LABEL))
            ):
                message = f"{helper.name!r} is no class, and nothing uses it as a helper."
                found.append(Mistake(f"{message} Did you mean {near[0]!r}?", head.span))
        return found


class _Rivals:
    """The bodies that one class's rules wait for, kept to log n links and levels for each rule."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self.rules_seen = 0
        self._tiers: list[list[int]] = [[]]
        """Tier k holds disjunctions of `_BLOCK ** k` bodies."""

    def add(self, body: int) -> None:
        self._tiers[0].append(body)
        for level, tier in enumerate(self._tiers):
            if len(tier) == _BLOCK:
                if level + 1 == len(self._tiers):
                    self._tiers.append([])
                self._tiers[level + 1].append(self._builder.any_of(tier))
                tier.clear()

    def of(self, body: int) -> list[int]:
        """Leaves of one decision tree exclude one another, and need no link."""
        recent = [e for e in self._tiers[0] if not contradictory(self._builder.nodes, [body, e])]
        return recent + [earlier for tier in self._tiers[1:] for earlier in tier]
