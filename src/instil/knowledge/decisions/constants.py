"""A value in a decision table's cell, as the constant of a rule."""

import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from instil.data.cells import ISO_DATE, parse_number
from instil.data.schema import ANSWERS, Column, Kind
from instil.errors import InstilError, InstilNotice, notify
from instil.io.decision_sheet import Sheet
from instil.io.options import ReadOptions
from instil.io.parsing import parse_columns
from instil.knowledge.compiler.names import Names
from instil.language.syntax import Name, Number, Term, Text

QUOTED = r""""(?:[^"\\]|\\.)*"|[“„][^“”]*[“”]|(?<!\w)['‘][^'‘’]*['’](?!\w)"""
_WRAPPED = re.compile(r'(?:date|time|date and time)\s*\(\s*(".*")\s*\)|@(".*")')
_TIME = re.compile(r"\d\d?:\d\d(:\d\d)?")
_MARKED = re.compile(r"\d+(?:[.,]\d+)+")
_DAY_OR_MONTH_FIRST = re.compile(r"(?<!\d)\d\d?[-/.]\d\d?[-/.]\d{4}")
_WORDS = ("not", "is", "in", "not_in", "of", "and", "or", "true", "false")


class Unclear(Exception):
    """A cell cannot be parsed, or is ambiguous."""


@dataclass(frozen=True)
class Habits:
    """How a sheet writes numbers and dates, as its unambiguous cells show."""

    sheet: Sheet
    decimal: str | None
    date_order: str | None

    @classmethod
    def of(cls, sheet: Sheet, cells: Iterable[str]) -> "Habits":
        # Whole numbers between commas may be a list, and so show nothing.
        typed = "\n".join(c for c in {*cells} - sheet.stored if not re.fullmatch(r"[-\d, ]+", c))
        marks = _shown(_MARKED.findall(typed), "number", "decimal")
        return cls(sheet, marks, _shown(_DAY_OR_MONTH_FIRST.findall(typed), "date", "date_order"))


