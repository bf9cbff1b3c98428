"""Columns of text as the numbers, dates or words that they spell."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from instil.errors import InstilError, listed, notify
from instil.io.grid import Grid
from instil.io.spelling import MISSING, unguard

_PLACEHOLDER = r"(?i)none|na|n\.a\.|nan|null|missing|[-–—.]|--"
"""Missing among numbers or dates, but an ordinary category among words."""

_PLAIN = r"-?\d+(\.\d+)?(e[-+]?\d+)?"
_CODE = r"0\d+|\d{19,}"
_UNIT = r"\s*[$€£¥%]\s*"
_SPACERS = " '’\u00a0\u202f"
_GROUPING = {".": ",", ",": "."}
_MONTH = r"[A-Za-z]{3,9}"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_DATE = (
    rf"({_YEAR_FIRST}|\d\d?[-/]\d\d?[-/]\d\d(\d\d)?|\d\d?\.\d\d?\.\d{{4}}|\d\d\.\d\d\.\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ]\d\d(\d\d)?|{_MONTH} \d\d?,? \d{{4}})([T ]\d\d?:.*)?"
)
_DAY_FORMATS = [
    f"{day} {year}"
    for day in ("%d %m", "%m %d", "%d %b", "%d %B", "%b %d", "%B %d")
    for year in ("%Y", "%y")
]
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def parse_columns(
    grid: Grid, text_columns: Collection[str], *, points_may_group: bool = False
) -> pd.DataFrame:
    """`points_may_group` says that the file comes from where 1.234 may be over a thousand."""
    columns = [_Column.of(name, cells, grid.lines) for name, cells in grid.columns.items()]
    # A column that reads in one way only shows the file's decimal mark to those that read in two.
    marks = {c.marks[0] for c in columns if c.name not in text_columns and len(c.marks) == 1}
    return pd.DataFrame(
        {
            column.name: column.text()
            if column.name in text_columns
            else column.parse(marks, points_may_group)
            for column in columns
        }
    )


def parse_text(cells: pa.Array) -> pd.Series:
    return _Column.of("", cells, np.arange(len(cells))).text()


@dataclass(frozen=True, eq=False)
class _Column:
    """Work is done once for each spelling, however many rows share it."""

    name: str
    spellings: pa.Array
    """In order of first appearance, without those of missing cells."""
    codes: np.ndarray
    """Each row's position in `spellings`, or -1."""
    lines: np.ndarray

    @classmethod
    def of(cls, name: str, cells: pa.Array, lines: np.ndarray) -> "_Column":
        encoded = cells.fill_null("").dictionary_encode()
        spellings = pc.utf8_trim_whitespace(encoded.dictionary)
        column = cls(name, spellings, encoded.indices.to_numpy(), lines)
        return column._without(np.asarray(pc.is_in(spellings, pa.array(MISSING))))

    def parse(self, file_marks: set[str], points_may_group: bool) -> pd.Series:
        if not len(self.spellings):
            return pd.Series(np.nan, index=range(len(self.codes)))
        if self.codes.min() >= 0 and _all_match(self.spellings, "True|False"):
            return self._rows(pc.equal(self.spellings, "True"))
        known = self._known
        if self._is_plain or (
            self.marks and known._holds(known._numeric[self.marks[0]], "a number")
        ):
            if _matches(known.spellings, _CODE).any():
                return self.text()
            values = known._numbers(known._decimal_mark(file_marks, points_may_group))
        elif (dates := known._dates()) is not None:
            values = dates
        else:
            return self.text()
        if known is not self:
            words = listed(self.spellings.filter(_matches(self.spellings, _PLACEHOLDER)))
            notify(f"Read {words} in column {self.name!r} as a missing cell.")
        return known._rows(values)

    def text(self) -> pd.Series:
        if not pc.any(pc.starts_with(self.spellings, "'")).as_py():
            return self._rows(self.spellings)
        return self._rows(pa.array(map(unguard, self.spellings.to_pylist())))

    @cached_property
    def marks(self) -> list[str]:
        """The decimal marks under which most cells are numbers. None, for a column of words."""
        if self._is_plain:
            return [".", ","] if _all_match(self.spellings, _number_pattern(",")) else ["."]
        known = self._known
        counts = {mark: known._counts[fits].sum() for mark, fits in known._numeric.items()}
        most = max(counts.values())
        return [mark for mark, n in counts.items() if n == most > known._counts.sum() / 2]

    @cached_property
    def _known(self) -> "_Column":
        return self if self._is_plain else self._without(_matches(self.spellings, _PLACEHOLDER))

    @cached_property
    def _is_plain(self) -> bool:
        """Numbers as a program writes them, which spares the search for other spellings."""
        return len(self.spellings) > 0 and _all_match(self.spellings, _PLAIN)

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.spellings))

    @cached_property
    def _numeric(self) -> dict[str, np.ndarray]:
        return {mark: _matches(self.spellings, _number_pattern(mark)) for mark in _GROUPING}

    def _without(self, dropped: np.ndarray) -> "_Column":
        if not dropped.any():
            return self
        codes = np.append(np.where(dropped, -1, np.cumsum(~dropped) - 1), -1)[self.codes]
        return _Column(self.name, self.spellings.filter(~dropped), codes, self.lines)

    def _rows(self, values: pa.Array) -> pd.Series:
        return values.take(pa.array(self.codes, mask=self.codes < 0)).to_pandas()

    def _first(self, chosen: np.ndarray) -> str:
        code = int(chosen.argmax())
        line = self.lines[(self.codes == code).argmax()]
        return f"Column {self.name!r} holds {self.spellings[code].as_py()!r} on line {line}"

    def _holds(self, fits: np.ndarray, wanted: str) -> bool:
        """Whether every cell fits. A few misfits are typos; many are categories, as in 1, 2, 3+."""
        misfits, cells = self._counts[~fits].sum(), self._counts.sum()
        if not misfits or misfits >= cells / 2:
            return not misfits
        problem = f"{self._first(~fits)}, which is not {wanted} like most of its cells"
        if misfits <= max(1, cells * (0.1 if fits.sum() > 10 else 0.01)):
            raise InstilError(
                f"{problem}. Correct the cell, empty it to mark it as missing, or delete the line "
                "if it is a total or a heading."
            )
        notify(f"{problem}, so the whole column is read as text.")
        return False

    def _decimal_mark(self, file_marks: set[str], points_may_group: bool) -> str:
        marks = set(self.marks) & file_marks or set(self.marks)
        if len(marks) == 1:
            return marks.pop()
        ambiguous = _matches(self.spellings, ".*[.,].*" if points_may_group else ".*,.*")
        if ambiguous.any():
            raise InstilError(
                f"{self._first(ambiguous)}, where the mark may set off decimals or thousands. Save "
                "the numbers without thousands separators, or with other than three decimals."
            )
        return "."

    def _numbers(self, mark: str) -> pa.Array:
        digits = self.spellings
        if not (self._is_plain if mark == "." else _all_match(digits, r"-?\d+")):
            units = pc.unique(pc.replace_substring_regex(digits, "[^$€£¥%]", "")).to_pylist()
            if len(units := [unit for unit in units if unit]) > 1:
                raise InstilError(
                    f"Column {self.name!r} mixes the units {listed(units)}. Convert it to one."
                )
            if units:
                notify(f"Read column {self.name!r} as numbers, leaving out the sign {units[0]!r}.")
            noise = rf"^\+|{_UNIT}|[){_GROUPING[mark]}{_SPACERS}]"
            digits = pc.replace_substring_regex(digits, noise, "")
            digits = pc.replace_substring_regex(pc.replace_substring(digits, ",", "."), "[−(]", "-")
        return digits.cast(pa.int64() if _all_match(digits, r"-?\d{1,18}") else pa.float64())

    def _dates(self) -> pa.Array | None:
        shaped = _matches(self.spellings, _DATE)
        if self._counts[shaped].sum() <= self._counts.sum() / 2:
            return None
        readings = _date_readings(self.spellings.to_pandas().where(shaped))
        best, *others = sorted(readings, key=lambda dates: -self._counts[dates.notna()].sum())
        if not self._holds(best.notna().to_numpy(), "a date"):
            return None
        for other in others:
            if other.notna().all() and (differs := (other != best).to_numpy()).any():
                raise InstilError(
                    f"{self._first(differs)}, where the day or the month may come first. Write "
                    "the dates year first, like 2024-01-31."
                )
        return pa.array(best)


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(texts, f"^(?:{pattern})$"), dtype=bool)


