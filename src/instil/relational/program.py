"""Facts and rules about entities, which may be recursive and uncertain."""

import gc
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

from instil.errors import InstilError, listed, nearest, notify
from instil.io.text import read_text
from instil.language.parser import parse
from instil.language.source import Source
from instil.language.syntax import Call, Clause, Name, Operation, Term
from instil.relational.bodies import conjunctions, outside_negation
from instil.relational.goals import as_fact, check_numbers, parse_goal, parse_goals
from instil.relational.terms import as_atom, constant, sort_key, written

if TYPE_CHECKING:
    import pandas as pd

    from instil.knowledge.circuit.logics import Logic
    from instil.relational.grounding import Grounding
    from instil.relational.module import CompiledProgram

LIMIT = 1_000_000
_UNTRAINED_TRUTH = 0.1
_GOAL = ""
"""The name of the predicate that collects a query's answers."""


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A grounding makes millions of tuples and no cycles. Searching them would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@dataclass(frozen=True, repr=False)
class Program:
    """A relational program in Instil's language.

    >>> program = Program.parse("0.8 :: parent(ann, bo). child(X, Y) :- parent(Y, X).")
    >>> program.query("child(bo, Who)")
       Who  truth
    0  ann    0.8
    """

    source: Source
    clauses: tuple[Clause, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.source, Source):
            raise InstilError("Make a program with Program.parse(text) or Program.read(path).")

    @classmethod
    def parse(cls, text: str, *, name: str = "<program>") -> "Program":
        if not isinstance(text, str):
            raise InstilError("Program.parse takes text. For a file, use Program.read.")
        clauses = parse(source := Source(text, name), "instil").clauses
        parts = (part for clause in clauses for part in (clause.head, clause.body) if part)
        check_numbers(Operation("and", tuple(parts)), source)
        return cls(source, clauses)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Program":
        return cls.parse(read_text(path, "program"), name=os.fspath(path))

    @_without_collecting()
    def query(
        self,
        goal: str,
        *,
        proof: bool = False,
        logic: "str | Logic" = "godel",
        depth: int | None = None,
        limit: int = LIMIT,
    ) -> "pd.DataFrame":
        """A row for each answer, truest first: its variables, `truth` and, if asked, `proof`."""
        import pandas as pd

        from instil.relational.grounding import Stated, ground_clauses
        from instil.relational.proofs import Proofs

        body, source = parse_goal(goal)
        self._tell_of_unknown_entities(body)
        found = (name for goals in conjunctions(body) for name in outside_negation(goals).items())
        asked = {text: name for text, name in found if not text.startswith("_")}
        head = Call(Name(_GOAL, quoted=True), tuple(asked.values()))
        stated = [Stated(clause, self.source, proof) for clause in self.clauses]
        grounding = ground_clauses(
            [*stated, Stated(Clause(head, body), source, proof)], depth, limit
        )
        atoms = grounding.atoms
        answers = sorted(
            (n for n in atoms if atoms[n][0] == _GOAL), key=lambda n: sort_key(atoms[n])
        )
        truths = _truths(grounding, list(atoms) if proof else answers, logic)
        answers = sorted((n for n in answers if truths[n] > 0), key=lambda n: -truths[n])
        rows = [[*map(_cell, atoms[answer][1:]), truths[answer]] for answer in answers]
        table = pd.DataFrame(rows, columns=[*asked, "truth"])
        return table.assign(proof=[*map(Proofs(grounding, truths).of, answers)]) if proof else table

    @_without_collecting()
    def compile(
        self,
        *,
        inputs: Iterable[str] = (),
        learnable: Iterable[str] = (),
        outputs: Iterable[str] | None = None,
        exclusive: Iterable[str] = (),
        logic: "str | Logic" = "product",
        depth: int | None = None,
        limit: int = LIMIT,
    ) -> "CompiledProgram":
        """A torch module from the truths of the facts `inputs` to those of the atoms `outputs`.

        `learnable` facts have a parameter each. An output may be a pattern, such as `sum(S)`; by
        default every atom is one. Of the facts that match one of the patterns `exclusive`, at most
        one holds, so the alternatives that they give add up.
        """
        from instil.knowledge.circuit.logics import as_logic
        from instil.relational.grounding import Stated, ground_clauses
        from instil.relational.module import CompiledProgram

        patterns, chosen = parse_goals(exclusive), as_logic(logic)
        fed, learned = parse_goals(inputs), parse_goals(learnable)
        opened = [as_fact(*each) for each in fed + learned]
        if twice := [written(atom) for atom, times in Counter(opened).items() if times > 1]:
            raise InstilError(f"{listed(twice)} is given twice. List each input or learnable once.")
        read = {t.name.text if isinstance(t, Call) else constant(t) for t in self._body_terms()}
        if unread := dict.fromkeys(atom[0] for atom in opened if atom[0] not in read):
            notify(f"No rule uses {listed(unread)}, so those facts have no effect on the others.")
        starts = dict.fromkeys(opened, _UNTRAINED_TRUTH)
        stated = [Stated(Clause(term, None), source, True) for term, source in fed + learned]
        for clause in self.clauses:
            if clause.body is None and clause.head and (fact := as_atom(clause.head)) in starts:
                starts[fact] = clause.confidence
            else:
                stated.append(Stated(clause, self.source))
        grounding = ground_clauses(stated, depth, limit)
        atoms = [atom for atom in grounding.atoms.values() if isinstance(atom[0], str)]
        if outputs is None:
            wanted = sorted(atoms, key=sort_key)
        else:
            wanted = grounding.select(parse_goals(outputs))
        numbers = grounding.numbers
        families = {
            numbers[atom]: family
            for family, pattern in enumerate(patterns)
            for atom in grounding.select([pattern])
            if atom in numbers
        }
        trained = {atom: starts[atom] for atom in opened[len(fed) :]}
        return CompiledProgram(grounding, wanted, chosen, families, opened[: len(fed)], trained)

    def _body_terms(self) -> Iterator[Term]:
        return (term for clause in self.clauses if clause.body for term in clause.body.walk())

    def _tell_of_unknown_entities(self, goal: Term) -> None:
        heads = (term for clause in self.clauses if clause.head for term in clause.head.walk())
        known = {name for name in map(constant, chain(heads, self._body_terms())) if name}
        calls = (term for term in goal.walk() if isinstance(term, Call))
        for name in dict.fromkeys(constant(part) for call in calls for part in call.parts):
            if isinstance(name, str) and name not in known:
                near = nearest(name, (each for each in known if isinstance(each, str)))
                notify(
                    f"The program never names {name!r}." + f" Is it {listed(near)}?" * bool(near)
                )

    def __str__(self) -> str:
        return "\n".join(map(str, self.clauses))

    def __repr__(self) -> str:
        return f"<Program of {len(self.clauses):,} clauses from {self.source.name}>"


def _truths(grounding: "Grounding", atoms: list[int], logic: "str | Logic") -> dict[int, float]:
    if logic == "godel" and not any(map(any, grounding.bodies.values())):
        return dict.fromkeys(atoms, 1.0)  # The grounder settled them all, so torch need not load.

    import torch

    from instil.knowledge.circuit.logics import as_logic
    from instil.relational.module import CompiledProgram

    wanted = [grounding.atoms[atom] for atom in atoms]
    module = CompiledProgram(grounding, wanted, as_logic(logic), families={})
    return dict(zip(atoms, module(torch.empty(0, dtype=torch.float64)).tolist(), strict=True))


def _cell(value: object) -> object:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return written(value) if isinstance(value, tuple) else value
