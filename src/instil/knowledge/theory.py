"""A set of rules, parsed but not yet tied to a table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from instil.errors import InstilError, suggest
from instil.knowledge.check import Check, check
from instil.knowledge.compiler import compile_program
from instil.knowledge.knowledge import Knowledge
from instil.knowledge.names import Names
from instil.language.parser import parse
from instil.language.source import Mistake, Source
from instil.language.syntax import Clause, Program
from instil.tables.sample import Sample
from instil.tables.schema import Schema
from instil.tables.target import Target
from instil.text import read_text


@dataclass(frozen=True, repr=False)
class Theory:
    """Rules in Instil's language.

    >>> theory = Theory.parse("adult ::- age ≥ 18.  adult ∧ ¬smoker → class(low).")
    >>> print(theory)
    adult ::- age >= 18.
    class(low) :- adult, \\+ smoker.
    """

    source: Source
    program: Program

    @classmethod
    def parse(
        cls, text: str, *, ordered: bool = False, dialect: str = "instil", name: str = "<rules>"
    ) -> "Theory":
        """`ordered` makes the class rules a decision list. `name` is shown in errors."""
        if not isinstance(text, str):
            raise InstilError("Theory.parse takes the text of rules. For a file, use Theory.read.")
        if dialect != "instil":
            raise InstilError(f"The dialect {dialect!r} is not supported. Use Instil's language.")
        source = Source(text, name)
        program = parse(source)
        if not program.clauses:
            raise InstilError(f"{name} holds no rules. Write one like 'class(a) :- x > 3.'")
        return cls(source, replace(program, ordered=ordered or program.ordered))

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

    def check(self, X: pd.DataFrame, y: Any, *, classes: Sequence[Any] | None = None) -> Check:
        """How the rules do on these rows: coverage, precision, conflicts and dead rules."""
        return check(*self.bind_rows(X, y, classes=classes))

    def bind(self, X: pd.DataFrame, y: Any, *, classes: Sequence[Any] | None = None) -> Knowledge:
        """Tie the rules to these columns and classes, and fit their scales on these rows."""
        return self.bind_rows(X, y, classes=classes)[0]

    def bind_rows(
        self, X: pd.DataFrame, y: Any, *, classes: Sequence[Any] | None = None
    ) -> tuple[Knowledge, Sample]:
        """`bind`, and the rows in coded form too."""
        schema = Schema.infer(X, sequences=self._sequences(X))
        target = Target.infer(y, classes)
        circuit = compile_program(self.program, self.source, schema, target)
        sample = Sample.of(X, y, schema, target)
        schema = schema.without_identifiers(sample.values, keep=circuit.columns)
        sample = replace(sample, schema=schema)
        return Knowledge.fit(circuit, sample), sample

    def _sequences(self, X: pd.DataFrame) -> dict[str, int]:
        if not (directive := self.program.sequence) or not isinstance(X, pd.DataFrame):
            return {}
        columns, wanted = [str(name) for name in X.columns], directive.column
        try:
            if (position := Names(columns).find(wanted)) is None:
                mend = suggest(wanted.text, columns)
                raise Mistake(f"Unknown column {wanted.text!r}. {mend}", wanted.span)
        except Mistake as mistake:
            raise self.source.error([mistake]) from None
        return {columns[position]: directive.start}

    def __str__(self) -> str:
        directives = [":- ordered." if self.ordered else None, self.program.sequence]
        return "\n".join(str(line) for line in (*directives, *self.clauses) if line)

    def __repr__(self) -> str:
        return f"<Theory of {len(self.clauses)} clauses from {self.source.name}>"
