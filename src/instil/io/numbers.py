"""A column of text as numbers: its decimal mark, its currency and its percentages."""

from decimal import Decimal
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from instil.errors import InstilError, listed, notify
from instil.io.column import TextColumn, all_match, matches
from instil.io.options import Format

PLAIN = r"-?\d+(\.\d+)?(e[-+]?\d+)?"
_CODE = r"0\d+|\d{19,}"
_CURRENCIES = "$€£¥₹"
_UNIT = rf"[\s\pZ]*[{_CURRENCIES}%][\s\pZ]*"
_ACCOUNTING_ZERO = rf"[{_CURRENCIES}][\s\pZ]*[-–—]|[-–—][\s\pZ]*[{_CURRENCIES}]"
_SPACERS = " '’\u00a0\u202f"
_GROUPING = {".": ",", ",": "."}


class Numbers:
    def __init__(self, column: TextColumn, is_plain: bool, stored: np.ndarray) -> None:
        """Prepare to read a column as numbers.

        `is_plain` means that all cells are in a program's format, so no other spelling is tried.
        `stored` marks the cells that the file stored as numbers, whose decimal mark is a point.
        """
        self._column, self._is_plain, self._stored = column, is_plain, stored

    @cached_property
    def _fits(self) -> dict[str, np.ndarray]:
        texts = self._column.spellings
        marks = self._column.given.decimal or ".,"
        if self._is_plain and "." in marks:
            both = "," in marks and all_match(texts.filter(~self._stored), _pattern(","))
            return dict.fromkeys(".," if both else ".", np.ones(len(texts), bool))
        fits = {mark: matches(texts, _pattern(mark)) | self._stored for mark in marks}
        counts = {mark: self._column.counts[each].sum() for mark, each in fits.items()}
        return {mark: fits[mark] for mark in marks if counts[mark] == max(counts.values())}

    @property
    def shown_mark(self) -> str | None:
        """The decimal mark, if the cells read in one way only and training has not said so."""
        (mark, fits), *others = self._fits.items()
        column = self._column
        is_news = mark != column.trained.decimal and not column.given.decimal
        return mark if is_news and not others and fits.all() else None

    def read(self, file_marks: set[str], points_may_group: bool) -> tuple[pa.Array, Format] | None:
        """Return the numbers and their format, or None.

        `points_may_group` means that 1.234 may be over a thousand.
        """
        column = self._column
        if not column.holds(next(iter(self._fits.values())), "number"):
            return None
        if not column.type and matches(column.spellings, _CODE).any():
            return None
        mark = self._decimal_mark(file_marks, points_may_group)
        digits, units = column.spellings, []
        if not (self._is_plain and mark != ","):
            signs = pc.replace_substring_regex(digits, f"[^{_CURRENCIES}%]", "")
            units = [unit for unit in pc.unique(signs).to_pylist() if unit]
            if mark == ",":
                digits = pc.if_else(self._stored, pc.replace_substring(digits, ".", ","), digits)
            noise = rf"^\+|{_UNIT}|[){_GROUPING[mark or '.']}{_SPACERS}]"
            digits = pc.replace_substring_regex(digits, noise, "")
            digits = pc.replace_substring_regex(pc.replace_substring(digits, ",", "."), "[−(]", "-")
            digits = pc.replace_substring_regex(digits, "^[-–—]$", "0")
        currency = self._currency(units)
        digits, percent = self._percentages(digits, "%" in units)
        if units and not column.type and not column.given.percent:
            notify(f"Read column {column.name!r} as numbers, leaving out the sign {units[0]!r}.")
        values = digits.cast(pa.int64() if all_match(digits, r"-?\d{1,18}") else pa.float64())
        return values, Format("number", decimal=mark, percent=percent, currency=currency)

    def _decimal_mark(self, file_marks: set[str], points_may_group: bool) -> str | None:
        column, trained = self._column, self._column.trained.decimal
        if len(self._fits) == 1:
            return next(iter(self._fits))
        if len(shown := file_marks | ({trained} if trained else set())) == 1:
            return shown.pop()
        marked = matches(column.spellings, ".*[.,].*") & ~self._stored
        # Dollars and pounds are not written with a decimal comma; euros are written both ways.
        english = r"[-−(]?[$£¥₹].*,.*" + ("" if points_may_group or trained else "|[^,€]*")
        if (unsure := marked & ~matches(column.spellings, english)).any():
            raise InstilError(
                f"{column.first(unsure)}, where the mark may be for decimals or thousands. Name "
                "the decimal mark: --decimal . or --decimal ,"
            )
        return "." if marked.any() else None

    def _currency(self, units: list[str]) -> str | None:
        column, trained = self._column, self._column.trained.currency
        if column.given.type != "number" and len(signs := {*units, trained} - {None}) > 1:
            raise InstilError(
                f"Column {column.name!r} mixes the units {listed(sorted(map(str, signs)))}"
                f"{', counting that of training' * bool(trained)}. Convert it to one, or pass "
                f"{column.option('types', 'number')} to take the numbers as they stand."
            )
        return units[0] if len(units) == 1 and units != ["%"] else None

    def _percentages(self, digits: pa.Array, has_sign: bool) -> tuple[pa.Array, str | None]:
        column, trained = self._column, self._column.trained
        reading = column.given.percent or trained.percent
        if not (has_sign or reading):
            return digits, None
        signed = matches(column.spellings, ".*%.*")
        if not reading and trained.type:
            raise InstilError(
                f"{column.first(signed)}, but training had no percent signs there. Pass "
                f"{column.option('percent', 'points')} if 55% was written 55, or "
                f"{column.option('percent', 'fraction')} if it was written 0.55."
            )
        reading = reading or "points"
        if reading == "points":
            sizes = np.abs(digits.cast(pa.float64()).to_numpy()) * ~signed
            if not column.given.percent and 0 < sizes.max() <= 1:
                raise InstilError(
                    f"{column.first(sizes > 0)}, with no percent sign, in a column of percentages. "
                    f"Pass {column.option('percent', 'times-100')} if 0.55 means 55%, or "
                    f"{column.option('percent', 'points')} if it means 0.55%."
                )
            return digits, reading
        # Moving the point in the text is exact, where 0.55 * 100 is not 55.
        shifts = (np.where(signed, -2, 0) + 2 * (reading == "times-100")).tolist()
        moved = map(Decimal.scaleb, map(Decimal, digits.to_pylist()), shifts, strict=False)
        return pa.array(map(str, moved), pa.string()), reading


def _pattern(mark: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}([{_GROUPING[mark]}{_SPACERS}]\d{{3}})+"
    size = rf"(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"
    amount = rf"(({_UNIT})?{size}|{size}{_UNIT})"
    return rf"[-+−]?({amount}|inf)|\({amount}\)|{_UNIT}([-−]{size}|\({size}\))|{_ACCOUNTING_ZERO}"
