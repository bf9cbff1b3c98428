"""Compiles a program and a table's schema to one circuit."""

from collections import defaultdict
from dataclasses import replace

from instil.data.schema import Schema
from instil.data.target import Target
from instil.errors import listed, nearest, notify
from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.graph import FALSE, TRUE, Circuit, Constraint, Rule, negate
from instil.knowledge.circuit.prover import contradictory
from instil.knowledge.compiler.bounds import bounds_in
from instil.knowledge.compiler.budget import LimitReached
from instil.knowledge.compiler.directions import directions_in, misplaced_risks
from instil.knowledge.compiler.misreadings import refuse_misreadings
from instil.knowledge.compiler.predicates import Class, Helper, Predicate, Predicates, signature
from instil.knowledge.compiler.solutions import Choice, Origin, Solution, Word, collapse, is_unbound
from instil.knowledge.compiler.solver import Solver
from instil.knowledge.compiler.text_tests import TextTests
from instil.knowledge.compiler.vocabulary import Vocabulary
from instil.language.source import Mistake, Source
from instil.language.syntax import Clause, Name, Span, SyntaxTree, walk

_CLOSE_TO_A_LABEL, _ALMOST_A_LABEL = 0.75, 0.85
"""How similar to a class's name a helper's must be to count as a typo.

The first is for an unused helper, and the second for a used one, when that class has no rule.
"""
_BLOCK = 24


def compile_program(program: SyntaxTree, source: Source, schema: Schema, target: Target) -> Circuit:
    """Compile a program against a schema that its theory is already bound to."""
    return bind_program(program, source, schema, target, may_add=False)[0]


def bind_program(
    program: SyntaxTree, source: Source, schema: Schema, target: Target, *, may_add: bool = True
) -> tuple[Circuit, Schema]:
    """Compile a program. The returned schema has a new column for each test on a cell's text."""
    refuse_misreadings(program, source, schema, target)
    compiler = _Compiler(program, schema, target, may_add)
    try:
        circuit = compiler.run()
    except LimitReached as limit:
        raise source.error(limit.mistakes) from None
    if mistakes := compiler.mistakes(circuit):
        raise source.error(mistakes)
    with source.reporting():
        circuit = replace(circuit, directions=directions_in(program, schema, target))
    if mistakes := [*misplaced_risks(circuit, target)]:
        raise source.error(mistakes)
    if tests := compiler.tests.wanted:
        return bind_program(program, source, schema.with_tests(tests), target, may_add=False)
    if program.clauses and not (circuit.classes or circuit.constraints):
        message = (
            f"No rule gives a value. Write one like '{Name(target.name or 'y')}(30) :- condition.'"
            if target.is_numeric
            else f"No rule concludes a class. The classes are {listed(target.names)}: write a "
            "rule such as 'class(...) :- condition.' Its head takes no variable for the row."
        )
        raise source.error([Mistake(message, Span())])
    if unused := compiler.unused_helpers():
        notify(f"{source.name}: nothing uses the helper {listed(unused)}, so it has no effect.")
    return circuit, schema


class _Context:
    """The truths of predicates. A class's is its rules' or, in a constraint, the prediction's."""

    def __init__(
        self, compiler: "_Compiler", vocabulary: Vocabulary, predicted: int | None
    ) -> None:
        self._compiler = compiler
        self._predicted = predicted
        self.solver = Solver(
            compiler.builder, vocabulary, compiler.predicates, self._use, compiler.tests
        )
        self.truths: dict[Predicate, int] = {}
        self.used: set[Predicate] = set()
        self._active: list[Predicate] = []

    def _use(self, predicate: Predicate) -> int:
        self.used.add(predicate)
        return self.truth(predicate)

    def truth(self, predicate: Predicate) -> int:
        if predicate in self.truths:
            return self.truths[predicate]
        if predicate in self._active:
            raise self._compiler.predicates.recursion(self._active[self._active.index(predicate) :])
        self._active.append(predicate)
        if isinstance(predicate, Helper):
            literal = self.holds(self.solver.helper(predicate, ()))
        elif self._predicted is None:
            literal = self._compiler.class_truth(predicate)
        else:
            literal = TRUE if predicate.label == self._predicted else FALSE
        self.truths[self._active.pop()] = literal
        return literal

    def holds(self, ways: list[Solution]) -> int:
        return self._compiler.builder.any_of(way.conditions[0] for way in ways)


