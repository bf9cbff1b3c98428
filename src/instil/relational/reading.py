"""Reads a program's text into clauses, and refuses text that would be misread."""

import os
import re
from pathlib import Path

from instil.errors import InstilError
from instil.io.decision_sheet import is_sheet
from instil.io.tables import WORKBOOKS
from instil.io.text import read_text
from instil.language.parser import parse
from instil.language.prolog import PROGRAM
from instil.language.slips import percent_signs, slips
from instil.language.source import Source
from instil.language.syntax import Clause, Operation, SyntaxTree, walk
from instil.relational.annotations import checked
from instil.relational.dependencies import QUERY, defined_by
from instil.relational.ground_terms import constant
from instil.relational.mined_rules import is_mined, read_mined

_END_OF_TRUTH = re.compile(r"\s*::(?!-)")
_ATOM = re.compile(r"\s*(%|/\*|([\w./]+\s*::\s*)?\w+\(.*\)\s*(\.|:-))")


def read_program(path: str | os.PathLike[str]) -> str:
    text = "" if Path(path).suffix.lower() in WORKBOOKS else read_text(path, "program")
    # Miners write their rules as tables too, and clauses may be saved under any name.
    if is_sheet(path) and not is_mined(text) and not _ATOM.match(text):
        raise not_a_program(os.fspath(path))
    return text


def not_a_program(name: str) -> InstilError:
    return InstilError(
        f"{name} is a decision table, which is for rules about a table's rows. A program or a "
        "graph needs clauses in a text file, such as 'ancestor(X, Y) :- parent(X, Y).'"
    )


def read_clauses(source: Source, *, is_saved: bool = False) -> tuple[Source, tuple[Clause, ...]]:
    """Parse a program or a miner's rule file.

    `is_saved` skips the checks for likely typing mistakes, since a saved model must always load.
    """
    try:
        tree = parse(source, PROGRAM)
    except InstilError:
        # This is checked second, since a valid program may quote a miner's rule.
        if not is_mined(source.text):
            raise
        return read_mined(source)
    if not is_saved:
        refuse_misreadings(tree, source)
    with source.reporting():
        return source, tuple(map(checked, tree.clauses))


def refuse_misreadings(tree: SyntaxTree, source: Source) -> None:
    if source.cells:
        raise not_a_program(source.name)
    if tree.directives:
        raise InstilError(
            f"{source.name}: '{tree.directives[0]}' is for rules about a table. A program or a "
            "graph has no columns, and its rules have no order. Delete this directive."
        )
    with source.reporting():
        for term in walk(*(part for each in tree.clauses for part in (each.head, each.body))):
            constant(term)  # It refuses a number that is too large to be exact.
    # A date that is a head's argument compares nothing, and the grounding asks for its quotes.
    heads = (each.head for each in tree.clauses if each.head)
    dates = {part.span for head in heads for part in head.parts if isinstance(part, Operation)}
    # A file with queries was written for ProbLog, whose users do mean 1,500 as two numbers.
    has_queries = "query" in source.text and QUERY in defined_by(*tree.clauses)
    suspects = percent_signs(source.text) if has_queries else slips(source.text, tree.clauses)
    found = (each for each in suspects if each.span not in dates)
    # A truth of 1.000 cannot be a thousand.
    if mistakes := [each for each in found if not _END_OF_TRUTH.match(source.text, each.span.end)]:
        raise source.error(mistakes)
