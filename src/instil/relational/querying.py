"""The answers to a goal, or to a program's own `query` clauses."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING

import pandas as pd

from instil.errors import InstilError, listed, nearest, notify
from instil.language.source import Mistake, Source
from instil.language.syntax import Call, Clause, Name, Operation, Term, is_operation, walk
from instil.relational.annotations import is_uncertain
from instil.relational.bodies import (
    conjunctions,
    is_aggregate,
    named_apart,
    names,
    outside_negation,
)
from instil.relational.collecting import without_collecting
from instil.relational.dependencies import QUERY, atoms_in, defined_by
from instil.relational.formulas import is_arithmetic
from instil.relational.goals import parse_goal
from instil.relational.ground_terms import (
    HIDDEN,
    Atom,
    Ground,
    constant,
    matches,
    signature,
    sort_key,
    written,
)
from instil.relational.grounding import Grounding, Stated
from instil.relational.preparation import ground_program
from instil.relational.printing import Printer
from instil.relational.proofs import Proofs
from instil.relational.truths import truths_of

if TYPE_CHECKING:
    from instil.knowledge.circuit.logics import Logic

_GOAL = Name("", quoted=True)
"""The predicate that collects the answers."""


@dataclass(frozen=True)
class Asking:
    source: Source
    clauses: Sequence[Clause]
    proof: bool
    fuzzy: "Logic | None"
    depth: int | None
    limit: int

    @without_collecting()
    def values(self, goal: str) -> pd.DataFrame:
        """A row for each way in which the goal's variables make it hold."""
        body, source = self._parsed(goal)
        options = (tuple(map(_result, goals)) for goals in conjunctions(body))
        found = (name for goals in options for name in outside_negation(goals).items())
        asked = {text: name for text, name in found if not text.startswith("_")}
        head = Call(_GOAL, tuple(asked.values()))
        grounding = self._ground([Stated(Clause(head, body), source)], head, is_prolog=False)
        atoms = grounding.atoms
        answers = [n for n in atoms if atoms[n][0] == _GOAL.text]
        answers.sort(key=lambda n: sort_key(atoms[n]))
        truths = self._truths(grounding, answers)
        answers = sorted((n for n in answers if truths[n] > 0), key=lambda n: -truths[n])
        # Without negation, deeper terms could only add truth, and a proven goal needs no more.
        is_proven = not asked and [truths[n] for n in answers] == [1]
        terms = walk(*(each.clause.body for each in grounding.stated))
        if not is_proven or (grounding.losses and any(is_operation(t, "not", "=>") for t in terms)):
            grounding.check_depth([signature(head)], whole=True)
        rows = [[*map(_cell, atoms[answer][1:]), truths[answer]] for answer in answers]
        table = pd.DataFrame(rows, columns=[*asked, "truth"])
        if not self.proof:
            return table
        return table.assign(proof=[*map(Proofs(grounding, truths).of, answers)])

    @without_collecting()
    def atoms(self, goal: str | None = None) -> pd.DataFrame:
        """A row for each ground atom that the goal, or else a `query` clause, asks about."""
        queries, added = self._queries(goal), list[Stated]()
        patterns = {}
        for number, (clause, source, _) in enumerate(queries):
            assert clause.head
            pattern = named_apart(clause.head.parts[0], count(-1, -1))
            atom = pattern.parts[0] if is_operation(pattern, "not") else pattern
            given = names([atom]).keys() & names([clause.body or _GOAL]).keys()
            with source.reporting():
                _check_query(clause, atom, atom is not pattern and given < names([atom]).keys())
            asked = Call(Name(f"{HIDDEN}{number}", quoted=True), tuple(map(Name, sorted(given))))
            patterns[asked.name.text] = atom, asked, atom is not pattern
            both = Operation("and", (asked, atom), span=atom.span)
            rules = replace(clause, head=asked), replace(clause, head=_GOAL, body=both)
            added += [Stated(rule, source) for rule in rules]
        grounding = self._ground(added, _GOAL, is_prolog=goal is None)
        grounding.check_depth([signature(_GOAL)], whole=True)
        by_name, numbers = defaultdict(list), grounding.numbers
        # With proofs, the grounder has kept the atoms that certain facts rule out.
        truths = self._truths(grounding, []) if self.proof else {}
        for each in (each for each, number in numbers.items() if truths.get(number, 1)):
            by_name[each[0]].append(each)
        wanted: dict[tuple[Atom, bool], None] = {}
        for name, (atom, asked, is_negated) in patterns.items():
            for row in sorted(by_name[name], key=sort_key):
                values = dict(zip(names([asked]), row[1:], strict=True))
                found = _instances(atom, values, by_name[signature(atom)[0]])
                wanted |= dict.fromkeys((each, is_negated) for each in found)
        possible = dict.fromkeys(numbers[atom] for atom, _ in wanted if atom in numbers)
        truths = truths or self._truths(grounding, list(possible))
        proofs = Proofs(grounding, truths) if self.proof else None
        printer, rows = Printer([*queries, *grounding.stated]), []
        for each, is_negated in wanted:
            truth = truths.get(number := numbers.get(each, 0), 0.0)
            lines = proofs.lines([number]) if proofs and truth and not is_negated else ()
            text = "\\+" * is_negated + printer.of(each)
            rows.append([text, 1 - truth if is_negated else truth, "\n".join(lines)])
        table = pd.DataFrame(rows, columns=["atom", "truth", "proof"])
        return table if self.proof else table.drop(columns="proof")

    def _queries(self, goal: str | None) -> list[Stated]:
        if goal is not None:
            body, source = self._parsed(goal)
            return [Stated(Clause(Call(Name(QUERY[0]), (body,)), None), source)]
        found = [Stated(each, self.source) for each in self.clauses if QUERY in defined_by(each)]
        if not found:
            raise InstilError(
                f"{self.source.name} has no query. Give a goal, or add a clause such as "
                "'query(parent(ann, X)).'"
            )
        return found

    def _parsed(self, goal: str) -> tuple[Term, Source]:
        body, source = parse_goal(goal)
        terms = (term for each in self.clauses for term in walk(each.head, each.body))
        known = {name for name in map(constant, terms) if name}
        calls = (term for atom in atoms_in(body) for term in atom.walk() if isinstance(term, Call))
        for name in dict.fromkeys(constant(part) for call in calls for part in call.parts):
            if isinstance(name, str) and name not in known:
                near = nearest(name, (each for each in known if isinstance(each, str)))
                hint = f" Is it {listed(near)}?" if near else ""
                notify(f"The program never names {name!r}.{hint}")
        return body, source

    def _ground(self, added: list[Stated], head: Term, *, is_prolog: bool) -> Grounding:
        stated = [*(Stated(clause, self.source) for clause in self.clauses), *added]
        goals = [(head, self.source)]
        return ground_program(
            stated, self.depth, self.limit, goals, keeps_rules=self.proof, is_prolog=is_prolog
        )

    def _truths(self, grounding: Grounding, atoms: list[int]) -> dict[int, float]:
        wanted = list(grounding.atoms) if self.proof else atoms
        return truths_of(grounding, wanted, self.fuzzy, self.limit)


