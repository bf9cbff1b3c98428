"""What a table's columns are, and its cells as one matrix of numbers."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from instil.data.cells import (
    ISO_DATE,
    as_days,
    as_numbers,
    as_pandas,
    as_text,
    parse_number,
    sort_texts,
)
from instil.data.clock import as_minutes, clock_text, minutes_of
from instil.data.sequences import alphabet, position_name, positions, split_letters
from instil.data.text_tests import TextTest
from instil.data.times import as_moments, check_zoned, times_and_zone
from instil.errors import InstilError, listed, look_up, notify, suggest

UNSEEN = -1.0
"""The code of a category that the schema does not know. A missing cell is NaN."""

WITHHELD = "(withheld) "
"""Starts a placeholder. It holds a category's place, so that a network's inputs do not move."""

_YES_NO = ({"false", "true"}, {"no", "yes"}, {"n", "y"})
ANSWERS = {"true": True, "yes": True, "y": True, "1": True}
ANSWERS |= {"false": False, "no": False, "n": False, "0": False}
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key)$|^unnamed: \d+$)|[a-z](Id|ID)$")
_ROW_NUMBER_NAME = re.compile(r"(?i)index|row[\W_]?(names?|no|number)?|(s\.? ?)?n[or]\.?|#")
_LEAST_ROWS_FOR_IDS = 20


class Kind(StrEnum):
    NUMBER = "number"
    DATE = "date"
    TIME = "time"
    CATEGORY = "category"


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    categories: tuple[str, ...] = ()
    integer: bool = False
    binary: bool = False
    """Whether every number is 0 or 1."""
    has_missing: bool = False
    is_input: bool = True
    """False for an id or a name: rules may read it, and networks do not."""
    is_read: bool = True
    """False if nothing reads it. It then keeps no categories, so a model holds no names."""
    is_concept: bool = False
    """Whether a network predicts this yes-or-no column, which a table may then lack."""
    sequence: str | None = None
    """The text column of which this column is one position."""
    has_times: bool = False
    """Whether a date has a time other than midnight."""
    zone: str | None = None
    """The time zone of the dates, if they have one."""
    declared: tuple[str, ...] = ()
    """The categories that the theory lists."""
    is_open: bool = False
    """Whether the theory says that a new value is a category of its own, and no slip."""
    is_ordered: bool = False
    """Whether the categories are levels, listed from the lowest up."""
    test: TextTest | None = None
    """For a column that the table does not have: the test whose truth it holds."""

    @cached_property
    def withheld(self) -> np.ndarray:
        """For each category, whether it is only a placeholder for a value that few rows share."""
        return np.array([each.startswith(WITHHELD) for each in self.categories], dtype=bool)

    @property
    def is_yes_no(self) -> bool:
        words = {category.casefold() for category in self.categories}
        return bool(words) and any(words <= pair for pair in _YES_NO)

    @cached_property
    def codes_by_number(self) -> dict[float | None, int]:
        numbers = enumerate(map(parse_number, self.categories))
        return {number: code for code, number in numbers if number is not None}

    @cached_property
    def _codes_by_letters(self) -> dict[str, int]:
        counts = Counter(category.casefold() for category in self.categories)
        folded = enumerate(category.casefold() for category in self.categories)
        return {letters: code for code, letters in folded if counts[letters] == 1}

    def code_by_meaning(self, text: str) -> float:
        """For a text that no category is spelt as: `TRUE` for True, `2.0` for 2, `RED` for red."""
        if self.codes_meaning(True) is not None:
            answer = ANSWERS.get(text.casefold())
            # What is neither yes nor no is unknown, so that a constraint on it fails closed.
            if answer is None:
                return np.nan
            return next(iter(self.codes_meaning(answer) or ()), UNSEEN)
        # A value that is no level has no place in the order.
        by_number = self.codes_by_number.get(
            parse_number(text), np.nan if self.is_ordered else UNSEEN
        )
        return self._codes_by_letters.get(text.casefold(), by_number)

    def codes_meaning(self, answer: bool) -> list[int] | None:
        """The categories of a yes/no or 0/1 column that mean this answer; None for another."""
        if not (self.is_yes_no or (self.categories and set(self.categories) <= {"0", "1"})):
            return None
        words = enumerate(self.categories)
        return [code for code, word in words if ANSWERS[word.casefold()] is answer]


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
                columns += _describe_sequence(name, cells, sequences[name])
            else:
                columns.append(_describe(name, cells))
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
        """The columns that a table must have, but for concepts."""
        read = (name for name, places in self.sources.items() if self.columns[places[0]].is_read)
        return {*read, *(name for test in self.tests for name in test.columns)}

    def with_tests(self, tests: Iterable[TextTest]) -> "Schema":
        added = (
            Column(str(test), Kind.NUMBER, integer=True, binary=True, is_input=False, test=test)
            for test in tests
        )
        return replace(self, columns=(*self.columns, *added))

    def retested(self, values: np.ndarray) -> np.ndarray:
        """Cells that were changed, with each test's truth brought into line where it can be."""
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
            if _identifies_rows(self.columns[index], values[:, index], read_by_rules=index in keep)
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

        A time of day is in minutes since midnight.
        Columns are found by name, so their order and any extra ones do not matter.
        """
        table = with_text_names(table)
        blank = [
            column.name
            for column in self.columns
            if not (column.is_read or column.name in self.needed)
            or (column.is_concept and column.name not in table.columns)
        ]
        table = table.assign(**dict.fromkeys(blank, np.nan))
        if absent := [name for name in self.sources if name not in table.columns]:
            raise InstilError(
                f"The table lacks the column {listed(absent)}. {suggest(absent[0], table.columns)}"
            )
        values = np.empty((len(table), len(self.columns)), order="F")
        for name, indices in self.sources.items():
            first = self.columns[indices[0]]
            if first.sequence:
                letters = split_letters(name, table[name], length=len(indices))
                values[:, indices] = _letter_codes(letters, first.categories)
            else:
                values[:, indices[0]] = (
                    _cell_values(first, table[name]) if first.is_read else np.nan
                )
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


def with_text_names(table: Any) -> pd.DataFrame:
    table = as_pandas(table)
    if not isinstance(table, pd.DataFrame):
        raise InstilError(
            f"X must be a pandas DataFrame, since rules name its columns; got "
            f"{type(table).__name__}. Use pandas.DataFrame(X, columns=[...])."
        )
    names = pd.Index([str(name) for name in table.columns])
    if names.has_duplicates:
        twice = listed(names[names.duplicated()].unique())
        raise InstilError(f"The table has more than one column named {twice}. Rename them.")
    return table.set_axis(names, axis="columns")


def _describe(name: str, cells: pd.Series) -> Column:
    has_missing = bool(cells.isna().any())
    if isinstance(cells.dtype, pd.CategoricalDtype):
        known = tuple(as_text(pd.Series(cells.cat.categories)).dropna().unique())
        column = Column(name, Kind.CATEGORY, known, has_missing=has_missing)
        return replace(column, declared=known, is_ordered=True) if cells.cat.ordered else column
    content = pd.api.types.infer_dtype(cells, skipna=True)
    if content in ("datetime64", "datetime", "date"):
        return _describe_dates(name, cells, has_missing)
    if content in ("integer", "floating", "mixed-integer-float", "decimal", "empty"):
        numbers = as_numbers(name, cells)
        known = numbers[~np.isnan(numbers)]
        integer = bool((known == np.round(known)).all())
        binary = bool(((known == 0) | (known == 1)).all())
        return Column(name, Kind.NUMBER, integer=integer, binary=binary, has_missing=has_missing)
    if content == "boolean":
        return Column(name, Kind.CATEGORY, ("False", "True"), has_missing=has_missing)
    texts = as_text(pd.Series(cells.unique())).dropna().unique()
    if len(texts) and all(map(ISO_DATE.match, texts)):
        return _describe_dates(name, cells, has_missing)
    if len(texts) and all(minutes_of(text) is not None for text in texts):
        return Column(name, Kind.TIME, has_missing=has_missing)
    return Column(name, Kind.CATEGORY, sort_texts(texts), has_missing=has_missing)


def _describe_dates(name: str, cells: pd.Series, has_missing: bool) -> Column:
    has_times, zone = times_and_zone(cells)
    return Column(name, Kind.DATE, has_missing=has_missing, has_times=has_times, zone=zone)


def _describe_sequence(name: str, cells: pd.Series, start: int) -> list[Column]:
    letters = split_letters(name, cells)
    known = alphabet(letters)
    return [
        Column(position_name(name, position), Kind.CATEGORY, known, sequence=name)
        for position in positions(start, letters.shape[1])
    ]


def _cell_values(column: Column, cells: pd.Series) -> np.ndarray:
    if column.kind is Kind.NUMBER:
        return as_numbers(column.name, cells)
    if column.kind is Kind.TIME:
        return as_minutes(column.name, cells)
    if column.kind is Kind.DATE:
        days = as_days(column.name, cells)
        check_zoned(column.name, cells, column.zone)
        return days
    row_codes, distinct = pd.factorize(cells)
    texts = as_text(pd.Series(distinct))
    codes = pd.Index(column.categories).get_indexer(texts).astype(float)
    for place in np.flatnonzero((codes == UNSEEN) & texts.notna()):
        codes[place] = column.code_by_meaning(texts[place])
    expects_new = column.is_open or 2 * column.withheld.sum() > len(column.categories)
    if not expects_new and len(new := texts[~(codes >= 0) & texts.notna()]):
        is_closed = column.is_ordered or column.codes_meaning(True) is not None
        reading = "counts as missing" if is_closed else "equals no known one"
        kind = "new or rare" if column.withheld.any() else "new"
        notify(f"A {kind} category of {column.name!r} {reading}: {listed(new)}.")
    codes[texts.isna().to_numpy()] = np.nan
    return np.append(codes, np.nan)[row_codes]


def _letter_codes(letters: np.ndarray, known: tuple[str, ...]) -> np.ndarray:
    codes = np.full(letters.shape, np.nan)
    for code, letter in enumerate(known):
        codes[letters == letter] = code
    return codes


def _identifies_rows(column: Column, cells: np.ndarray, *, read_by_rules: bool) -> bool:
    known = cells[~np.isnan(cells)]
    if column.sequence or len(known) < _LEAST_ROWS_FOR_IDS:
        return False
    if column.kind is Kind.CATEGORY:
        return len(np.unique(known)) > 0.9 * len(known)
    if read_by_rules or not column.integer:
        return False
    if _ID_NAME.search(column.name):
        return len(np.unique(known)) > 0.9 * len(known)
    is_count = bool((np.diff(np.sort(known)) == 1).all())
    return is_count and bool(_ROW_NUMBER_NAME.fullmatch(column.name))
