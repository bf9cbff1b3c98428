"""A row's cells, and the table's names, in the words of the rule language."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from instil.data.cells import parse_number
from instil.data.clock import clock_text
from instil.data.schema import UNSEEN, Column, Kind, Schema
from instil.data.text_tests import SEARCHES
from instil.data.times import moment_at, zone_named
from instil.language.syntax import Call, Name, Number, Operation, Term, Text

_PLAIN_NAME = re.compile(r"(?!(true|false|and|or|not|not_in|in|is|of|ordered)$)[a-z]\w*")


def cell_text(column: Column, cell: float) -> str:
    if np.isnan(cell):
        return "missing"
    if column.test:
        return "true" if cell else "false"
    if column.kind is Kind.CATEGORY:
        return "a new or rare category" if cell == UNSEEN else column.categories[int(cell)]
    if column.kind is Kind.TIME:
        return clock_text(cell)
    if column.kind is Kind.DATE:
        moment = moment_at(cell)
        if column.zone:
            with suppress(OverflowError):
                moment = moment.astimezone(zone_named(column.zone))
            return str(moment)
        return str(moment.replace(tzinfo=None)).removesuffix(" 00:00:00")
    return str(Number(float(cell)))


def date_term(column: Column, days: float, *, as_moment: bool) -> Text:
    """Write a date. `as_moment` writes out midnight, since a bare date means the whole day."""
    text = cell_text(column, days)
    return Text(f"{text} 00:00:00" if as_moment and " " not in text else text)


def time_term(term: Term) -> Term:
    """A number of minutes as a time of day. Any other term stays as it is."""
    return Text(clock_text(term.value)) if isinstance(term, Number) else term


def name_term(text: str) -> Name:
    """Quoted wherever the bare name could be read as a variable or a keyword."""
    return Name(text, quoted=not _PLAIN_NAME.fullmatch(text))


def column_term(schema: Schema, position: int) -> Term:
    if test := schema.columns[position].test:
        read = [column_term(schema, schema.sources[name][0]) for name in test.columns]
        if test.kind in SEARCHES:
            return Call(Name(test.kind), (*read, Text(test.operand)))
        return Operation("=", tuple(read))
    name = schema.names[position]
    # Bare, `job_miner` would also be the indicator of a category of `job`.
    stems = (name[:cut] for cut, letter in enumerate(name) if letter == "_")
    return Name(name, True) if any(stem in schema.sources for stem in stems) else name_term(name)


def label_term(text: str, labels: Sequence[str]) -> Term:
    number = parse_number(text)
    is_alone = sum(parse_number(label) == number for label in labels) == 1
    if number is not None and is_alone and str(Number(number)) == text:
        return Number(number)
    return Name(text) if _PLAIN_NAME.fullmatch(text) else Text(text)
