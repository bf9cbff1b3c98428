"""Keeps dates and times of day apart from numbers, and a day apart from a moment.

Dates are days since 1970, and times of day are minutes since midnight.
"""

import math
import re
import shlex
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from instil.data.clock import minutes_of
from instil.data.schema import Kind, Schema
from instil.data.times import DAY, EPOCH, SEVERAL_ZONES, zone_named
from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.graph import Op, negate
from instil.knowledge.compiler.sums import Sums
from instil.language.source import Mistake
from instil.language.syntax import Name, Term, Text

_LITERAL = re.compile(r"(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))(?:[ T](\d.*))?")
_KEEP_WHOLE = (Op.SUM, Op.NEGATE, Op.MULTIPLY, Op.MIN, Op.MAX, Op.ABS, Op.SELECT, Op.INDICATOR)


class Dating(NamedTuple):
    dates: float = 0
    """How many dates a number adds, minus how many it subtracts. NaN if it is not such a sum."""
    is_day: bool = False
    """Whether it stands for all of a day, and not for a moment."""
    zone: str | None = None
    is_clock: bool = False
    """Whether these are times of day, with no date."""


_CLOCK = Dating(1, is_clock=True)


class Dated(int):
    """A number node that holds dates. The mark is not on the node, which equal numbers share."""

    dating: Dating


def dating_of(number: int) -> Dating:
    return number.dating if isinstance(number, Dated) else Dating()


def _marked(number: int, dating: Dating) -> int:
    if not dating.dates:
        return int(number)
    marked = Dated(number)
    marked.dating = dating
    return marked


def _check_one_sort(numbers: Sequence[int], at: Term) -> None:
    if len({each.dating.is_clock for each in numbers if isinstance(each, Dated)}) > 1:
        raise Mistake(
            'This mixes a date with a time of day. Give both a day, as in "2024-01-31 09:30", or '
            "put the time of day in a column of its own.",
            at.span,
        )


def are_alike(numbers: Sequence[int]) -> bool:
    """Whether all are dates of one sort, or none is a date."""
    return len(set(map(dating_of, numbers))) == 1


def selected(builder: Builder, options: Sequence[tuple[int, int]]) -> int:
    """`Builder.select`, for numbers that are alike."""
    plain = [(guard, int(number)) for guard, number in options]
    return _marked(builder.select(plain), dating_of(options[0][1]))


