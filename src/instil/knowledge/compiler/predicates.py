"""Sorts a theory's clauses into class rules and helpers, and orders them by dependence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from instil.data.target import Target
from instil.errors import listed, suggest
from instil.knowledge.compiler.ignored import Ignored
from instil.knowledge.compiler.names import Labels, Names, spelling
from instil.language.source import Mistake
from instil.language.syntax import (
    ARITHMETIC,
    CONNECTIVES,
    Call,
    Clause,
    Name,
    Span,
    SyntaxTree,
    Term,
    is_operation,
    variables,
    walk,
)


class Helper(NamedTuple):
    name: str
    arity: int

    def __str__(self) -> str:
        return self.name


class Class(NamedTuple):
    label: int


Predicate = Helper | Class


def signature(term: Term | None) -> Helper:
    if isinstance(term, Call):
        return Helper(term.name.text, len(term.arguments))
    return Helper(spelling(term) if term else "", 0)


class Predicates:
    def __init__(self, program: SyntaxTree, target: Target) -> None:
        self.clauses = program.clauses
        self.labels = _labels(program, target)
        self.ignored = Ignored(program)
        self._target = Names([target.name or "y"])
        self.concluding = target.names or self._target.names
        """The names of heads that conclude something."""
        self._target_is_named = target.name is not None
        self.is_numeric = target.is_numeric
        heads, called = heads_and_calls([clause for clause in self.clauses if clause.head])
        is_y_a_helper = Helper("y", 1) in heads and (
            Helper("y", 1) in called or any(self._target.matches(Name(h.name)) for h in heads)
        )
        self._stand_ins = ("class",) if is_y_a_helper else ("class", "y")
        """The head names that stand for the target, whatever its own name."""
        self._labelled = self._find_valued() if target.is_numeric else self._find_labelled()
        self.constraints: list[int] = []
        self.definitions: dict[Predicate, list[int]] = defaultdict(list)
        """The clauses of each predicate, by their place in the file."""
        self.label_of: dict[int, int] = {}
        self.equated: dict[Helper, int] = {}
        """The place of each `name = body.` that may name a number."""
        self.mistakes: list[Mistake] = []
        for place, clause in enumerate(self.clauses):
            try:
                self._file(place, clause)
            except Mistake as mistake:
                self.mistakes.append(mistake)
        self.definitions = dict(self.definitions)
        self.order = self._dependence_order(program.ordered)
        """Predicates and the places of class rules, each after all that it needs."""
        self.about_the_prediction: set[Predicate] = set()
        """Helpers that make sense only in a constraint."""
        for step in self.order if self.constraints else ():
            if isinstance(step, Helper) and self._needs_prediction(step):
                self.about_the_prediction.add(step)

    def _needs_prediction(self, helper: Helper) -> bool:
        return any(
            each in self.about_the_prediction
            or (isinstance(each, Class) and (self.is_numeric or each not in self.definitions))
            for place in self.definitions[helper]
            for each in self._mentions(place)
        )

    def _file(self, place: int, clause: Clause) -> None:
        if clause.head is None:
            self.constraints.append(place)
        elif (label := self._concluded_by(clause.head)) is not None:
            self.label_of[place] = label
            self.definitions[Class(label)].append(place)
        elif isinstance(clause.head, Name | Call):
            self.definitions[signature(clause.head)].append(place)
            if clause.equates:
                self.equated[signature(clause.head)] = place
        else:
            raise self._unknown_class(clause.head)

    def _concluded_by(self, head: Term) -> int | None:
        return self._class_named_in(head) if isinstance(head, Call) else self.labels.find(head)

    def _class_named_in(self, call: Call) -> int | None:
        if signature(call) not in self._labelled and not self._names_target(call):
            return None
        *columns, last = call.arguments
        if wrong := [c for c in columns if not (isinstance(c, Name) and c.is_variable)]:
            raise Mistake(
                "Only column variables may stand before the class. Move this test to the body.",
                wrong[0].span,
            )
        if self.is_numeric:
            return 0
        if (label := self.labels.find(last)) is None:
            raise self._unknown_class(last)
        return label

    def _unknown_class(self, term: Term) -> Mistake:
        mend = suggest(spelling(term), self.labels.names) or "The target is a number."
        return Mistake(f"Unknown class {spelling(term)!r}. {mend}", term.span)

    def _names_target(self, call: Call) -> bool:
        return len(call.arguments) == 1 and (
            call.name.text in self._stand_ins or bool(self._target.matches(call.name))
        )

    def _find_valued(self) -> set[Helper]:
        """Find the predicate that gives the number.

        It is the one named after the target, or else the only uncalled one that is `y`, is in
        PSyKE's form, or serves an unnamed target.
        """
        heads, called = heads_and_calls(self.clauses)
        if named := {key for key in heads if self._target.matches(Name(key.name))}:
            return named
        if not self._target_is_named:
            _, called = heads_and_calls([clause for clause in self.clauses if clause.head])
        free = {
            key
            for key in heads.keys() - called
            if (key.arity > 1 or key.name == "y" or not self._target_is_named)
            and all(
                len(variables(Call(h.name, h.arguments[:-1]))) == key.arity - 1 for h in heads[key]
            )
        }
        return free if len(free) == 1 else set()

    def _find_labelled(self) -> set[Helper]:
        """PSyKI's class predicates, which have any name and end each head with a label."""
        heads, called = heads_and_calls(self.clauses)
        shaped = {key for key, calls in heads.items() if all(map(ends_in_constant, calls))}
        named = {key for key in shaped if key.name == "class"}
        labels = Names(self.labels.names)
        labelled = {
            key for key in shaped if any(labels.matches(h.arguments[-1]) for h in heads[key])
        }
        if found := named | (labelled - called):
            return found
        if any(
            self._names_target(head) if isinstance(head, Call) else self.labels.matches(head)
            for head in (clause.head for clause in self.clauses if clause.head)
        ):
            return set()
        # No rule concludes a class so far, so check the likeliest predicate against the labels.
        return (shaped - called) or labelled

    def named(self, term: Term) -> Predicate | None:
        """The helper or class that a name or a call in a body refers to."""
        if signature(term) in self.definitions:
            return signature(term)
        if not isinstance(term, Name | Call):
            return None
        label = self._concluded_by(term)
        if label is not None and isinstance(term, Call) and len(term.arguments) > 1:
            self._check_same_columns(term, label)
        return None if label is None else Class(label)

    def _check_same_columns(self, call: Call, label: int) -> None:
        heads = [self.clauses[place].head for place in self.definitions.get(Class(label), [])]
        listings = [h.parts[:-1] for h in heads if h and signature(h) == signature(call)]
        if listings and call.arguments[:-1] not in listings:
            raise Mistake(
                "A class applies to the row itself, so list the columns as its head does.",
                call.span,
            )

    def describe(self, predicate: Predicate) -> str:
        if isinstance(predicate, Helper):
            return predicate.name
        if self.is_numeric:
            return "the predicted value"
        return f"class({Name(self.labels.names[predicate.label])})"

    def gives_value(self, term: Term) -> bool:
        """Whether a call, such as `mpg(Y)`, refers to the predicted number."""
        return (
            self.is_numeric
            and isinstance(term, Call)
            and (signature(term) in self._labelled or self._names_target(term))
        )

    def recursion(self, cycle: Sequence[Predicate | int]) -> Mistake:
        """The mistake for a cycle in which each step needs the next."""
        steps = [step for step in cycle if not isinstance(step, int)]
        path = " → ".join(map(self.describe, [*steps, steps[0]]))
        first = self.clauses[self.definitions[steps[0]][0]]
        return Mistake(
            f"The rules are recursive: {path}. A rule about one row cannot depend on itself "
            "(in an ordered theory, a rule also depends on those before it). Break the cycle.",
            first.head.span if first.head else Span(),
        )

    def _dependence_order(self, ordered: bool) -> list[Predicate | int]:
        needs: dict[Predicate | int, list[Predicate | int]] = {}
        for predicate, places in self.definitions.items():
            if isinstance(predicate, Class):
                needs[predicate] = list(places)
                needs.update({place: list(self._needs(place)) for place in places})
            else:
                needs[predicate] = [each for place in places for each in self._needs(place)]
        if ordered:
            for earlier, later in zip(self.label_of, list(self.label_of)[1:], strict=False):
                needs[later].append(earlier)
        try:
            return list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            self.mistakes.append(self.recursion(error.args[1][:0:-1]))
            return []

    def needed_by(self, places: Iterable[int]) -> set[Predicate]:
        """The helpers and classes that these clauses use, directly or through helpers."""
        needed: set[Predicate] = set()
        while found := {each for place in places for each in self._mentions(place)} - needed:
            needed |= found
            places = [
                p for each in found if isinstance(each, Helper) for p in self.definitions[each]
            ]
        return needed

    def _needs(self, place: int) -> Iterator[Predicate]:
        return (each for each in self._mentions(place) if each in self.definitions)

    def _mentions(self, place: int) -> Iterator[Predicate]:
        terms = list(walk(self.clauses[place].body))
        # A name elsewhere, as in `job = miner`, may be a category that a helper is named after.
        goals = [part for t in terms if is_operation(t, *CONNECTIVES, "+") for part in t.parts]
        goals += [
            part
            for term in terms
            for part in term.parts
            if isinstance(part, Name) and self._is_computed(signature(part))
        ]
        for term in [*terms[:1], *goals, *(term for term in terms if isinstance(term, Call))]:
            try:
                predicate = self.named(term)
            except Mistake:
                continue  # Compiling the clause reports it.
            is_constant = term in (Name("true"), Name("false")) and isinstance(predicate, Class)
            if predicate and not (is_constant or _is_local(term, self.clauses[place])):
                yield predicate

    def _is_computed(self, helper: Helper) -> bool:
        place = self.equated.get(helper)
        return place is not None and is_operation(self.clauses[place].body, *ARITHMETIC)

    def unknown(self, call: Call, built_in: Sequence[str]) -> Mistake:
        name, arity = signature(call)
        helpers = [key for key in self.definitions if isinstance(key, Helper)]
        if arities := [helper.arity for helper in helpers if helper.name == name]:
            wanted = listed(arities).replace("'", "")
            return Mistake(f"{name!r} takes {wanted} arguments, but gets {arity} here.", call.span)
        if self.is_numeric and arity == 1 and not self._target_is_named:
            mend = "If that is the target, give y that name, or write y(...)."
            return Mistake(f"Unknown predicate {name!r}. {mend}", call.name.span)
        if base := {"log10": 10, "log2": 2}.get(name):
            return Mistake(f"log is the natural one. Write log(x) / log({base}).", call.name.span)
        known = [*(helper.name for helper in helpers), "class", *self._target.names, *built_in]
        return Mistake(f"Unknown predicate {name!r}. {suggest(name, known)}", call.name.span)


