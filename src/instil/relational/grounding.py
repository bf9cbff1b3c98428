"""A program as rules without variables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from instil.errors import InstilError, check_whole, notify
from instil.language.source import Mistake, Source
from instil.language.syntax import Call, Clause, Name, Operation, Term, is_operation, walk
from instil.relational.annotations import chances, heads, is_uncertain, sides
from instil.relational.bodies import conjunctions, is_atom, named_apart, names, outside_negation
from instil.relational.demand import Plain, demanded
from instil.relational.dependencies import (
    Predicate,
    atoms_in,
    defined_by,
    reached,
    read_by,
    uses_of,
)
from instil.relational.engine import Engine
from instil.relational.ground_terms import (
    HIDDEN,
    Atom,
    as_atom,
    depth_of,
    ground,
    matches,
    signature,
    sort_key,
    written,
)
from instil.relational.recursion import recursions
from instil.relational.size import least_instances
from instil.relational.translation import NO_RULE, Negated, Translation
from instil.relational.truncation import Loss, Losses, losses
from instil.relational.unsupported import HOW_TO_COUNT, unknown_predicate

DEPTH = 10
VIOLATION = HIDDEN
"""The name of the atom that holds where a constraint is broken."""


Body = tuple[int, ...]


class Stated(NamedTuple):
    clause: Clause
    source: Source
    is_open: bool = False
    """Whether its truth is given later. A clause that is certain and not open is simplified."""

    def place(self, term: Term) -> str:
        return f"{self.source.name}:{self.source.line(term.span.start)}"


@dataclass(frozen=True, eq=False)
class Grounding:
    """A ground program. Atoms are numbered from 1, and a negative literal is a negated atom."""

    stated: Sequence[Stated]
    atoms: dict[int, Atom]
    markers: dict[int, int]
    """The atoms that stand for the truth of a clause's groundings, with its place in `stated`."""
    bodies: dict[int, list[Body]]
    """The bodies of the ground rules of each atom that may hold."""
    depth: int
    losses: Losses
    """What each predicate lost to the default limit on depth. Empty if the caller set the depth."""
    computed: dict[int, float]
    """The probabilities of the markers of annotated heads."""
    exclusive: list[list[int]]
    """Groups of markers, of which at most one holds. Any other marker is independent."""

    def check_depth(self, predicates: Iterable[tuple[str, int]], *, whole: bool) -> None:
        """Refuses if the depth may have changed an atom's truth or, with `whole`, left one out."""
        harmless = Loss.NONE if whole else Loss.DEEP_ATOMS
        if any(self.losses.get(each, Loss.NONE) > harmless for each in predicates):
            raise InstilError(
                f"The answer may depend on terms nested more than {self.depth} deep. Say how deep "
                f"they may go, as in --depth {self.depth} (in Python, depth={self.depth}), and "
                "deeper ones count as false."
            )

    @cached_property
    def chances(self) -> dict[int, float]:
        """Each marker's probability, or its truth in a fuzzy logic."""
        stated = {marker: self.stated[at].clause.confidence for marker, at in self.markers.items()}
        return stated | self.computed

    @property
    def violation(self) -> int | None:
        """The atom that holds where a constraint is broken, if one can be."""
        return self.numbers.get((VIOLATION,))

    def opened(self, count: int) -> list[int]:
        """The markers of the first clauses, which are facts whose truths are given later."""
        by_place = {place: marker for marker, place in self.markers.items() if place < count}
        return [by_place[place] for place in range(count)]

    def exclusive_markers(self, families: Mapping[int, object]) -> list[list[int]]:
        """The markers of each family of exclusive facts. Atoms that rules conclude need none."""
        groups: dict[object, list[int]] = defaultdict(list)
        for atom, family in families.items():
            facts = (body for body in self.bodies[atom] if len(body) == 1)
            groups[family] += [marker for (marker,) in facts if marker in self.markers]
        return list(groups.values())

    def check_is_fuzzy(self) -> None:
        if self.exclusive or any(each.clause.head is None for each in self.stated):
            raise InstilError(
                "Evidence, constraints and annotated disjunctions have a meaning only as "
                "probabilities. Use the logic 'probability'."
            )

    @cached_property
    def numbers(self) -> dict[Atom, int]:
        return {atom: number for number, atom in self.atoms.items()}

    def select(self, patterns: Iterable[tuple[Term, Source]]) -> list[Atom]:
        """The atoms that match the patterns.

        A ground pattern is kept even if nothing derives it.
        """
        defined = defined_by(*(each.clause for each in self.stated))
        selected = []
        for pattern, source in patterns:
            with source.reporting():
                if signature(pattern) not in defined:
                    raise unknown_predicate(pattern, defined)
            if atom := as_atom(pattern):
                selected.append(atom)
            else:
                selected += sorted(filter(partial(matches, pattern), self.numbers), key=sort_key)
        return selected

    def text(self, literal: int) -> str:
        name, *arguments = self.atoms[abs(literal)]
        if isinstance(name, Negated):
            pairs = zip(name.variables, map(written, arguments), strict=True)
            values = ", ".join(f"{variable} = {value}" for variable, value in pairs)
            text = f"({name.formula})" + f" with {values}" * bool(values)
        else:
            text = written((name.removeprefix(HIDDEN), *arguments))
        return text if literal > 0 else f"\\+ {text}"


