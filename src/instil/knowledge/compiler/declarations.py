"""A table's schema, as a theory's directives amend it."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from instil.data.cells import as_text, sort_texts
from instil.data.schema import Column, Kind, Schema
from instil.data.sequences import looks_like_dna, split_letters
from instil.errors import InstilError, listed, suggest
from instil.knowledge.compiler.names import Names, spelling
from instil.language.source import Mistake, Source
from instil.language.syntax import Declaration, Name, SyntaxTree


def declared_schema(
    program: SyntaxTree, source: Source, X: pd.DataFrame, concepts: Sequence[str], is_centred: bool
) -> Schema:
    """With `is_centred`, the table's one column of DNA is a sequence even with no directive."""
    with source.reporting():
        if sequence := program.sequence:
            sequences = {X.columns[find_column(sequence.column, X.columns)]: sequence.start}
        else:
            sequences = _centred_sequence(X) if is_centred else {}
        schema = Schema.infer(X, sequences=sequences, concepts=concepts)
        columns = list(schema.columns)
        for each in program.declarations:
            place = find_column(each.column, schema.names)
            if each.kind == "categories":
                columns[place] = _with_categories(columns[place], X, each)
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