def _result(goal: Term) -> Term:
    return goal.parts[2] if is_aggregate(goal) else goal


def _check_query(clause: Clause, atom: Term, negates_variables: bool) -> None:
    if is_uncertain(clause):
        raise Mistake("A query has no probability of its own.", clause.span)
    if isinstance(atom, Name):
        signature(atom)
    if (
        list(atoms_in(atom)) != [atom]
        or negates_variables
        or any(map(is_arithmetic, walk(*atom.parts)))
    ):
        raise Mistake(
            "This must be one atom without arithmetic, or the negation of a ground one. Name it "
            "with a rule, and ask for that rule's head.",
            atom.span,
        )


def _instances(atom: Term, values: dict[str, Ground], candidates: list[Atom]) -> list[Atom]:
    """The ground atoms that a query asks about.

    A ground query counts even if nothing derives it.
    """
    if not names([atom]).keys() <= values.keys():
        return sorted(
            (each for each in candidates if matches(atom, each, dict(values))), key=sort_key
        )

    def filled(term: Term) -> Ground:
        if isinstance(term, Call):
            return (term.name.text, *map(filled, term.parts))
        known = constant(term)
        return values[next(iter(names([term])))] if known is None else known

    return [(signature(atom)[0], *map(filled, atom.parts))]


def _cell(value: object) -> object:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return written(value) if isinstance(value, tuple) else value