def ground_clauses(
    stated: Sequence[Stated],
    depth: int | None,
    limit: int,
    goals: Sequence[Term] | None = None,
    *,
    is_prolog: bool = False,
) -> Grounding:
    """Ground what the constraints and the `goals` need, or everything if `goals` is None.

    With `is_prolog`, a variable that nothing binds is an error.
    """
    check_whole("depth", depth or 0, least=0)
    check_whole("limit", limit, least=1)
    translation = _translate(stated, goals, limit, is_prolog)
    engine = Engine(translation, deepest := _depth(stated, depth), limit)
    engine.run(translation.text())
    cut = {translation.rules[place] for place in engine.cut - {NO_RULE}}
    lost = losses(translation.rules, cut, NO_RULE in engine.cut) if depth is None else {}
    if engine.cut and depth is None:
        notify(
            f"Terms nested more than {deepest} deep count as false. Set the depth to change that."
        )
    for formula in engine.undefined:
        cause = "a name or a division by 0" + ", or had no finite value" * ("**" in str(formula))
        if is_prolog:
            raise InstilError(f"{formula} met {cause}. Add a goal that keeps such values from it.")
        notify(f"{formula} met {cause}, and its rule does not apply there.")

    derived = {head for head, _ in engine.rules} - engine.scaffolding
    possible, bodies = derived | engine.markers.keys(), defaultdict(list)
    for head, literals in engine.rules:
        kept = dict.fromkeys(each for each in literals if each not in engine.scaffolding)
        if head in derived and all(each in possible or each < 0 for each in kept):
            bodies[head].append(tuple(each for each in kept if abs(each) in possible))
    distinct = {
        h: list({frozenset(body): body for body in bodies[h]}.values()) for h in sorted(derived)
    }
    atoms = {number: engine.atoms[number] for number in distinct}
    return Grounding(
        stated, atoms, engine.markers, distinct, deepest, lost, *_annotated_choices(stated, engine)
    )


def _annotated_choices(
    stated: Sequence[Stated], engine: Engine
) -> tuple[dict[int, float], list[list[int]]]:
    """The probability of each annotated head's markers, and those that exclude one another."""
    computed, groups, known = {}, defaultdict(list), {}
    for marker, place in engine.markers.items():
        clause, source, _ = stated[place]
        if clause.head and sides(clause.head):
            side, values = engine.instance(marker)
            if (choice := (place, *values.items())) not in known:
                with source.reporting():
                    known[choice] = chances(clause.head, values)
            computed[marker] = known[choice][side]
            groups[choice].append((side, marker))
    several = (sorted(group) for choice, group in groups.items() if len(known[choice]) > 1)
    return computed, [[marker for _, marker in group] for group in several]


