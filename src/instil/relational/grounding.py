"""A program as rules without variables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from instil.errors import InstilError, check_whole, notify, suggest
from instil.language.source import Mistake, Source
from instil.language.syntax import Call, Clause, Name, Operation, Term, is_operation, walk
from instil.relational.bodies import Goals, conjunctions, is_atom, named_apart
from instil.relational.engine import Engine
from instil.relational.ground_terms import (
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

DEPTH, LIMIT = 10, 1_000_000
VIOLATION = " "
"""The name of the atom that holds where a constraint is broken."""
_FROM_PROLOG = {"forall": "(a => b)", "dif": "X \\= Y", "member": "X in [a, b]", "fail": "false"}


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
    """Atoms are numbered from 1, and a negative literal is a negated atom."""

    stated: Sequence[Stated]
    atoms: dict[int, Atom]
    markers: dict[int, int]
    """The atoms that stand for the truth of a clause's groundings, with its place in `stated`."""
    bodies: dict[int, list[Body]]
    """Of each atom that may hold."""
    depth: int
    losses: Losses
    """To a depth that the caller did not choose."""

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
        return {marker: self.stated[at].clause.confidence for marker, at in self.markers.items()}

    @property
    def exclusive(self) -> list[list[int]]:
        """Groups of markers, of which at most one holds. Any other marker is independent."""
        return []

    @property
    def violation(self) -> int | None:
        """The atom that holds where a constraint is broken, if one can be."""
        return self.numbers.get((VIOLATION,))

    def opened(self, count: int) -> list[int]:
        """The markers of the first clauses, which are facts whose truths are given later."""
        by_place = {place: marker for marker, place in self.markers.items() if place < count}
        return [by_place[place] for place in range(count)]

    def exclusive_markers(self, families: Mapping[int, object]) -> list[list[int]]:
        """Those of each family of exclusive facts. A rule's conclusions need none."""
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
        """An atom with no variable is kept even if nothing derives it, so that columns line up."""
        defined = {signature(clause.head) for clause, *_ in self.stated if clause.head}
        selected = []
        for pattern, source in patterns:
            with source.reporting():
                if signature(pattern) not in defined:
                    raise _unknown_predicate(pattern, defined)
            if atom := as_atom(pattern):
                selected.append(atom)
            else:
                selected += sorted(filter(partial(matches, pattern), self.numbers), key=sort_key)
        return selected

    def text(self, literal: int) -> str:
        name, *arguments = atom = self.atoms[abs(literal)]
        if isinstance(name, Negated):
            pairs = zip(name.variables, map(written, arguments), strict=True)
            values = ", ".join(f"{variable} = {value}" for variable, value in pairs)
            text = f"({name.formula})" + f" with {values}" * bool(values)
        else:
            text = written(atom)
        return text if literal > 0 else f"\\+ {text}"


def ground_clauses(stated: Sequence[Stated], depth: int | None, limit: int) -> Grounding:
    check_whole("depth", depth or 0, least=0)
    check_whole("limit", limit, least=1)
    translation = _translate(stated, limit)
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
        notify(f"{formula} met {cause}, and its rule does not apply there.")

    heads = {head for head, _ in engine.rules} - engine.scaffolding
    possible, bodies = heads | engine.markers.keys(), defaultdict(list)
    for head, literals in engine.rules:
        kept = dict.fromkeys(each for each in literals if each not in engine.scaffolding)
        if head in heads and all(each in possible or each < 0 for each in kept):
            bodies[head].append(tuple(each for each in kept if abs(each) in possible))
    distinct = {
        h: list({frozenset(body): body for body in bodies[h]}.values()) for h in sorted(heads)
    }
    atoms = {number: engine.atoms[number] for number in distinct}
    return Grounding(stated, atoms, engine.markers, distinct, deepest, lost)


def _translate(stated: Sequence[Stated], limit: int) -> Translation:
    mistakes, rules = defaultdict(list), list[tuple[Term, Goals]]()
    defined, facts = set(), defaultdict(list)
    for clause, source, _ in stated:
        try:
            defined.add(predicate := signature(_head(clause)))
            if clause.body is None and (fact := as_atom(_head(clause))):
                facts[predicate].append(fact)
            elif clause.body:
                for goals in conjunctions(named_apart(clause.body)):
                    # A goal with no signature is a mistake to report here, with its place.
                    if [signature(goal) for goal in goals if is_atom(goal)]:
                        rules.append((_head(clause), goals))
        except Mistake as mistake:
            mistakes[source].append(mistake)
    translation = Translation(recursions(rules))
    for place, each in enumerate(() if mistakes else stated):
        clause, known = each.clause, len(translation.unbound)
        head, body = _head(clause), clause.body
        if body or not as_atom(head):
            head, body = named_apart(Operation("and", (head, body or Name("true")))).parts
        try:
            mistakes[each.source] += _undefined(body, defined)
            size = sum(least_instances(goals, facts, limit) for goals in conjunctions(body))
            if size > limit:
                raise Mistake(
                    f"This rule has at least {size:,} ground instances, and the limit is "
                    f"{limit:,}. Give its atoms variables in common, or raise the limit.",
                    clause.span,
                )
            is_uncertain = clause.confidence < 1
            translation.add(
                head, body, place if each.is_open or is_uncertain else None, is_uncertain
            )
        except Mistake as mistake:
            mistakes[each.source].append(mistake)
        for variable in translation.unbound[known:]:
            notify(
                f"{each.place(variable)}: no atom of the rule gives {variable.text.split()[0]} a "
                "value, so it ranges over every term of the program."
            )
    if errors := [str(source.error(found)) for source, found in mistakes.items() if found]:
        raise InstilError("\n".join(errors))
    return translation


def _head(clause: Clause) -> Term:
    if clause.head is None:
        return Name(VIOLATION, quoted=True, span=clause.span)
    match clause.head, clause.body:
        case Call(Name("evidence" | "query" as name, False), (first, *rest)), None if isinstance(
            first, Call
        ) or rest in ([Name("true")], [Name("false")]):
            message = f"Instil does not read ProbLog's {name}. Delete it, or rename the predicate."
            raise Mistake(message, clause.span)
    return clause.head


def _undefined(body: Term | None, defined: set[tuple[str, int]]) -> Iterator[Mistake]:
    for goal in (goal for goals in conjunctions(body) for goal in goals):
        if is_operation(goal, "not"):
            yield from _undefined(goal.parts[0], defined)
        elif is_atom(goal) and signature(goal) not in defined:
            yield _unknown_predicate(goal, defined)


def _unknown_predicate(goal: Term, defined: Iterable[tuple[str, int]]) -> Mistake:
    name, arity = signature(goal)
    if arities := sorted(count for other, count in defined if other == name):
        return Mistake(f"{name!r} takes {arities[0]} argument(s), not {arity}.", goal.span)
    if name in _FROM_PROLOG:
        return Mistake(f"There is no built-in {name!r}. Write {_FROM_PROLOG[name]}.", goal.span)
    known = sorted({other for other, _ in defined if other.strip()})
    return Mistake(f"No fact or rule defines {name!r}. {suggest(name, known)}", goal.span)


def _depth(stated: Sequence[Stated], asked: int | None) -> int:
    """What is asked for, or what the clauses spell out if that is deeper."""
    terms = (term for clause, *_ in stated for term in walk(clause.head, clause.body))
    atoms = (term for term in terms if isinstance(term, Call))
    inner = (ground(each) for atom in atoms for each in atom.parts if each.parts)
    return max([DEPTH if asked is None else asked, *(depth_of(each) for each in inner if each)])
