"""A decision table as ordered rule text, in which each rule stands on the line of its row."""

import warnings
from collections import defaultdict
from dataclasses import replace
from typing import Any

import pandas as pd

from instil.data.schema import Column, Kind, Schema
from instil.data.target import Target, as_series
from instil.errors import InstilError, InstilNotice
from instil.io.decision_sheet import Sheet, address
from instil.knowledge.decisions.constants import Constants, Habits, Unclear, column_name
from instil.knowledge.decisions.headings import Headings
from instil.knowledge.decisions.unary_tests import ANYTHING, UnaryTests
from instil.language.source import Cell, Source, cell_error
from instil.language.syntax import Call, Name, Term, is_operation


def translate(sheet: Sheet, X: pd.DataFrame | None = None, y: Any = None) -> Source:
    """Translate a sheet to rule text. The data, if given, settles the target and the types."""
    target, labels = _target(y)
    columns = [] if X is None else [*X.columns]
    headings = Headings.of(sheet, None if X is None else columns, target)
    found = _columns(X, headings)
    numeric = [p for p in headings.tests if p not in found or found[p].kind is not Kind.CATEGORY]
    places = [*numeric, headings.outcome]
    habits = Habits.of(sheet, (cells[p] for _, cells in headings.rules for p in places))
    tests = {}
    for place, name in headings.tests.items():
        constants = Constants(habits)
        if X is not None:
            percent = X.attrs.get("formats", {}).get(name, {}).get("percent")
            constants = Constants(habits, found[place], X[name], percent, columns)
        tests[place] = UnaryTests(column_name(name, columns), constants)
    outcomes = Constants(habits, *labels)
    head = column_name(target or (headings.outcome_name if y is None else "") or "y", ())

    lines: dict[int, list[tuple[str, Cell]]] = defaultdict(list)
    lines[headings.row].append((":- ordered.", Cell(address(headings.row, headings.outcome), "")))
    faults = []
    for row, cells in headings.rules:
        pieces = []
        for place in (headings.outcome, *tests):
            cell = Cell(address(row, place), cells[place])
            try:
                if place == headings.outcome:
                    pieces.append((str(_outcome(head, cell.text, outcomes)), cell))
                elif goal := tests[place].goal(cell.text):
                    joint = ", " if len(pieces) > 1 else " :- "
                    text = f"({goal})" if is_operation(goal, "or") else str(goal)
                    pieces.append((joint + text, cell))
            except Unclear as error:
                faults.append((cell, str(error)))
        lines[row] += [*pieces, (".", pieces[-1][1])] if pieces else []
    if faults:
        raise cell_error(sheet.name, faults)
    if not headings.rules:
        raise InstilError(f"{sheet.name} holds no rules. Add a row for each below the header.")
    for row, place, text in sheet.directives:
        lines[row].append((" ".join(text.splitlines()), Cell(address(row, place), text)))
    return _source(sheet.name, lines)


def _outcome(head: Name, text: str, outcomes: Constants) -> Term:
    # Until the sheet meets a table, this column is only guessed to hold the outcomes.
    if outcomes.column and ANYTHING.fullmatch(text) and not outcomes.category(text):
        raise Unclear("This row has no outcome. Give it one, or start a row of notes with '# '.")
    return Call(head, (outcomes.read(text),))


def _target(y: Any) -> tuple[str | None, tuple[Any, ...]]:
    """Return the target's name, and the column and cells by which outcomes are parsed."""
    if y is None:
        return None, ()
    if isinstance(y, Target):
        kind = Kind.NUMBER if y.is_numeric else Kind.CATEGORY
        return y.name, (Column(y.name or "y", kind, tuple(y.names)),)
    cells = as_series(y)
    name = None if cells.name in (None, "") else str(cells.name)
    if cells.dtype.kind in "iuf":
        is_binary = bool(cells.dropna().isin([0, 1]).all())
        return name, (Column(name or "y", Kind.NUMBER, binary=is_binary), cells)
    labels = tuple(str(label).strip() for label in cells.dropna().unique())
    return name, (Column(name or "y", Kind.CATEGORY, labels),)


def _columns(X: pd.DataFrame | None, headings: Headings) -> dict[int, Column]:
    if X is None or not headings.tests:
        return {}
    # Binding gives the same notices.
    with warnings.catch_warnings(action="ignore", category=InstilNotice):
        schema = Schema.infer(X[[*dict.fromkeys(headings.tests.values())]])
    return {p: schema.columns[schema.names.index(name)] for p, name in headings.tests.items()}


def _source(name: str, lines: dict[int, list[tuple[str, Cell]]]) -> Source:
    texts, cells, start, line = [], [], 0, 1
    for row in sorted(lines):
        texts.append("\n" * (row - line))
        start, line = start + row - line, row
        for text, cell in lines[row]:
            texts.append(text)
            cells.append(replace(cell, start=start))
            start += len(text)
    return Source("".join(texts) + "\n", name, tuple(cells))
