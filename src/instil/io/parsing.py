"""Columns of text as the numbers, dates or words that they spell."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from instil.data.cells import parse_number
from instil.errors import InstilError, listed, notify
from instil.io.column import TextColumn, all_match, matches
from instil.io.dates import read_dates
from instil.io.numbers import PLAIN, Numbers
from instil.io.options import Format, ReadOptions
from instil.io.plain import PlainNumbers, plain_numbers
from instil.io.spelling import MISSING, unguard

Parsed = tuple[pd.Series | np.ndarray, Format]

_PLACEHOLDER = r"(?i)none|na|n\.a\.|nan|null|missing|[-–—]|\.|--"
"""Missing among numbers or dates, but an ordinary category among words."""
_WORDS = ["NA", "N/A", "n/a", "NULL", "null"]
"""Marks of a missing cell that may also name a category."""
_MOST_LABELS, _ROWS_FOR_THREADS = 50, 20_000
_NUMBERS = {mark: Format("number", decimal=mark) for mark in (".", ",", None)}


def parse_columns(
    columns: Mapping[str, pa.Array],
    lines: np.ndarray,
    options: ReadOptions,
    *,
    written: Collection[str] | None = None,
    points_may_group: bool = False,
) -> dict[str, Parsed]:
    """Parse each column. For a file with types, `written` has the values that it stored as text."""
    texts = None if written is None else pa.array(written, pa.large_string())

    def parser(name: str) -> "_Parser | _PlainParser":
        given, trained = options.given(name), options.trained(name)
        is_target = name == options.target
        most_labels = np.inf if is_target else _MOST_LABELS
        if written is None and (plain := plain_numbers(columns[name], given, trained, most_labels)):
            return _PlainParser(plain, trained.decimal)
        column = TextColumn.of(name, columns[name], lines, given, trained)
        return _Parser(column, texts, is_target=is_target)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        mapped = pool.map if len(lines) >= _ROWS_FOR_THREADS else map
        parsers = dict(zip(columns, mapped(parser, columns), strict=True))
    # A column with an unambiguous decimal mark settles it for the ambiguous ones.
    marks = {mark for each in parsers.values() if (mark := each.shown_mark)}
    return {name: each.parse(marks, points_may_group) for name, each in parsers.items()}


class _PlainParser(NamedTuple):
    numbers: PlainNumbers
    trained_mark: str | None

    @property
    def shown_mark(self) -> str | None:
        return "." if self.numbers.has_point and not self.trained_mark else None

    def parse(self, file_marks: set[str], points_may_group: bool) -> Parsed:
        marks = {"."} if self.numbers.has_point else file_marks | {self.trained_mark} - {None}
        return self.numbers.values, _NUMBERS[next(iter(marks)) if len(marks) == 1 else None]


class _Parser:
    def __init__(self, whole: TextColumn, written: pa.Array | None, *, is_target: bool) -> None:
        given, trained = whole.given, whole.trained
        self.whole, self._is_target = whole, is_target
        self._missing = sorted({*trained.missing} - {*given.not_missing} | {*given.missing})
        self._kept = sorted({*trained.not_missing} - {*given.missing} | {*given.not_missing})
        dropped = whole.among([*(MISSING - {*self._kept}), *self._missing, ""])
        if sentinels := [n for n in map(parse_number, self._missing) if n is not None]:
            pointed = whole.spellings.to_pandas().str.replace(r",0{1,2}$", "", regex=True)
            dropped = dropped | pd.to_numeric(pointed, errors="coerce").isin(sentinels).to_numpy()
        self._filled = self._known = filled = whole.without(dropped)
        self.numbers = None
        if whole.type in ("text", "boolean"):
            return
        if not (is_plain := all_match(filled.spellings, PLAIN)):
            placeholders = matches(filled.spellings, _PLACEHOLDER) & ~filled.among(self._kept)
            self._known = filled.without(placeholders)
        if whole.type != "date" and len(texts := self._known.spellings):
            stored = np.zeros(len(texts), bool)
            if written is not None:
                stored = matches(texts, f"({PLAIN})%?") & ~self._known.among(written)
            self.numbers = Numbers(self._known, is_plain, stored)

    @property
    def shown_mark(self) -> str | None:
        return self.numbers.shown_mark if self.numbers else None

    def parse(self, file_marks: set[str], points_may_group: bool) -> Parsed:
        cells, found = self._typed(file_marks, points_may_group) or self._words()
        return cells, replace(found, missing=self._missing, not_missing=self._kept)

    def _typed(self, file_marks: set[str], points_may_group: bool) -> Parsed | None:
        known, kind = self._known, self.whole.type
        if kind in ("text", "boolean"):
            return None
        if not len(known.spellings):
            if len(self._filled.spellings) and not kind:
                return None
            empty = pa.array([], pa.timestamp("us") if kind == "date" else pa.float64())
            return known.rows(empty), Format(kind)
        read = self.numbers.read(file_marks, points_may_group) if self.numbers else None
        if not (read := read or read_dates(known)):
            return None
        if known is not self._filled:
            skipped = ~self._filled.among(known.spellings)
            if self._is_target and (none := matches(self._filled.spellings, "(?i)none")).any():
                raise self._may_be_a_category(self._filled, none)
            words = listed(self._filled.spellings.filter(skipped))
            notify(f"Read {words} in column {known.name!r} as a missing cell.")
        if not kind and read[1].type == "number":
            self._check_labels_stay_apart(read[0])
        return known.rows(read[0]), read[1]

    def _words(self) -> Parsed:
        column, texts = self._filled, self._filled.spellings
        if column.type != "text" and len(texts) and all_match(texts, "True|False|TRUE|FALSE"):
            # A spreadsheet exports its Booleans in capitals.
            texts = pc.utf8_capitalize(texts)
            is_full = column.codes.min() >= 0
            return column.rows(pc.equal(texts, "True") if is_full else texts), Format("boolean")
        doubtful = self.whole.among([w for w in _WORDS if w not in self._missing + self._kept])
        if doubtful.any() and not column.trained.type and (self._is_target or not column.type):
            is_code = "NA" in self.whole.spellings.filter(doubtful).to_pylist()
            if self._is_target or (is_code and all_match(texts, "[A-Z]{2,5}")):
                raise self._may_be_a_category(self.whole, doubtful)
            notify(f"{self.whole.first(doubtful)}, read as missing. To keep it: --not-missing.")
        if pc.any(pc.starts_with(texts, "'")).as_py():
            texts = pa.array(map(unguard, texts.to_pylist()))
        return column.rows(texts), Format("text")

    def _may_be_a_category(self, column: TextColumn, chosen: np.ndarray) -> InstilError:
        word = column.spellings[int(chosen.argmax())].as_py()
        return InstilError(
            f"{column.first(chosen)}, which may be a {'class' if self._is_target else 'category'} "
            f"or mark a missing cell. Pass {column.option('not-missing', word)} to keep it, or "
            f"{column.option('missing', word)}."
        )

    def _check_labels_stay_apart(self, values: pa.Array) -> None:
        """Report labels that merge as numbers, such as the versions 1.10 and 1.1."""
        column = self._known
        if len(values) > min(column.counts.sum() / 2, np.inf if self._is_target else _MOST_LABELS):
            return
        if not pa.types.is_floating(values.type) or len(pc.unique(values)) == len(values):
            return
        texts = column.spellings.to_pandas()
        numbers = values.to_pandas().where(~texts.duplicated())
        if (alike := (numbers.duplicated(keep=False) & (numbers % 1 > 0)).to_numpy()).any():
            message = (
                f"Column {column.name!r} holds {listed(texts[alike])}, which merge if read as "
                f"numbers. Pass {column.option('types', 'text')} to keep them apart, or "
                f"{column.option('types', 'number')}."
            )
            if self._is_target:
                raise InstilError(message)
            notify(message)