def _labels(program: SyntaxTree, target: Target) -> Names:
    """Return the class names to match.

    The target's own name is excluded if it is a helper, as in `stroke :- old.  class(1) :- stroke.`
    """
    labels, plain = Labels(target), Names(target.names)
    if not labels.true:
        return plain
    rules = [(clause.head, clause.body) for clause in program.clauses if clause.head]
    own = {signature(head) for head, _ in rules if labels.matches(head) and not plain.matches(head)}
    users: dict[Helper, list[Term]] = defaultdict(list)
    for head, body in rules if own else ():
        terms = list(walk(body))
        constants = {id(t.parts[-1]) for t in terms if is_operation(t, "=", "\\=")}
        for term in terms:
            if isinstance(term, Name | Call) and id(term) not in constants:
                users[signature(term)].append(head)
    # It stays a helper where the true class rests on it, and so would rest on itself.
    while own:
        for head in users.pop(own.pop(), ()):
            if plain.matches(head.parts[-1] if head.parts else head) == labels.true:
                return plain
            own.add(signature(head))
    return labels


def heads_and_calls(clauses: Sequence[Clause]) -> tuple[dict[Helper, list[Call]], set[Helper]]:
    """The heads that have arguments, and the predicates that others' bodies call."""
    heads: dict[Helper, list[Call]] = defaultdict(list)
    called = set()
    for clause in clauses:
        if isinstance(clause.head, Call):
            heads[signature(clause.head)].append(clause.head)
        calls = (term for term in walk(clause.body) if isinstance(term, Call))
        called |= set(map(signature, calls)) - {signature(clause.head)}
    return heads, called


def _is_local(term: Term, clause: Clause) -> bool:
    head = clause.head.parts if clause.head else ()
    return isinstance(term, Name) and term.is_variable and term in head


def ends_in_constant(head: Call) -> bool:
    *columns, last = head.arguments
    is_variable = [isinstance(term, Name) and term.is_variable for term in (*columns, last)]
    return all(is_variable[:-1]) and not is_variable[-1]
