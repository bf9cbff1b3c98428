"""What one column of a table is, and its cells as numbers."""

import math
import re
from collections import Counter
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
    as_text,
    parse_number,
    sort_texts,
)
from instil.data.clock import as_minutes, minutes_of
from instil.data.sequences import alphabet, position_name, positions, split_letters
from instil.data.text_tests import TextTest
from instil.data.times import check_zoned, times_and_zone
from instil.errors import listed, notify

UNSEEN = -1.0
"""The code of a category that the schema does not know. A missing cell is NaN."""

WITHHELD = "(withheld) "
"""The prefix of a placeholder that replaces a rare category and keeps its position."""

_YES_NO = ({"false", "true"}, {"no", "yes"}, {"n", "y"})
ANSWERS = {"true": True, "yes": True, "y": True, "1": True}
ANSWERS |= {"false": False, "no": False, "n": False, "0": False}
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key)$|^unnamed: \d+$)|[a-z](Id|ID)$")
_SUBJECT = re.compile(
    r"(patient|subject|participant|person|individual|customer|client|user|employee|student|member|"
    r"applicant|borrower|account|household|donor|animal|speaker)(id|name|no|nr|nbr|num|number|code)?"
    r"|mrn|usubjid|subjid|pid|uid"
)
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
    """Whether the theory says that an unseen value is a new category, and not a mistake."""
    is_ordered: bool = False
    """Whether the categories are levels, listed from the lowest up."""
    test: TextTest | None = None
    """For a column that the table does not have: the test whose truth it holds."""

    @cached_property
    def withheld(self) -> np.ndarray:
        """For each category, whether it is only a placeholder for a value that few rows share."""
        return np.array([each.startswith(WITHHELD) for each in self.categories], dtype=bool)

    @cached_property
    def is_yes_no(self) -> bool:
        words = {category.casefold() for category in self.categories}
        return bool(words) and any(words <= pair for pair in _YES_NO)

    @cached_property
    def codes(self) -> dict[str, int]:
        return {category: code for code, category in enumerate(self.categories)}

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
        """Code a text that matches no category exactly, such as `TRUE` for True or `2.0` for 2."""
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
        """Return the codes that mean `answer`, or None if this is not a yes/no or 0/1 column."""
        is_binary = 0 < len(self.categories) <= 2 and set(self.categories) <= {"0", "1"}
        if not (self.is_yes_no or is_binary):
            return None
        words = enumerate(self.categories)
        return [code for code, word in words if ANSWERS[word.casefold()] is answer]


def describe(name: str, cells: pd.Series) -> Column:
    has_missing = bool(cells.isna().any())
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = tuple(as_text(pd.Series(cells.cat.categories)).dropna().unique())
        column = Column(name, Kind.CATEGORY, levels, has_missing=has_missing)
        return replace(column, declared=levels, is_ordered=True) if cells.cat.ordered else column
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


def describe_sequence(name: str, cells: pd.Series, start: int) -> list[Column]:
    letters = split_letters(name, cells)
    known = alphabet(letters)
    return [
        Column(position_name(name, position), Kind.CATEGORY, known, sequence=name)
        for position in positions(start, letters.shape[1])
    ]


def plain_values(column: Column, cells: list[Any]) -> list[float] | None:
    """A fast path for `cell_values`. It returns None unless all cells are numbers or categories."""
    if column.kind is Kind.NUMBER:
        is_plain = all(type(cell) in (int, float) and abs(cell) != math.inf for cell in cells)
        return cells if is_plain else None
    if column.kind is Kind.CATEGORY and all(type(c) is str and c in column.codes for c in cells):
        return [column.codes[cell] for cell in cells]
    return None


def cell_values(column: Column, cells: pd.Series) -> np.ndarray:
    if column.kind is Kind.NUMBER:
        return as_numbers(column.name, cells)
    if column.kind is Kind.TIME:
        return as_minutes(column.name, cells)
    if column.kind is Kind.DATE:
        days = as_days(column.name, cells)
        check_zoned(column.name, cells, column.zone)
        return days
    row_codes, distinct = pd.factorize(cells)
    if (known := plain_values(column, distinct.tolist())) is not None:
        return np.array([*known, np.nan]).take(row_codes)
    texts = as_text(pd.Series(distinct))
    codes = np.array([column.codes.get(text, UNSEEN) for text in texts], dtype=float)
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


def letter_codes(letters: np.ndarray, known: tuple[str, ...]) -> np.ndarray:
    codes = np.full(letters.shape, np.nan)
    for code, letter in enumerate(known):
        codes[letters == letter] = code
    return codes


def names_a_subject(name: str) -> bool:
    return bool(_SUBJECT.fullmatch(re.sub(r"[\W_]", "", name.casefold())))


def identifies_rows(column: Column, cells: np.ndarray, *, read_by_rules: bool) -> bool:
    known = cells[~np.isnan(cells)]
    if column.sequence or len(known) < _LEAST_ROWS_FOR_IDS:
        return False
    if column.kind is Kind.CATEGORY:
        return len(np.unique(known)) > 0.9 * len(known)
    if read_by_rules or not column.integer:
        return False
    if _ID_NAME.search(column.name) or names_a_subject(column.name):
        return len(np.unique(known)) > 0.9 * len(known)
    is_count = bool((np.diff(np.sort(known)) == 1).all())
    return is_count and bool(_ROW_NUMBER_NAME.fullmatch(column.name))
