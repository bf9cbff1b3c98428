"""What a table's columns are, and its cells as one matrix of numbers."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from instil.data.cells import (
    as_pandas,
)
from instil.data.clock import clock_text
from instil.data.columns import (
    ANSWERS,
    UNSEEN,
    WITHHELD,
    Column,
    Kind,
    cell_values,
    describe,
    describe_sequence,
    identifies_rows,
    letter_codes,
    plain_values,
)
from instil.data.sequences import split_letters
from instil.data.text_tests import TextTest
from instil.data.times import as_moments
from instil.errors import InstilError, listed, look_up, nearest, notify, suggest

__all__ = ["ANSWERS", "UNSEEN", "WITHHELD", "Column", "Kind", "Schema", "with_text_names"]

_FEW_ROWS = 32


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    scaled: bool = True
    """Whether networks read numbers standardised, or as they are."""

    @classmethod
    def infer(
        cls,
        table: pd.DataFrame,
        *,
        sequences: Mapping[str, int] | None = None,
        concepts: Sequence[str] = (),
    ) -> "Schema":
        """Describe a table. `sequences` maps each text column to split to its first position."""
        table = with_text_names(table)
        if not len(table) or not (len(table.columns) or concepts):
            raise InstilError(
                f"The table has {len(table)} rows and {table.shape[1]} feature columns. "
                "It needs at least one of each, beside the target."
            )
        columns: list[Column] = []
        for name, cells in table.drop(columns=list(concepts), errors="ignore").items():
            if sequences and name in sequences:
                columns += describe_sequence(name, cells, sequences[name])
            else:
                columns.append(describe(name, cells))
        columns += [
            Column(name, Kind.CATEGORY, ("False", "True"), is_input=False, is_concept=True)
            for name in concepts
        ]
        return cls(tuple(columns))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def sources(self) -> dict[str, list[int]]:
        """Each column of the user's table, and the columns here that come from it."""
        sources: dict[str, list[int]] = {}
        for index, column in enumerate(self.columns):
            if not column.test:
                sources.setdefault(column.sequence or column.name, []).append(index)
        return sources

    @cached_property
    def tests(self) -> dict[TextTest, int]:
        return {column.test: index for index, column in enumerate(self.columns) if column.test}

    @cached_property
    def needed(self) -> set[str]:
        """The columns that a table must have, apart from concepts."""
        read = (name for name, places in self.sources.items() if self.columns[places[0]].is_read)
        return {*read, *(name for test in self.tests for name in test.columns)}

    def with_tests(self, tests: Iterable[TextTest]) -> "Schema":
        added = (
            Column(str(test), Kind.NUMBER, integer=True, binary=True, is_input=False, test=test)
            for test in tests
        )
        return replace(self, columns=(*self.columns, *added))

    def retested(self, values: np.ndarray) -> np.ndarray:
        """Recompute the text tests after cells have changed, where that is possible."""
        values = values.copy(order="K") if self.tests else values
        for test, index in self.tests.items():
            places = [self.sources[name][0] for name in test.columns]
            if self._keeps_text_of(test):
                rows = ~(values[:, places] == UNSEEN).any(axis=1)
                values[rows, index] = test.truths(self.frame(values[rows]))
        return values

    def without_identifiers(self, values: np.ndarray, keep: Collection[int] = ()) -> "Schema":
        """Hide ids and names from networks, which could only memorise them."""
        inputs = [index for index, column in enumerate(self.columns) if column.is_input]
        hidden = [
            self.names[index]
            for index in inputs
            if identifies_rows(self.columns[index], values[:, index], read_by_rules=index in keep)
        ]
        if hidden and len(hidden) == len(inputs) and not self.tests:
            raise InstilError(
                f"Every column ({listed(hidden)}) looks like an id or a name, so there is "
                "nothing to learn from. Add columns that describe the rows."
            )
        if hidden:
            notify(f"Left out of learning, as an id or a name: {listed(hidden)}.")
        return self.with_inputs(self.sources.keys() - hidden)

    def with_inputs(self, names: Collection[str]) -> "Schema":
        """Show networks these of the table's columns, and no others."""
        for name in names:
            look_up("input column", name, self.sources)
        shown = set(names)
        return Schema(
            tuple(
                replace(
                    column,
                    is_input=not column.is_concept and (column.sequence or column.name) in shown,
                )
                for column in self.columns
            )
        )

    def in_use(self, keep: Collection[int]) -> "Schema":
        """Mark the columns that neither networks nor rules read as ones that a table may lack."""
        return Schema(
            tuple(
                column
                if column.is_input
                or column.sequence
                or column.is_concept
                or index in keep
                or column.test
                else Column(column.name, Kind.CATEGORY, is_input=False, is_read=False)
                for index, column in enumerate(self.columns)
            )
        )

    def values(self, table: pd.DataFrame) -> np.ndarray:
        """Cells as float64 `[rows, columns]`: raw numbers, days since 1970, or category codes.

        A time of day is in minutes since midnight. Columns are found by name, so their order and
        any extra ones do not matter.
        """
        table = with_text_names(table)
        places = {name: place for place, name in enumerate(table.columns.tolist())}
        blank = [
            column.name
            for column in self.columns
            if not (column.is_read or column.name in self.needed)
            or (column.is_concept and column.name not in places)
        ]
        if absent := [name for name in self.sources if not (name in places or name in blank)]:
            others = [name for name in places if name not in self.sources]
            mend = suggest(absent[0], others) if nearest(absent[0], others) else "Add it."
            raise InstilError(f"The table lacks the column {listed(absent)}. {mend}")
        values = np.empty((len(table), len(self.columns)), order="F")
        # pandas takes far longer to hand over a column than Python does to read a few cells.
        few = _plain_cells(table) if len(table) <= _FEW_ROWS else {}
        for name, indices in self.sources.items():
            first = self.columns[indices[0]]
            if first.sequence:
                letters = split_letters(name, table[name], length=len(indices))
                values[:, indices] = letter_codes(letters, first.categories)
            elif not first.is_read or name not in places:
                values[:, indices[0]] = np.nan
            else:
                found = plain_values(first, few[name]) if name in few else None
                values[:, indices[0]] = cell_values(first, table[name]) if found is None else found
        for test, index in self.tests.items():
            is_given = self.names[index] in table.columns
            values[:, index] = table[self.names[index]] if is_given else test.truths(table)
        return values

    def frame(self, values: np.ndarray) -> pd.DataFrame:
        """The inverse of `values`."""
        table: dict[str, Any] = {}
        for name, indices in self.sources.items():
            column, cells = self.columns[indices[0]], values[:, indices]
            if column.kind is Kind.CATEGORY:
                codes = np.nan_to_num(cells, nan=UNSEEN).astype(int)
                if column.sequence:
                    letters = np.array([*column.categories, "?"])[codes]
                    table[name] = ["".join(row) for row in letters]
                else:
                    table[name] = pd.Categorical.from_codes(
                        codes[:, 0], column.categories, column.is_ordered
                    )
            elif column.kind is Kind.DATE:
                table[name] = as_moments(cells[:, 0], column.zone)
            elif column.kind is Kind.TIME:
                table[name] = pd.Series(cells[:, 0]).map(clock_text, na_action="ignore").array
            else:
                table[name] = cells[:, 0].copy()
        # Where the text itself was not kept, a test's truth stands in for it.
        for test, index in self.tests.items():
            if not self._keeps_text_of(test):
                table[self.names[index]] = values[:, index].copy()
        return pd.DataFrame(table)

    def _keeps_text_of(self, test: TextTest) -> bool:
        return all(self.columns[self.sources[name][0]].is_read for name in test.columns)


def _plain_cells(table: pd.DataFrame) -> dict[str, list[Any]]:
    """Return the cells as Python objects, for the columns that lose no precision that way."""
    columns = zip(
        table.columns.tolist(),
        table.dtypes.tolist(),
        table.to_numpy(object).T.tolist(),
        strict=True,
    )
    return {
        name: cells for name, dtype, cells in columns if dtype.kind != "f" or dtype.itemsize == 8
    }


def with_text_names(table: Any) -> pd.DataFrame:
    table = as_pandas(table)
    if not isinstance(table, pd.DataFrame):
        raise InstilError(
            f"X must be a pandas DataFrame, since rules name its columns; got "
            f"{type(table).__name__}. Use pandas.DataFrame(X, columns=[...])."
        )
    if table.columns.dtype == "str" and table.columns.is_unique and not table.columns.hasnans:
        return table
    names = pd.Index([str(name) for name in table.columns])
    if names.has_duplicates:
        twice = listed(names[names.duplicated()].unique())
        raise InstilError(f"The table has more than one column named {twice}. Rename them.")
    return table.set_axis(names, axis="columns")
