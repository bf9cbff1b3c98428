"""Facts and rules about entities, which may be recursive and uncertain."""

import os
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from instil.errors import InstilError, listed, notify
from instil.language.source import Mistake, Source
from instil.language.syntax import Call, Clause, walk
from instil.relational.annotations import heads, sides
from instil.relational.bodies import is_atom
from instil.relational.collecting import without_collecting
from instil.relational.goals import as_fact, parse_goals
from instil.relational.ground_terms import (
    HIDDEN,
    Atom,
    as_atom,
    constant,
    depth_of,
    matches,
    signature,
    sort_key,
    written,
)
from instil.relational.reading import read_clauses, read_program

if TYPE_CHECKING:
    import pandas as pd

    from instil.knowledge.circuit.logics import Logic
    from instil.relational.module import CompiledProgram

LIMIT = 1_000_000
PROBABILITY = "probability"
_UNTRAINED_TRUTH = 0.1


@dataclass(frozen=True, repr=False)
class Program:
    """A logic program of facts and rules about entities, which may be recursive and uncertain.

    A program answers queries, and compiles to a differentiable torch module. Both need the
    ``relational`` extra. A fact or rule may carry a truth value between 0 and 1, as in
    ``0.8 :: parent(ann, bo).`` Make a program with `Program.parse` or `Program.read`, and not by
    calling the class.

    Parameters
    ----------
    source : Source
        The text of the program, and the name that error messages give it.
    clauses : tuple of Clause, default=()
        The parsed facts and rules, which `parse` and `read` supply.

    Attributes
    ----------
    clauses : tuple of Clause
        The facts and rules, in the order in which they are written.

    See Also
    --------
    Theory : Rules about the rows of a table.
    CompiledProgram : A program as a torch module.

    Examples
    --------
    >>> from instil import Program
    >>> family = Program.parse('''
    ...     parent(ann, bo).  0.8 :: parent(bo, cy).
    ...     ancestor(X, Y) :- parent(X, Y).
    ...     ancestor(X, Z) :- parent(X, Y), ancestor(Y, Z).
    ... ''')
    >>> family.query("ancestor(ann, Who)")
      Who  truth
    0  bo    1.0
    1  cy    0.8
    """

    source: Source
    clauses: tuple[Clause, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.source, Source):
            raise InstilError("Make a program with Program.parse(text) or Program.read(path).")

    @classmethod
    def parse(cls, text: str, *, name: str = "<program>") -> "Program":
        """Make a program from its text.

        Parameters
        ----------
        text : str
            The facts and rules, each ending in a full stop. Or the output of AMIE or AnyBURL.
        name : str, default="<program>"
            What error messages call the text, in place of a file name.

        Returns
        -------
        Program
            The parsed program.

        Raises
        ------
        InstilError
            If the text has a syntax error or a directive, or would be misread, as ``10%`` is.
        """
        if not isinstance(text, str):
            raise InstilError("Program.parse takes text. For a file, use Program.read.")
        return cls(*read_clauses(Source(text.removeprefix("\ufeff"), name)))

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Program":
        """Read a program from a file.

        Parameters
        ----------
        path : str or path-like
            The file of facts and rules, or the output of AMIE or AnyBURL.

        Returns
        -------
        Program
            The parsed program.

        Raises
        ------
        InstilError
            If the file cannot be read, or has a syntax error.
        """
        return cls.parse(read_program(path), name=os.fspath(path))

    def query(
        self,
        goal: str | None = None,
        *,
        proof: bool = False,
        logic: "str | Logic" = PROBABILITY,
        depth: int | None = None,
        limit: int = LIMIT,
    ) -> "pd.DataFrame":
        """Find the values of a goal's variables for which it holds, and how true each answer is.

        Only what the goal, the evidence and the constraints need is grounded.

        Parameters
        ----------
        goal : str or None, default=None
            The question, written like the body of a rule: ``"parent(X, Y), parent(Y, cy)"``.
            Variables that start with an underscore are left out of the answers. None asks the
            program's own ``query`` clauses, as ProbLog does.
        proof : bool, default=False
            Whether to add a column ``proof``, with the text of each answer's derivation. Of several
            derivations, it shows the one whose weakest step is strongest.
        logic : str or Logic, default="probability"
            "probability" gives exact probabilities, given the program's evidence and constraints.
            "godel", "lukasiewicz", "product", "graded", "exact" or a `Logic` of your own gives
            fuzzy truths.
        depth : int or None, default=None
            How deeply terms such as ``s(s(0))`` may nest. An atom with a deeper term counts as
            false. None means 10, or the depth of the deepest term written if that is more, and
            then a goal whose answers may depend on deeper terms is refused.
        limit : int, default=1_000_000
            The largest number of ground rules to allow.

        Returns
        -------
        DataFrame
            A row for each answer whose truth is above 0, truest first. It has a column for each
            variable, then ``truth`` and, if asked for, ``proof``. It is empty if the goal is false.
            Under the default logic, ``truth`` is a probability. With no goal, the column ``atom``
            takes the variables' place, and the rows follow the queries, those with 0 included.

        Raises
        ------
        InstilError
            If the goal has a syntax error, the grounding exceeds `limit`, an atom depends on its
            own negation, or `depth` is None and deeper terms may change the answers.
        """
        from instil.relational.querying import Asking

        asking = Asking(self.source, self.clauses, proof, fuzzy_logic(logic), depth, limit)
        return asking.atoms() if goal is None else asking.values(goal)

    @without_collecting()
    def compile(
        self,
        *,
        inputs: Iterable[str] = (),
        learnable: Iterable[str] = (),
        outputs: Iterable[str] | None = None,
        exclusive: Iterable[str] = (),
        logic: "str | Logic" = PROBABILITY,
        depth: int | None = None,
        limit: int = LIMIT,
    ) -> "CompiledProgram":
        """Compile the program to a torch module, through which gradients flow.

        The module maps the truth values of the facts `inputs` to those of the atoms `outputs`. One
        string may stand for a list of one in `inputs`, `learnable`, `outputs` and `exclusive`.

        Parameters
        ----------
        inputs : iterable of str, default=()
            The facts whose truth values are passed to the module, in order, such as
            ``"digit(a, 3)"``. They have no variables, and replace the program's own statements of
            the same facts.
        learnable : iterable of str, default=()
            Facts whose truth values are parameters of the module. Each starts at its stated truth,
            clipped to between 0.02 and 0.98, or at 0.1 if the program does not state it.
        outputs : iterable of str or None, default=None
            The atoms whose truth values the module returns. A pattern such as ``"sum(_)"`` stands
            for all its matches, in sorted order. None means every atom that can hold.
        exclusive : iterable of str, default=()
            Patterns, each matching facts of which at most one holds, such as the classes of a
            softmax. The truth values of alternatives that differ in those facts are added up.
        logic : str or Logic, default="probability"
            As in `query`. Among the fuzzy logics, "product" gives every alternative a gradient.
        depth : int or None, default=None
            How deeply terms may nest, as in `query`.
        limit : int, default=1_000_000
            The largest number of ground rules to allow.

        Returns
        -------
        CompiledProgram
            A module from a tensor of shape (..., n_inputs) to one of shape (..., n_outputs).

        Raises
        ------
        InstilError
            If an input or learnable fact has a variable or is listed twice, the grounding exceeds
            `limit`, or an atom depends on its own negation.
        """
        from instil.relational.grounding import Stated
        from instil.relational.module import CompiledProgram
        from instil.relational.preparation import ground_program

        patterns, chosen = parse_goals(exclusive), fuzzy_logic(logic)
        fed, learned = parse_goals(inputs), parse_goals(learnable)
        opened = [as_fact(*each) for each in fed + learned]
        if twice := [written(atom) for atom, times in Counter(opened).items() if times > 1]:
            raise InstilError(f"{listed(twice)} is given twice. List each input or learnable once.")
        in_bodies = walk(*(clause.body for clause in self.clauses))
        read = {t.name.text if isinstance(t, Call) else constant(t) for t in in_bodies}
        asked = None if outputs is None else parse_goals(outputs)
        read |= {signature(goal)[0] for goal, _ in asked or () if is_atom(goal)}
        if unread := dict.fromkeys(atom[0] for atom in opened if atom[0] not in read):
            notify(f"No rule uses {listed(unread)}, so those facts have no effect on the others.")
        starts = dict.fromkeys(opened, _UNTRAINED_TRUTH)
        stated = [Stated(Clause(term, None), source, True) for term, source in fed + learned]
        for clause in self.clauses:
            if clause.body is None and clause.head and (fact := as_atom(clause.head)) in starts:
                starts[fact] = clause.confidence
            elif shared := _states_too(clause, starts):
                message = (
                    f"This also states {written(shared[0])}, which is an input or learnable. State "
                    "each fact by itself, and pass `exclusive` for alternatives."
                )
                raise self.source.error([Mistake(message, clause.span)])
            else:
                stated.append(Stated(clause, self.source))
        grounding = ground_program(
            stated, depth, limit, None if asked is None else asked + patterns
        )
        atoms = [atom for atom in grounding.atoms.values() if isinstance(atom[0], str)]
        atoms = [atom for atom in atoms if not atom[0].startswith(HIDDEN)]
        wanted = sorted(atoms, key=sort_key) if asked is None else grounding.select(asked)
        for atom in wanted if grounding.losses else ():
            is_deep = depth_of(atom) > grounding.depth + 1
            grounding.check_depth([(atom[0], len(atom) - 1)], whole=is_deep)
        numbers = grounding.numbers
        families: dict[int, int] = {}
        for family, pattern in enumerate(patterns):
            if not (members := [numbers[a] for a in grounding.select([pattern]) if a in numbers]):
                raise InstilError(
                    f"The exclusive pattern {pattern[0]} matches no fact. Check its spelling and "
                    "arguments."
                )
            families |= dict.fromkeys(members, family)
        trained = {atom: starts[atom] for atom in opened[len(fed) :]}
        return CompiledProgram(
            grounding, wanted, chosen, families, opened[: len(fed)], trained, limit
        )

    def __str__(self) -> str:
        return "\n".join(map(str, self.clauses))

    def __repr__(self) -> str:
        return f"<Program of {len(self.clauses):,} clauses from {self.source.name}>"


def _states_too(clause: Clause, facts: Collection[Atom]) -> list[Atom]:
    """The `facts` that a clause also states, as an alternative or by a fact with variables.

    An ordinary rule does not count, since it only adds a way for a fact to hold.
    """
    if clause.body and not sides(clause.head):
        return []
    found = []
    for head in heads(clause.head):
        if atom := as_atom(head):
            found += [atom] * (atom in facts)
        elif not clause.body:
            found += [each for each in facts if matches(head, each)]
    return found


def fuzzy_logic(logic: "str | Logic") -> "Logic | None":
    if logic == PROBABILITY:
        return None

    from instil.knowledge.circuit.logics import as_logic

    try:
        return as_logic(logic)
    except InstilError as error:
        raise InstilError(f"{error} A program also has the logic {PROBABILITY!r}.") from None