def _all_match(texts: pa.Array, pattern: str) -> bool:
    # The first few usually say no, which spares a pass over a million.
    return all(_matches(part, pattern).all() for part in (texts[:100], texts))


def _number_pattern(mark: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}([{_GROUPING[mark]}{_SPACERS}]\d{{3}})+"
    size = rf"(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"
    amount = rf"(({_UNIT})?{size}|{size}{_UNIT})"
    return rf"[-+−]?({amount}|inf)|\({amount}\)|{_UNIT}[-−]{size}"


def _date_readings(texts: pd.Series) -> list[pd.Series]:
    """The column under each order of day and month that suits its first date. Zones become UTC."""

    def read(cells: pd.Series, form: str) -> pd.Series:
        return pd.to_datetime(cells, format=form, errors="coerce", utc=True).dt.tz_localize(None)

    if texts.dropna().head(1).str.match(_YEAR_FIRST).all():
        return [read(texts, "ISO8601")]
    spaced = texts.str.replace(r"[-/., ]+", " ", regex=True)
    first = spaced.dropna().head(20)
    forms = [day + time for day in _DAY_FORMATS for time in _TIME_FORMATS]
    suited = [form for form in forms if read(first, form).notna().any()]
    return [read(spaced, form) for form in suited or forms[:1]]