class _EarlierRules:
    """The earlier bodies that a class's rules must exclude in a decision list.

    They are grouped in tiers, so that each rule needs only log n links and levels.
    """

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
        """Return the earlier bodies to exclude, skipping recent ones that contradict `body`."""
        recent = [e for e in self._tiers[0] if not contradictory(self._builder.nodes, [body, e])]
        return recent + [earlier for tier in self._tiers[1:] for earlier in tier]


class _Compiler:
    def __init__(self, program: SyntaxTree, schema: Schema, target: Target, may_add: bool) -> None:
        self._program = program
        self._concepts = tuple(i for i, column in enumerate(schema.columns) if column.is_concept)
        self.predicates = Predicates(program, target)
        self.builder = Builder()
        self.tests = TextTests(self.builder, schema, may_add)
        plain, constraining = (
            Vocabulary(schema, self.predicates, target.name, in_constraint=in_constraint)
            for in_constraint in (False, True)
        )
        self._main = _Context(self, plain, None)
        predictions = range(target.outputs if self.predicates.constraints else 0)
        self._supposing = [_Context(self, constraining, label) for label in predictions]
        self._contexts = [self._main, *self._supposing]
        self._earlier: dict[int, _EarlierRules] = defaultdict(lambda: _EarlierRules(self.builder))
        self._rules: dict[int, Rule] = {}
        self._mistakes: list[Mistake] = []

    def run(self) -> Circuit:
        only_constraining = self.predicates.about_the_prediction
        for step in self.predicates.order:
            if isinstance(step, int):
                self._class_rule(step)
            elif isinstance(step, Class) or (step.arity == 0 and step not in only_constraining):
                self._main.truth(step)
        constraints = tuple(map(self._constraint, self.predicates.constraints))
        rules = tuple(
            self._rules.get(place) or self._helper_rule(place)
            for place in range(len(self._program.clauses))
        )
        definitions, calls = self.predicates.definitions, self._main.solver.calls
        classes = {
            p.label: self._main.truths.get(p, FALSE) for p in definitions if isinstance(p, Class)
        }
        helpers = {
            helper.name: self._main.holds(ways)
            for helper in definitions
            if isinstance(helper, Helper) and len(calls[helper]) == 1
            for ways in calls[helper].values()
            if not any(way.bindings for way in ways)
        }
        return Circuit(
            tuple(self.builder.nodes),
            rules,
            dict(sorted(classes.items())),
            helpers,
            self._program.ordered,
            constraints,
            self._concepts,
            self._program.declarations,
        )

    def class_truth(self, concluded: Class) -> int:
        rules = [self._class_rule(place) for place in self.predicates.definitions[concluded]]
        trainable = not any(rule.clause.fixed for rule in rules)
        return self.builder.any_of((rule.holds for rule in rules), trainable)

    def _class_rule(self, place: int) -> Rule:
        if place not in self._rules:
            clause, label = self._program.clauses[place], self.predicates.label_of[place]
            value = None
            if self.predicates.is_numeric:
                body, value = self._value(place, clause)
            else:
                body = self._main.holds(self._main.solver.clause(place))
            earlier = self._waits_for(label, body) if self._program.ordered else []
            holds = self.builder.all_of([body, *map(negate, earlier)])
            self._rules[place] = Rule(clause, label, body, holds, value)
        return self._rules[place]

    def _value(self, place: int, clause: Clause) -> tuple[int, int]:
        """Where a regression rule fires, and the number that it gives."""
        builder, solver = self.builder, self._main.solver
        last = clause.head.parts[-1] if clause.head else Name("_")
        ways = solver.clause(place, [Word(Name("_", span=last.span), Origin.UNBOUND)])
        ways = collapse(builder, ways, solver.values.plain_number, not clause.fixed)
        value = ways[0].bindings["0"] if ways else builder.constant(0)
        try:
            if is_unbound(value):
                raise Mistake(
                    f"{last} gets no value. Add a goal like '{last} is 2 * x'.", last.span
                )
            if len(ways) > 1 or isinstance(value, Choice):
                raise Mistake("This rule may give one row several values. Split it.", clause.span)
            number = solver.values.number(value)
        except Mistake as mistake:
            self._mistakes.append(mistake)
            return FALSE, builder.constant(0)
        is_known = TRUE if builder.value_of(number) is not None else negate(builder.missing(number))
        return builder.all_of([self._main.holds(ways), is_known]), number

    def _waits_for(self, label: int, body: int) -> list[int]:
        earlier = self._earlier[label]
        for rule in list(self._rules.values())[earlier.rules_seen :]:
            if rule.label != label or self.predicates.is_numeric:
                earlier.add(rule.body)
        earlier.rules_seen = len(self._rules)
        return earlier.of(body)

    def _constraint(self, place: int) -> Constraint:
        clause = self._program.clauses[place]
        bodies = tuple(each.holds(each.solver.clause(place)) for each in self._supposing)
        if not self.predicates.is_numeric:
            return Constraint(clause, forbids=bodies)
        try:
            sums = self._main.solver.values.sums
            bounds = bounds_in(self.builder, sums, bodies[0], clause.span)
            return Constraint(clause, bounds=tuple(bounds))
        except Mistake as mistake:
            self._mistakes += [] if self._supposing[0].solver.mistakes else [mistake]
            return Constraint(clause)

    def _helper_rule(self, place: int) -> Rule:
        instances = (each for context in self._contexts for each in context.solver.instances[place])
        body = self.builder.any_of(self._main.solver.instances[place] or instances)
        return Rule(self._program.clauses[place], None, body, body)

    def unused_helpers(self) -> list[Helper]:
        return [
            helper
            for helper in self.predicates.definitions
            if isinstance(helper, Helper)
            and not any(
                each.solver.calls[helper] if helper.arity else helper in each.used
                for each in self._contexts
            )
        ]

    def mistakes(self, circuit: Circuit) -> list[Mistake]:
        found = [*self.predicates.mistakes, *self._mistakes]
        for context in self._contexts:
            found += [*context.solver.mistakes, *context.solver.values.unmatched_symbols()]
        found += [
            Mistake(
                "A constraint cannot read a concept, which is only a network's guess. Use a "
                "column, or make this a rule.",
                constraint.clause.span,
            )
            for constraint in circuit.constraints
            if set(circuit.concepts) & set(circuit.columns_under(constraint.nodes))
        ]
        found += self._misspelt_heads(after_other_mistakes=bool(found))
        return found or self._idle_constraints()

    def _idle_constraints(self) -> list[Mistake]:
        """Find constraints that name no class, and so would forbid every class."""
        predicates = self.predicates
        return [
            Mistake(
                "This constraint names no class, so it does not say what is forbidden. Add one, "
                f"as in ':- class({Name(predicates.labels.names[0])}), ...'. The classes are "
                f"{listed(predicates.labels.names)}.",
                self._program.clauses[place].span,
            )
            for place in (() if predicates.is_numeric else predicates.constraints)
            if not any(isinstance(each, Class) for each in predicates.needed_by([place]))
        ]

    def _misspelt_heads(self, after_other_mistakes: bool) -> list[Mistake]:
        predicates, clauses = self.predicates, self._program.clauses
        # A clause with a mistake may have been given up before it used its helpers.
        bodies = [c.body for c in clauses if after_other_mistakes]
        mentioned = {signature(term) for term in walk(*bodies) if not term.parts}
        unused = set(self.unused_helpers()) - mentioned
        in_rules = predicates.needed_by(predicates.label_of)
        names = predicates.concluding
        unruled = [name for at, name in enumerate(names) if Class(at) not in predicates.definitions]
        found = []
        for helper, places in predicates.definitions.items():
            if not isinstance(helper, Helper) or helper.arity != predicates.is_numeric:
                continue
            if helper in in_rules and helper not in unused:
                near = nearest(helper.name, [n for n in unruled if len(n) > 4], _ALMOST_A_LABEL)
            else:
                near = nearest(helper.name, names, _CLOSE_TO_A_LABEL)
            if near and (head := clauses[places[0]].head):
                message = (
                    f"{helper.name!r} concludes nothing, and nothing uses it as a helper."
                    if helper in unused
                    else f"{helper.name!r} is close to what is predicted, but is only a helper."
                )
                mend = " If not, give the helper another name." * (helper not in unused)
                found.append(Mistake(f"{message} Did you mean {near[0]!r}?{mend}", head.span))
        return found