def _translate(
    stated: Sequence[Stated], goals: Sequence[Term] | None, limit: int, is_prolog: bool
) -> Translation:
    clauses = [each.clause if each.clause.head else _as_rule(each.clause) for each in stated]
    defined = defined_by(*clauses)
    if goals is None:
        goals = [_any(each) for each in sorted(defined) if not each[0].startswith(HIDDEN)]
    goals = [_any((VIOLATION, 0)), *goals]
    needed = reached(read_by(*goals), uses_of(clauses))
    mistakes: dict[Source, list[Mistake]] = defaultdict(list)
    facts, rules, tables = list[Plain](), list[Plain](), defaultdict(list)

    @contextmanager
    def collecting(place: int) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            mistakes[stated[place].source].append(mistake)

    for place, clause in enumerate(clauses):
        assert clause.head
        if clause.body is None and (fact := as_atom(clause.head)):
            predicate = fact[0], len(fact) - 1
            if predicate in needed or stated[place].is_open:
                facts.append(Plain(clause.head, (), place, 0))
                tables[predicate].append(fact)
            continue
        with collecting(place):
            if needed.intersection(map(signature, heads(clause.head))):
                mistakes[stated[place].source] += _undefined(clause.body, defined)
                rules += _plain(clause, place)
    _report(mistakes)
    rules = demanded(rules, goals)
    translation = Translation(recursions([(rule.head, rule.goals) for rule in rules]))
    unbound: dict[tuple[str, Name], None] = {}
    for rule in sorted(facts + rules, key=lambda rule: rule.place):
        each, known = stated[rule.place], len(translation.unbound)
        with collecting(rule.place):
            if rule.goals and (size := least_instances(rule.goals, tables, limit)) > limit:
                raise Mistake(
                    f"This rule has at least {size:,} ground instances, and the limit is "
                    f"{limit:,}. Give its atoms variables in common, or raise the limit.",
                    each.clause.span,
                )
            is_marked = each.is_open or is_uncertain(each.clause)
            translation.add(rule, is_marked and rule.side is not None)
            for variable in translation.unbound[known:]:
                if is_prolog or variable in walk(*(s.parts[0] for s in sides(each.clause.head))):
                    raise Mistake(
                        f"Nothing gives {variable.text.split()[0]} a value. Add a goal that "
                        "does, or ask with a value in its place.",
                        variable.span,
                    )
                unbound[each.place(variable), variable] = None
    _report(mistakes)
    for where, variable in unbound:
        notify(
            f"{where}: no atom of the rule gives {variable.text.split()[0]} a value, so it ranges "
            "over every term of the program."
        )
    for clause in clauses if unbound else ():
        translation.know([*heads(clause.head), *atoms_in(clause.body)])
    return translation


def _report(mistakes: Mapping[Source, list[Mistake]]) -> None:
    if errors := [str(source.error(found)) for source, found in mistakes.items() if found]:
        raise InstilError("\n".join(errors))


def _any(predicate: Predicate) -> Term:
    return Call(Name(predicate[0], quoted=True), (Name("_"),) * predicate[1])


def _as_rule(constraint: Clause) -> Clause:
    return replace(constraint, head=Name(VIOLATION, quoted=True, span=constraint.span))


def _plain(clause: Clause, place: int) -> Iterator[Plain]:
    assert clause.head
    whole, body = named_apart(Operation("and", (clause.head, clause.body or Name("true")))).parts
    for goals in conjunctions(body):
        own = names([whole]) | outside_negation(goals) if is_uncertain(clause) else {}
        for side, head in enumerate(heads(whole)):
            yield Plain(head, goals, place, side, tuple(own[name] for name in sorted(own)))


def _undefined(body: Term | None, defined: set[Predicate]) -> Iterator[Mistake]:
    for goal in (goal for goals in conjunctions(body) for goal in goals):
        if is_operation(goal, "not"):
            yield from _undefined(goal.parts[0], defined)
        elif is_atom(goal) and signature(goal) not in defined:
            yield unknown_predicate(goal, defined)
        for side in goal.parts if is_operation(goal, "=") else ():
            match side:
                case Call(Name("count" | "sum" as name), (*_, Call() as counted)) if (
                    signature(counted) in defined
                ):
                    yield Mistake(f"{name}(...) is not a function. {HOW_TO_COUNT}", side.span)


def _depth(stated: Sequence[Stated], asked: int | None) -> int:
    """The depth limit: the one asked for, or that of the deepest written term if it is more."""
    terms = (term for clause, *_ in stated for term in walk(clause.head, clause.body))
    atoms = (term for term in terms if isinstance(term, Call))
    inner = (ground(each) for atom in atoms for each in atom.parts if each.parts)
    return max([DEPTH if asked is None else asked, *(depth_of(each) for each in inner if each)])