class Dates:
    def __init__(self, builder: Builder, schema: Schema) -> None:
        self._builder = builder
        self._schema = schema
        self.sums = Sums(builder, schema)

    def column(self, position: int) -> int:
        column = self._schema.columns[position]
        dating = Dating(column.kind is Kind.DATE, not column.has_times, column.zone)
        return _marked(
            self._builder.column(position), _CLOCK if column.kind is Kind.TIME else dating
        )

    def time_of_day(self, term: Name | Text) -> int:
        if (minutes := minutes_of(term.text)) is None:
            raise Mistake(f'{term} is not a time of day like "09:30" or "21:30:15".', term.span)
        return _marked(self._builder.constant(minutes), _CLOCK)

    def constant(self, term: Name | Text) -> int:
        found = _LITERAL.fullmatch(term.text.strip())
        *numbers, time = found.groups() if found else (None,)
        day = "-".join(each.zfill(2) for each in numbers if each)
        try:
            moment = datetime.fromisoformat(f"{day}T{time}" if time else day)
        except ValueError:
            raise Mistake(
                f'{term} is not a date like "2024-01-31", "2024-01-31 09:30" or '
                '"2024-01-31 09:30+01:00". For a year or a month, name its first and last day.',
                term.span,
            ) from None
        days = (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) / DAY
        dating = Dating(1, not time, "UTC" if moment.tzinfo else None)
        return _marked(self._builder.constant(days), dating)

    def arithmetic(self, op: Op, operands: Sequence[int], at: Term) -> int:
        if not any(isinstance(each, Dated) for each in operands):
            return self._builder.arithmetic(op, operands)
        _check_one_sort(operands, at)
        operands = self._in_one_zone(operands, at)
        datings = [each.dating for each in operands if isinstance(each, Dated)]
        is_day = op in _KEEP_WHOLE and all(map(self._is_whole, operands))
        dating = Dating(self._dates_in(op, operands), is_day, datings[0].zone, datings[0].is_clock)
        return _marked(self._builder.arithmetic(op, list(map(int, operands))), dating)

    def _dates_in(self, op: Op, operands: Sequence[int]) -> float:
        counts = [dating_of(each).dates for each in operands]
        first, last = (self._builder.value_of(operands[end]) for end in (0, -1))
        match op:
            case Op.SUM:
                return sum(counts)
            case Op.NEGATE:
                return -counts[0]
            case Op.MIN | Op.MAX if len(set(counts)) == 1:
                return counts[0]
            case Op.MULTIPLY if first is not None and not counts[0]:
                return first * counts[1]
            case Op.MULTIPLY | Op.DIVIDE if last and not counts[1]:
                return counts[0] * last if op is Op.MULTIPLY else counts[0] / last
        return math.nan

    def _is_whole(self, number: int) -> bool:
        """Whether it is a day, or a whole number of days."""
        if isinstance(number, Dated):
            return number.dating.is_day
        seen, pending = {number}, [number]
        while pending:
            node = self._builder.nodes[pending.pop()]
            if node.op is Op.COLUMN:
                column = self._schema.columns[int(node.constants[0])]
                is_whole = column.integer or (column.kind is Kind.DATE and not column.has_times)
            elif node.op is Op.CONSTANT:
                is_whole = float(node.constants[0]).is_integer()
            else:
                is_whole = node.op in _KEEP_WHOLE
            if not is_whole:
                return False
            pending += set(node.numbers) - seen
            seen.update(node.numbers)
        return True

    def compare(self, operator: str, left: int, right: int, at: Term, trainable: bool) -> int:
        """As `Builder.compare`, but a day equals every moment on it."""
        one, other = dating_of(left), dating_of(right)
        _check_one_sort([left, right], at)
        if not math.isclose(one.dates, other.dates):
            raise self._against_number(left, right, at)
        if not one.dates:
            return self.sums.compare(operator, left, right, trainable)

        def holds(operator: str, left: int, right: int) -> int:
            left, right = map(int, self._in_one_zone([left, right], at))
            return self._builder.compare(operator, left, right, trainable)

        if self._spans(left, right):
            mirrored = {"<": ">", ">": "<", "=<": ">=", ">=": "=<"}
            operator, left, right = mirrored.get(operator, operator), right, left
        elif not self._spans(right, left):
            if operator in ("=", "\\="):
                self._check_can_be_equal(left, right, at)
                self._check_can_be_equal(right, left, at)
            return holds(operator, left, right)
        if operator in ("<", ">="):
            return holds(operator, left, right)
        before_next = holds("<", left, self._next_day(right, at))
        if operator in ("=<", ">"):
            return before_next if operator == "=<" else negate(before_next)
        on_it = self._builder.all_of([holds(">=", left, right), before_next])
        return on_it if operator == "=" else negate(on_it)

    def _next_day(self, day: int, at: Term) -> int:
        return self.arithmetic(Op.SUM, [day, self._builder.constant(1.0)], at)

    def _is_constant(self, number: int) -> bool:
        return self._builder.value_of(number) is not None

    def _spans(self, day: int, other: int) -> bool:
        """Whether `day` is a whole day, and `other` may be a moment on it."""
        if not dating_of(day).is_day or dating_of(day).dates != 1:
            return False
        if self._is_constant(day) != self._is_constant(other):
            # Later rows may have times, even if the training rows have none.
            return self._is_constant(day)
        return not dating_of(other).is_day

    def _check_can_be_equal(self, day: int, other: int, at: Term) -> None:
        dating, value = dating_of(day), self._builder.value_of(other)
        if dating.is_day and not dating.zone and value is not None and value % 1:
            raise Mistake(
                "These dates have no time of day, so none equals this moment. Write the day "
                'alone: "2024-01-31".',
                at.span,
            )

    def _in_one_zone(self, operands: Sequence[int], at: Term) -> Sequence[int]:
        """Give each date constant that has no zone the zone of the cells that it is used with."""
        dated = [each for each in operands if isinstance(each, Dated)]
        zoned = [each for each in dated if each.dating.zone]
        if len(zoned) in (0, len(dated)):
            return operands
        zones = {each.dating.zone or "" for each in zoned if not self._is_constant(each)}
        cells_lack_zone = any(not (each.dating.zone or self._is_constant(each)) for each in dated)
        if not zones:
            raise Mistake(
                "This time has a zone, and the dates beside it have none. Leave the zone "
                "out, and write the time on the same clock as theirs.",
                at.span,
            )
        if cells_lack_zone and zones != {"UTC"}:
            raise Mistake(
                "Only some of these dates have a time zone. Give all the columns one, or none, "
                "as with pandas' tz_localize. For a file, pass --zone, as in --zone Europe/Rome.",
                at.span,
            )
        if len(zones) > 1 or SEVERAL_ZONES in zones:
            raise Mistake(
                "These cells are in several time zones, so it is unclear when a day starts. "
                'Write a time with its zone: "2024-01-31 00:00+01:00". Or put the cells in one, '
                "as --zone Europe/Rome does for a file.",
                at.span,
            )
        zone = zones.pop()
        return [self._placed(each, zone) for each in operands]

    def _placed(self, number: int, zone: str) -> int:
        dating, days = dating_of(number), self._builder.value_of(number)
        if dating.zone or not dating.dates:
            return number
        if days is not None:
            # Python's calendar ends with 9999, and the day after it is asked for too.
            near = EPOCH + timedelta(days=min(max(days * dating.dates, -700_000), 2_900_000))
            offset = zone_named(zone).utcoffset(near.replace(tzinfo=None)) or timedelta()
            seconds = round(days * DAY.total_seconds() - dating.dates * offset.total_seconds(), 6)
            number = self._builder.constant(seconds / DAY.total_seconds())
        return _marked(number, dating._replace(zone=zone))

    def _against_number(self, left: int, right: int, at: Term) -> Mistake:
        if dating_of(left).is_clock or dating_of(right).is_clock:
            return Mistake(
                'This compares a time of day with a number. Write a time in quotes: "09:30". The '
                "difference of two times is in minutes.",
                at.span,
            )
        mend = 'Write a date in quotes: "2024-01-31". The difference of two dates is in days.'
        for number, date in ((left, right), (right, left)):
            node = self._builder.nodes[number]
            if node.op is Op.COLUMN and not isinstance(number, Dated) and self._is_constant(date):
                name = self._schema.names[int(node.constants[0])]
                mend = (
                    f"The column {name!r} holds numbers. Write the date as its cells do, with no "
                    "quotes, as in 20240131 or 2024. If a file's cells are whole dates, pass "
                    f"--types {shlex.quote(f'{name}=date')}."
                )
        return Mistake(f"This compares a date with a number. {mend}", at.span)
