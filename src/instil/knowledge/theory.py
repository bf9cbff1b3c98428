"""A set of rules, parsed but not yet tied to a table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from instil.data.sample import Sample
from instil.data.schema import Schema, with_text_names
from instil.data.sequences import looks_like_dna, split_letters
from instil.data.target import Target
from instil.errors import InstilError, listed, look_up, notify, suggest
from instil.io.text import read_text
from instil.knowledge.analysis.check import Check, check
from instil.knowledge.circuit.exact import ExactReading
from instil.knowledge.compiler.clauses import compile_program
from instil.knowledge.compiler.names import Names
from instil.knowledge.compiler.targets import infer_target
from instil.knowledge.knowledge import Knowledge
from instil.language.parser import DIALECTS, parse
from instil.language.source import Mistake, Source
from instil.language.syntax import Clause, SyntaxTree

BINDING_OPTIONS = ("classes", "task", "inputs", "scale", "concepts")


@dataclass(frozen=True, repr=False)
class Theory:
    """Rules in Instil's language.

    >>> theory = Theory.parse("adult ::- age ≥ 18.  adult ∧ ¬smoker → class(low).")
    >>> print(theory)
    adult ::- age >= 18.
    class(low) :- adult, \\+ smoker.
    """

    source: Source
    program: SyntaxTree = None  # type: ignore[assignment]
    dialect: str = "instil"

    def __post_init__(self) -> None:
        if self.program is None:
            raise InstilError("Make a theory with Theory.parse(text) or Theory.read(path).")

    @classmethod
    def parse(
        cls, text: str, *, ordered: bool = False, dialect: str = "instil", name: str = "<rules>"
    ) -> "Theory":
        """`ordered` makes the rules a decision list. `dialect` may be "towell"."""
        if not isinstance(text, str):
            raise InstilError("Theory.parse takes the text of rules. For a file, use Theory.read.")
        look_up("dialect", dialect, DIALECTS)
        source = Source(text, name)
        program = parse(source, dialect)
        if not program.clauses:
            raise InstilError(f"{name} holds no rules. Write one like 'class(a) :- x > 3.'")
        return cls(source, replace(program, ordered=ordered or program.ordered), dialect)

    @classmethod
    def read(
        cls, path: str | os.PathLike[str], *, ordered: bool = False, dialect: str | None = None
    ) -> "Theory":
        name = os.fspath(path)
        dialect = dialect or ("towell" if name.endswith(".theory") else "instil")
        return cls.parse(read_text(path, "rule file"), ordered=ordered, dialect=dialect, name=name)

    @property
    def clauses(self) -> tuple[Clause, ...]:
        return self.program.clauses

    @property
    def ordered(self) -> bool:
        return self.program.ordered

    def in_order(self) -> "Theory":
        """The same rules as a decision list."""
        return replace(self, program=replace(self.program, ordered=True))

    def check(self, X: pd.DataFrame, y: Any, **options: Any) -> Check:
        """How the rules do on these rows: coverage, precision, conflicts and dead rules."""
        return check(*self.bind_rows(X, y, **options))

    def bind(self, X: pd.DataFrame, y: Any, **options: Any) -> Knowledge:
        """Tie the rules to these columns and labels, and fit their scales on these rows.

        The options are those of `bind_rows`.
        """
        return self.bind_rows(X, y, **options)[0]

    def bind_rows(
        self,
        X: pd.DataFrame,
        y: Any,
        *,
        classes: Sequence[Any] | None = None,
        task: str | None = None,
        inputs: Sequence[str] | None = None,
        scale: bool = True,
        concepts: Sequence[str] = (),
    ) -> tuple[Knowledge, Sample]:
        """`bind`, and the rows in coded form too.

        `classes` declares classes that `y` may lack. `task` is "classification" or "regression",
        where the labels and rules leave that open. A network reads the columns in `inputs`,
        standardised if `scale`, and predicts the yes-or-no `concepts` for the rules to read.
        """
        X = with_text_names(X)
        if inputs is not None:
            # A network reads its columns in the order in which they are listed.
            inputs = [inputs] if isinstance(inputs, str) else [*map(str, inputs)]
            X = X[[*dict.fromkeys([*(name for name in inputs if name in X), *X])]]
        schema = Schema.infer(X, sequences=self._sequences(X), concepts=concepts)
        target = y if isinstance(y, Target) else infer_target(self.program, y, classes, task)
        if target.name in schema.sources and np.array_equal(X[target.name], y):
            raise InstilError(
                f"X holds the target {target.name!r}, which a network would simply copy. "
                f"Pass X.drop(columns={target.name!r})."
            )
        if isinstance(y, pd.Series) and _is_shuffled(X.index, y.index):
            notify("X and y have the same index in different orders. Rows are paired by position.")
        circuit = compile_program(self.program, self.source, schema, target)
        sample = Sample.of(X, [None] * len(X) if y is target else y, schema, target)
        if inputs is None:
            schema = schema.without_identifiers(sample.values, keep=circuit.columns)
        else:
            schema = schema.with_inputs(inputs)
        sample = replace(sample, schema=replace(schema.in_use(circuit.columns), scaled=scale))
        return Knowledge.fit(ExactReading(circuit), sample), sample

    def _sequences(self, X: pd.DataFrame) -> dict[str, int]:
        if not (directive := self.program.sequence):
            return _centred_sequence(X) if self.dialect == "towell" else {}
        columns, wanted = list(X.columns), directive.column
        with self.source.reporting():
            if (position := Names(columns).find(wanted)) is None:
                mend = suggest(wanted.text, columns)
                raise Mistake(f"Unknown column {wanted.text!r}. {mend}", wanted.span)
        return {columns[position]: directive.start}

    def __str__(self) -> str:
        return "\n".join(map(str, (*self.program.directives, *self.clauses)))

    def __repr__(self) -> str:
        return f"<Theory of {len(self.clauses)} clauses from {self.source.name}>"


NO_RULES = Theory(Source(""), SyntaxTree(()))


def _is_shuffled(one: pd.Index, other: pd.Index) -> bool:
    return len(one) == len(other) and not one.equals(other) and bool(one.isin(other).all())


def _centred_sequence(X: pd.DataFrame) -> dict[str, int]:
    found = [name for name, cells in X.items() if looks_like_dna(cells)]
    length = split_letters(found[0], X[found[0]]).shape[1] if len(found) == 1 else 1
    if length % 2:
        cause = (
            f"the sequences in {found[0]!r} have {length} letters, and so no middle"
            if len(found) == 1
            else f"the table has {listed(found) or 'none'}"
        )
        raise InstilError(
            f"Towell's notation is centred on the table's one column of DNA, but {cause}. Name "
            "the column and its first position in the rule file: ':- sequence(dna, -50).'"
        )
    return {found[0]: -length // 2}
