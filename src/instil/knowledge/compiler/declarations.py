"""A table's schema, as a theory's directives amend it."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from instil.data.cells import as_text, parse_number, sort_texts
from instil.data.columns import ANSWERS
from instil.data.schema import Column, Kind, Schema
from instil.data.sequences import looks_like_dna, split_letters
from instil.errors import InstilError, listed, suggest
from instil.knowledge.compiler.ignored import Ignored
from instil.knowledge.compiler.names import Names, spelling
from instil.language.source import Mistake, Source
from instil.language.syntax import SIGNS, Declaration, Name, SyntaxTree


def declared_schema(
    program: SyntaxTree,
    source: Source,
    X: pd.DataFrame,
    concepts: Sequence[str],
    is_centred: bool,
    inputs: Sequence[str] = (),
) -> Schema:
    """Infer the schema. With `is_centred`, the one DNA column is a sequence without a directive."""
    with source.reporting():
        ignored = Ignored(program)
        X = ignored.dropped_from(X, [*inputs, *concepts])
        declarations = [each for each in program.declarations if each.kind != "ignore"]
        named = [each.column for each in declarations]
        for name in named + ([program.sequence.column] if program.sequence else []):
            if not Names(list(X.columns)).matches(name) and (misuse := ignored.misuse(name)):
                raise misuse
        if sequence := program.sequence:
            sequences = {X.columns[find_column(sequence.column, X.columns)]: sequence.start}
        else:
            sequences = _centred_sequence(X) if is_centred else {}
        schema = Schema.infer(X, sequences=sequences, concepts=concepts)
        columns = list(schema.columns)
        listings: dict[int, Declaration] = {}
        for each in declarations:
            is_defined = any(clause.head == each.column for clause in program.clauses)
            if is_defined and not Names(schema.names).matches(each.column):
                message = f"A directive must name a column, and {each.column} is defined by a rule."
                raise Mistake(f"{message} Name the columns that it reads.", each.column.span)
            place = find_column(each.column, schema.names)
            if each.kind in SIGNS and (column := columns[place]).is_yes_no:
                ranked = sorted(column.categories, key=lambda word: ANSWERS[word.casefold()])
                columns[place] = replace(column, categories=tuple(ranked))
            if each.kind not in _AMEND:
                continue
            first = listings.setdefault(place, each)
            if first is not each and "levels" in (first.kind, each.kind):
                raise Mistake(
                    f"Line {first.line} already lists the values of {schema.names[place]!r}. Keep "
                    "one directive, with all the levels.",
                    each.span,
                )
            columns[place] = _AMEND[each.kind](columns[place], X, each)
    return replace(schema, columns=tuple(columns))


def find_column(wanted: Name, names: Sequence[str]) -> int:
    if (position := Names(list(names)).find(wanted)) is None:
        raise Mistake(f"Unknown column {wanted.text!r}. {suggest(wanted.text, names)}", wanted.span)
    return position


def _with_categories(column: Column, X: pd.DataFrame, declaration: Declaration) -> Column:
    if column.kind is Kind.DATE or column.sequence or column.is_concept:
        raise Mistake(
            f"Only a column of text or of codes has categories, and {column.name!r} is none.",
            declaration.column.span,
        )
    seen = column.categories or sort_texts(as_text(X[column.name].drop_duplicates()).dropna())
    known, (values,) = Names(seen), declaration.arguments
    named = [
        spelling(term) if (code := known.find(term)) is None else seen[code]
        for term in values.parts
    ]
    return Column(
        column.name,
        Kind.CATEGORY,
        tuple(dict.fromkeys([*seen, *named])),
        has_missing=column.has_missing,
        declared=(*column.declared, *named),
        is_open=column.is_open or not named,
    )


def _with_levels(column: Column, X: pd.DataFrame, declaration: Declaration) -> Column:
    (values,) = declaration.arguments
    levels = _with_categories(replace(column, declared=()), X, declaration).declared
    for place, (level, term) in enumerate(zip(levels, values.parts, strict=True)):
        if level in levels[:place]:
            raise Mistake(f"The level {level!r} is listed twice. Remove one.", term.span)
    numbers = [number for number in map(parse_number, levels) if number is not None]
    if len(numbers) == len(levels) and numbers != sorted(numbers):
        raise Mistake("Numbers compare as numbers, so list them from the least up.", values.span)
    ordered = Column(
        column.name,
        Kind.CATEGORY,
        levels,
        has_missing=column.has_missing,
        declared=levels,
        is_ordered=True,
    )
    seen = as_text(X[column.name].drop_duplicates()).dropna()
    if strays := [t for t in seen if t not in levels and not ordered.code_by_meaning(t) >= 0]:
        raise Mistake(
            f"The column {column.name!r} also holds {listed(sort_texts(set(strays)))}. Give each "
            "value its place among the levels, or correct the cells.",
            values.span,
        )
    return ordered


_AMEND = {"categories": _with_categories, "levels": _with_levels}


def _centred_sequence(X: pd.DataFrame) -> dict[str, int]:
    found = [name for name, cells in X.items() if looks_like_dna(cells)]
    length = split_letters(found[0], X[found[0]]).shape[1] if len(found) == 1 else 1
    if length % 2:
        cause = (
            f"the sequences in {found[0]!r} have {length} letters, and so no middle"
            if len(found) == 1
            else f"the table has {listed(found) or 'none'}"
        )
        raise InstilError(
            f"Towell's notation is centred on the table's one column of DNA, but {cause}. Name "
            "the column and its first position in the rule file: ':- sequence(dna, -50).'"
        )
    return {found[0]: -length // 2}
