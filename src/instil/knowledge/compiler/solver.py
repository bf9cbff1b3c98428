"""Turns goals into circuit literals, expanding each distinct call of a helper once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice

from instil.data.text_tests import SEARCHES
from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.graph import Op, negate
from instil.knowledge.compiler import built_ins
from instil.knowledge.compiler.budget import Budget, LimitReached
from instil.knowledge.compiler.comparisons import Comparisons
from instil.knowledge.compiler.predicates import Class, Helper, Predicate, Predicates, signature
from instil.knowledge.compiler.scopes import Scopes, conjuncts
from instil.knowledge.compiler.solutions import (
    Bindings,
    Choice,
    Origin,
    Solution,
    Value,
    Word,
    collapse,
    is_unbound,
    merge,
    split_choices,
)
from instil.knowledge.compiler.text_tests import TextTests
from instil.knowledge.compiler.values import too_many_alternatives
from instil.knowledge.compiler.vocabulary import Vocabulary
from instil.language.source import MAX_ALTERNATIVES, MAX_NESTING, Mistake
from instil.language.syntax import (
    COMPARISONS,
    Call,
    Name,
    Number,
    Operation,
    Span,
    Term,
    Text,
    is_operation,
    variables,
    walk,
)

Names = frozenset[str]

_STEPS_PER_PROOF = 2
_MOST_MISTAKES = 50
"""The most mistakes to collect, since each may search all names for a suggestion."""


class Solver:
    def __init__(
        self,
        builder: Builder,
        vocabulary: Vocabulary,
        predicates: Predicates,
        truth_of: Callable[[Predicate], int],
        tests: TextTests,
    ) -> None:
        self._in_constraint = vocabulary.in_constraint
        self._builder = builder
        self._vocabulary = vocabulary
        self._schema = vocabulary.schema
        self._predicates = predicates
        self._truth_of = truth_of
        self._scopes = Scopes(predicates, vocabulary.has_meaning)
        self._budget = Budget(predicates.clauses)
        self.values = Comparisons(builder, vocabulary, truth_of, self._budget, tests)
        self.mistakes: list[Mistake] = []
        self.instances: dict[int, list[int]] = defaultdict(list)
        """For each clause, the literal of its body in each call."""
        self.calls: dict[Helper, dict[tuple[Value, ...], list[Solution]]] = defaultdict(dict)
        self._numbers: dict[Helper, int] = {}
        self._place = 0
        self._depth = 0
        self._faulty: set[Span] = set()

    @property
    def _trainable(self) -> bool:
        return self._scopes.of(self._place).trainable and not self._in_constraint

    def clause(self, place: int, arguments: Sequence[Value] = ()) -> list[Solution]:
        """The ways in which a clause holds. Outputs are bound under their argument's position."""
        scope = self._scopes.of(place)
        bindings: Bindings = {name: Word(Name(name), Origin.UNBOUND) for name in scope.locals}
        bindings.update(zip(scope.parameters, arguments, strict=True))
        outputs = {
            str(i): name for i, name in enumerate(scope.parameters) if is_unbound(arguments[i])
        }
        caller, self._place = self._place, place
        try:
            solutions = self._conjunction(scope.goals, bindings, frozenset(outputs.values()))
        finally:
            self._place = caller
        guards = [self._builder.all_of(each.conditions, scope.trainable) for each in solutions]
        self.instances[place] += guards
        return [
            Solution((guard,), {position: found[name] for position, name in outputs.items()})
            for guard, (_, found) in zip(guards, solutions, strict=True)
        ]

    def helper(self, helper: Helper, arguments: tuple[Value, ...]) -> list[Solution]:
        if self._vocabulary.names_number(helper):
            return [Solution((self._define(helper),), {})]
        if arguments not in self.calls[helper]:
            places = self._predicates.definitions[helper]
            trainable = all(self._scopes.of(place).trainable for place in places)
            ways = [way for place in places for way in self.clause(place, arguments)]
            positions = frozenset(map(str, range(helper.arity)))
            self.calls[helper][arguments] = self._joined(ways, positions, trainable)
        return self.calls[helper][arguments]

    def _define(self, helper: Helper) -> int:
        """Work out a named number. The literal says where it is known."""
        place, builder = self._predicates.equated[helper], self._builder
        clause, scope = self._predicates.clauses[place], self._scopes.of(place)
        bindings: Bindings = {name: Word(Name(name), Origin.UNBOUND) for name in scope.locals}
        caller, self._place = self._place, place
        try:
            if len(self._predicates.definitions[helper]) > 1:
                raise Mistake(
                    f"{helper} names a number, so it has one definition. Join them in one sum, or "
                    "rename one.",
                    clause.span,
                )
            value = self.value(scope.goals[0], bindings)
            assert not isinstance(value, Choice)
            number = self.values.number(value)
        except Mistake as mistake:
            self.mistakes.append(mistake)
            number = builder.arithmetic(Op.DIVIDE, [builder.constant(0.0)] * 2)
        finally:
            self._place = caller
        self._numbers[helper] = number
        self.instances[place].append(is_known := negate(builder.missing(int(number))))
        return is_known

    def _joined(self, ways: list[Solution], keep: Names, trainable: bool) -> list[Solution]:
        merged = merge(self._builder, ways, keep, trainable)
        at = Term(span=self._predicates.clauses[self._place].span)
        on_proof = partial(self._budget.spend, _STEPS_PER_PROOF, at)
        return collapse(self._builder, merged, self.values.plain_number, trainable, on_proof)

    def _conjunction(
        self, goals: Sequence[Term], bindings: Bindings, keep: Names
    ) -> list[Solution]:
        unbound = [name for name, value in bindings.items() if is_unbound(value)]
        if unbound and goals:
            # Each goal that is placed looks at all the others.
            self._budget.spend(len(goals) * min(len(goals), len(unbound)) // 10, goals[0])
            goals = self._scopes.schedule(goals, unbound)
        later = Counter(name.text for goal in goals for name in variables(goal) if bindings)
        solutions = [Solution((), bindings)]
        for goal in goals:
            mentions = Counter(name.text for name in variables(goal) if bindings)
            later -= mentions
            needed = keep.union(later)
            # A choice may stay whole only for its last reader, and only in plain arithmetic.
            apart = [
                name
                for name, count in mentions.items()
                if count > 1 or name in needed or not self._reads_arithmetically(goal)
            ]
            extended = (
                Solution(before.conditions + after.conditions, after.bindings)
                for solution in solutions
                for before in split_choices(solution, apart)
                for after in self._attempt(goal, before.bindings, needed)
            )
            solutions = list(islice(extended, MAX_ALTERNATIVES + 1))
            if len(solutions) > MAX_ALTERNATIVES:
                raise LimitReached(too_many_alternatives(goal))
            if bindings:
                solutions = merge(self._builder, solutions, needed, self._trainable)
        return solutions

    def _reads_arithmetically(self, goal: Term) -> bool:
        calls_helper = isinstance(goal, Call) and self._is_defined(goal)
        return (calls_helper or is_operation(goal, *COMPARISONS, "is")) and all(
            not term.parts or self._arithmetic_op(term) for term in walk(*goal.parts)
        )

    def _attempt(self, goal: Term, bindings: Bindings, keep: Names) -> list[Solution]:
        """Solve a goal. After a mistake, go on to find others, unless the goal binds variables."""
        try:
            with self._nested(goal):
                solutions = self._solve(goal, bindings, keep)
            # Each solution copies the bindings.
            self._budget.spend(max(len(solutions) - 1, 0) + len(bindings) // 10, goal)
            return solutions
        except Mistake as mistake:
            self.mistakes.append(mistake)
            self._faulty.add(mistake.span)
            if len(self._faulty) > _MOST_MISTAKES or len(self.mistakes) > 10 * _MOST_MISTAKES:
                raise LimitReached(*self.mistakes) from None
            binds = any(is_unbound(bindings.get(name.text)) for name in variables(goal))
            return [] if binds else [Solution((), bindings)]

    @contextmanager
    def _nested(self, term: Term) -> Iterator[None]:
        self._budget.spend(1, term)
        if self._depth >= MAX_NESTING:
            message = f"Helpers with arguments nest more than {MAX_NESTING} levels deep here."
            raise LimitReached(Mistake(f"{message} Those without may nest freely.", term.span))
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def _solve(self, goal: Term, bindings: Bindings, keep: Names) -> list[Solution]:
        if isinstance(goal, Call) and isinstance(helper := self._predicates.named(goal), Helper):
            return self._call(helper, goal, bindings)
        if self._predicates.gives_value(goal):
            return self._equate(goal, self._prediction(goal), bindings)
        if is_operation(goal, "in", "not_in"):
            goal = built_ins.membership(goal, self._lists_columns)
        if isinstance(goal, Call) and goal.name.text in ("between", "in", "not_in"):
            goal = built_ins.range_test(goal, self._lists_columns)
        if is_operation(goal, "and"):
            return self._conjunction(conjuncts(goal), bindings, keep)
        if is_operation(goal, "or"):
            ways = [w for p in goal.parts for w in self._conjunction(conjuncts(p), bindings, keep)]
            return self._joined(ways, keep, self._trainable)
        if is_operation(goal, "is", "=") and (bound := self._bind(goal, bindings)):
            return [Solution((), bound)]
        if is_operation(goal, "@"):
            literals = built_ins.pattern_literals(self._builder, self._schema, goal)
            return [Solution(tuple(literals), bindings)]
        return [Solution((self._test(goal, bindings),), bindings)]

    @property
    def _lists_columns(self) -> bool:
        """Whether the clause is in PSyKI's style."""
        head = self._predicates.clauses[self._place].head
        return self._place in self._predicates.label_of and bool(head and head.parts[1:])

    def _prediction(self, call: Term) -> int:
        if not self._in_constraint:
            raise Mistake("Only a constraint can refer to the predicted value.", call.span)
        return self._builder.prediction()

    def _equate(self, call: Term, number: int, bindings: Bindings) -> list[Solution]:
        last = call.parts[-1]
        if is_unbound(value := self.value(last, bindings)):
            return [Solution((), bindings | {str(last): number})]
        return [Solution((self.values.compare("=", value, number, call, False),), bindings)]

    def _call(self, helper: Helper, call: Call, bindings: Bindings) -> list[Solution]:
        arguments = [_marked(self.value(term, bindings), Origin.PASSED) for term in call.arguments]
        results = []
        for conditions, outputs in self.helper(helper, tuple(arguments)):
            extended = dict(bindings)
            for position, value in outputs.items():
                name = str(call.arguments[int(position)])
                if name == "_" or is_unbound(value):
                    continue
                if not is_unbound(extended[name]):
                    raise Mistake(f"{name} is two outputs of one call. Use two names.", call.span)
                extended[name] = _marked(value, Origin.RETURNED)
            results.append(Solution(conditions, extended))
        return results

    def _bind(self, goal: Term, bindings: Bindings) -> Bindings | None:
        left, right = goal.parts
        pairs = [(left, right)] if is_operation(goal, "is") else [(left, right), (right, left)]
        for variable, source in pairs:
            name = variable.text if isinstance(variable, Name) and variable.is_variable else ""
            if is_unbound(bindings.get(name)):
                value = self.value(source, bindings)
                if isinstance(value, Word) and (is_unbound(value) or is_operation(goal, "is")):
                    self.values.check_known(value)
                return bindings | {name: value}
        return None

    def _truth(self, term: Term, bindings: Bindings) -> int:
        """Whether a goal holds in some way. Its variables' values go no further."""
        solutions = self._conjunction(conjuncts(term), bindings, frozenset())
        ways = [self._builder.all_of(each.conditions, self._trainable) for each in solutions]
        return self._builder.any_of(ways, self._trainable)

    def _test(self, goal: Term, bindings: Bindings) -> int:
        trainable = self._trainable
        match goal:
            case Operation("not", (operand,)):
                return negate(self._truth(operand, bindings))
            case Operation("=>" | "<=>" as operator, operands):
                left, right = (self._truth(operand, bindings) for operand in operands)
                op = Op.IMPLIES if operator == "=>" else Op.EQUIVALENT
                return self._builder.connect(op, left, right, trainable)
            case Operation("of"):
                return self._count(goal, bindings)
            case Operation("in", (term, members)):
                if not is_operation(members, "list") or not members.parts:
                    raise Mistake("'in' needs a list, like [a, b].", members.span)
                values = [self.value(each, bindings) for each in (term, *members.parts)]
                return self.values.among(values[0], values[1:], goal, trainable)
            case Operation(operator, operands) if operator in (*COMPARISONS, "is"):
                one, other = (self.value(operand, bindings) for operand in operands)
                return self.values.compare(operator.replace("is", "="), one, other, goal, trainable)
            case Call() if isinstance(predicate := self._predicates.named(goal), Class):
                if not (self._in_constraint or predicate in self._predicates.definitions):
                    raise Mistake(
                        "This class has no rule, so a body cannot use it. Add its rule.", goal.span
                    )
                return self._truth_of(predicate)
            case Call(Name("missing"), (term,)):
                return self.values.missing(self.value(term, bindings))
            case Call(name, (subject, text)) if name.text in SEARCHES:
                return self.values.search(goal, *(self.value(t, bindings) for t in (subject, text)))
            case Call(name) if name.text in built_ins.USAGE:
                raise built_ins.misused(goal)
            case Call():
                raise self._predicates.unknown(goal, list(built_ins.USAGE))
        return self.values.goal(self.value(goal, bindings), goal)

    def _count(self, goal: Term, bindings: Bindings) -> int:
        least, *items = goal.parts
        if len(items) == 1 and is_operation(items[0], "@"):
            literals = built_ins.pattern_literals(self._builder, self._schema, items[0])
        else:
            literals = [self._truth(item, bindings) for item in items]
        value = self.value(least, bindings)
        count = self._builder.value_of(value) if isinstance(value, int) else None
        if count is None or count not in range(len(literals) + 1):
            raise Mistake(
                f"The count must be a whole number up to {len(literals)}, the number of items.",
                least.span,
            )
        return self._builder.at_least(int(count), literals, self._trainable)

    def _is_defined(self, call: Call) -> bool:
        return signature(call) in self._predicates.definitions

    def _arithmetic_op(self, term: Term) -> Op | None:
        if isinstance(term, Call) and not self._is_defined(term):
            return built_ins.FUNCTIONS.get(term.name.text)
        return built_ins.OPERATORS.get(term.operator) if isinstance(term, Operation) else None

    def value(self, term: Term, bindings: Bindings) -> Value:
        self._budget.spend(1, term)
        if isinstance(term, Number):
            return self._builder.constant(term.value)
        if isinstance(term, Name) and term.is_variable and term.text in bindings:
            value = bindings[term.text]
            is_fresh = isinstance(value, Word) and is_unbound(value) and value.term == term
            return Word(term, Origin.UNBOUND) if is_fresh else value
        if self._vocabulary.is_ignored(term):
            raise self._vocabulary.unknown(term)
        if isinstance(term, Name) and self._vocabulary.names_number(helper := signature(term)):
            self._vocabulary.meaning(term)  # It refuses a name that a column has too.
            with self._nested(term):
                self._truth_of(helper)
            return self._numbers[helper]
        if isinstance(term, Name | Text):
            return Word(term)
        if is_operation(term, "list"):
            raise Mistake("A list may only follow 'in', as in 'x in [a, b]'.", term.span)
        if not (op := self._arithmetic_op(term)):
            return self._builder.indicator(self._truth(term, bindings))
        if isinstance(term, Call) and term.name.text in built_ins.OF_ONE_NUMBER and term.parts[1:]:
            raise built_ins.misused(term)
        with self._nested(term):
            operands = [self.value(part, bindings) for part in term.parts]
        return self.values.arithmetic(op, operands, term)


def _marked(value: Value, origin: Origin) -> Value:
    if isinstance(value, Word) and value.origin is Origin.WRITTEN:
        return replace(value, origin=origin)
    return value