@dataclass(frozen=True)
class Constants:
    """Reads the values under one heading. `column` is None until the data is known."""

    habits: Habits
    column: Column | None = None
    cells: pd.Series | None = None
    percent: str | None = None
    """How the data's own percent signs were read."""
    columns: Sequence[str] = ()

    @cached_property
    def _categories(self) -> Names:
        return Names(self.column.categories if self.column else ())

    @property
    def is_text(self) -> bool:
        return bool(self.column and self.column.kind is Kind.CATEGORY)

    def category(self, text: str) -> Text | None:
        known = self._categories
        found = known.matches(Name(text)) or known.matches(Text(text))
        return Text(known.names[found[0]]) if len(found) == 1 else None

    def read(self, text: str) -> Term:
        if wrapped := _WRAPPED.fullmatch(text):
            text = wrapped[1] or wrapped[2]
        if is_quoted := bool(re.fullmatch(QUOTED, text, re.DOTALL)):
            text = re.sub(r'\\(["\\])', r"\1", text[1:-1])
        elif found := self.category(text):
            return found
        if _TIME.fullmatch(text):
            return Text(text)
        if self.column is None or self.is_text:
            return self._word(text, is_quoted)
        if not is_quoted and len(others := Names(self.columns).matches(Name(text))) == 1:
            return column_name(self.columns[others[0]], self.columns)
        return self._date(text) if self.column.kind is Kind.DATE else self._number(text)

    def _word(self, text: str, is_quoted: bool) -> Term:
        answer = ANSWERS.get(text.casefold())
        alike = [c for c in self._categories.names if ANSWERS.get(c.casefold(), "") == answer]
        if len(alike) == 1:
            return Text(alike[0])
        try:
            return Text(text) if is_quoted else self._number(text)
        except Unclear:
            return Text(text)

    def _number(self, text: str) -> Number:
        if self.column and self.column.binary and text.casefold() in ANSWERS:
            return Number(float(ANSWERS[text.casefold()]))
        digits, sheet = text.removesuffix("%").strip(), self.habits.sheet
        is_sure = text in sheet.stored or not re.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}", digits)
        if not is_sure or (number := parse_number(digits)) is None:
            number = self._spelt(digits)
        return Number(self._share(number, text) if text.endswith("%") else number)

    def _spelt(self, text: str) -> float:
        if re.fullmatch(r"-?\d{1,15},\d\d?", text):  # Common, and the general reader is slow.
            return float(text.replace(",", "."))
        readings = {mark: found[0] for mark in ".," if (found := _read(text, "number", mark))}
        if not readings or "%" in text or not np.isfinite([*readings.values()]).all():
            raise Unclear(f"{text!r} is not a number. Write one like 1200.5, with no unit.")
        points_may_group = self.habits.sheet.separator == ";" or text.endswith("00")
        if self.habits.decimal in readings:
            return float(readings[self.habits.decimal])
        if found := _read(text, "number", None, points_may_group):
            return float(found[0])
        low, high = sorted(readings.values(), key=abs)
        raise Unclear(
            f"The mark in {text!r} may be for decimals or thousands. Write {high:.0f} or {low:.4f}."
        )

    def _share(self, number: float, text: str) -> float:
        """Convert a percentage such as 40% to 40 or 0.4, whichever suits the data."""
        fraction = float(Decimal(repr(number)).scaleb(-2))
        if self.percent or self.cells is None or self.is_text:
            return fraction if self.percent == "fraction" else number
        sizes = pd.to_numeric(self.cells, errors="coerce").abs()
        # A ratio may pass 1, so only much larger cells show points.
        if not (sizes.max() <= 1 or sizes[sizes > 0].median() > 5):
            raise Unclear(
                f"{text} may mean {Number(number)} or {Number(fraction)}, and the data does not "
                "show which. Write the number alone, in the unit of the column."
            )
        meant = 0.4 if sizes.max() <= 1 else 40
        name = self.column and self.column.name
        notify(f"Read the percentages under {name!r} to suit the data: 40% is {meant}.")
        return fraction if meant < 1 else number

    def _date(self, text: str) -> Text:
        if ISO_DATE.match(text):
            is_stored = text in self.habits.sheet.stored
            return Text(text.removesuffix(" 00:00:00") if is_stored else text)
        if not (found := _read(text, "date", self.habits.date_order)):
            raise Unclear(
                f"{text!r} is not a date, or does not show its century or the order of day and "
                "month. Write a date like 2024-01-31."
            )
        return Text(str(found[0] if ":" in text else found[0].date()))


def column_name(name: str, columns: Sequence[str]) -> Name:
    """Return a column's name, quoted unless it is unambiguous."""
    may_indicate = any(name.startswith(f"{other}_") for other in columns)
    is_plain = re.fullmatch(r"[a-z]\w*", name) and name not in _WORDS and not may_indicate
    return Name(name, quoted=not is_plain)


def _shown(texts: Iterable[str], kind: str, setting: str) -> str | None:
    # Only the shape of a number shows its mark, and a long table has few shapes.
    shapes = {re.sub("[1-9]", "1", text) if kind == "number" else text for text in texts}
    readings = filter(None, (_read(text, kind, None) for text in shapes))
    shown = {getattr(found, setting) for _, found in readings} - {None}
    return shown.pop() if len(shown) == 1 else None


@lru_cache(maxsize=4096)
def _read(text: str, kind: str, habit: str | None, points_may_group: bool = True) -> Any:
    """Parse a value as in a data file. Return it and its format, or None if that fails."""
    setting = "decimal" if kind == "number" else "date_order"
    options = ReadOptions(settings=[(None, "type", kind), (None, setting, habit)])
    cells = {"": pa.array([text], pa.large_string())}
    try:
        with warnings.catch_warnings(action="ignore", category=InstilNotice):
            parsed = parse_columns(cells, np.ones(1), options, points_may_group=points_may_group)
    except InstilError:
        return None
    (value,), found = parsed[""]
    return None if pd.isna(value) else (value, found)
