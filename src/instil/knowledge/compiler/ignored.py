"""Drops ignored columns from the table first, so that they cannot affect a model."""

import re
from collections.abc import Sequence

import pandas as pd

from instil.errors import nearest, notify
from instil.knowledge.compiler.names import Names, loosely
from instil.language.source import Mistake
from instil.language.syntax import Name, SyntaxTree, walk

_A_SLIP = 0.8


class Ignored:
    def __init__(self, program: SyntaxTree) -> None:
        self._program = program
        self._each = {loosely(d.column.text): d for d in program.declarations if d.kind == "ignore"}

    def names(self, name: Name) -> bool:
        return bool(self._each) and loosely(name.text) in self._each

    def misuse(self, name: Name) -> Mistake | None:
        """Return a mistake if this otherwise unknown name is an ignored column or its indicator."""
        cuts = [cut for cut, char in enumerate(name.text) if char == "_"] if self._each else []
        stems = (loosely(name.text[:cut]) for cut in (len(name.text), *cuts))
        found = next((self._each[stem] for stem in stems if stem in self._each), None)
        if found is None:
            return None
        return Mistake(
            f"Line {found.line} ignores {found.column.text!r}, so nothing may read it. Remove "
            f"this use of it, or '{found}'",
            name.span,
        )

    def dropped_from(self, X: pd.DataFrame, wanted: Sequence[str]) -> pd.DataFrame:
        """Drop the ignored columns. `wanted` has the inputs and concepts that the caller named."""
        names, dropped, absent = Names(list(X.columns)), [], []
        for each in (d for d in self._program.declarations if d.kind == "ignore"):
            if (position := names.find(each.column)) is None:
                absent.append(each.column)
            else:
                dropped.append(X.columns[position])
            if (each.column.text if position is None else dropped[-1]) in wanted:
                raise Mistake(
                    f"{each.column.text!r} is ignored here, but is also named among the inputs or "
                    "concepts. Remove it from them, or remove this directive.",
                    each.column.span,
                )
        X = X.drop(columns=dropped)
        for name in absent:
            self._check_absent(name, list(X.columns))
        return X

    def _check_absent(self, name: Name, columns: list[str]) -> None:
        """Refuse a likely typo in an ignored name, since the real column would stay in use."""
        terms = [*walk(*(c.body for c in self._program.clauses))]
        terms += [each.column for each in self._program.declarations if each.kind != "ignore"]
        names, digits = Names(columns), re.findall(r"\d+", name.text)
        used = {columns[place] for term in terms for place in names.matches(term)}
        others = [
            each for each in columns if each not in used and re.findall(r"\d+", each) == digits
        ]
        shuffled = [each for each in others if sorted(loosely(each)) == sorted(loosely(name.text))]
        if near := shuffled or nearest(name.text, others, _A_SLIP):
            raise Mistake(
                f"Unknown column {name.text!r}. Did you mean {near[0]!r}? If not, this table has "
                "nothing to ignore, so remove the directive.",
                name.span,
            )
        notify(f"The rules ignore {name.text!r}, and the table has no column of that name.")
