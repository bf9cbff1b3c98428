"""Refuses, before any clause is compiled, a theory that would not mean what was typed."""

from collections.abc import Iterator

from instil.data.schema import Schema
from instil.data.target import Target
from instil.knowledge.compiler.built_ins import USAGE
from instil.knowledge.compiler.names import Names
from instil.knowledge.compiler.predicates import signature
from instil.language.directives import DIRECTIVES
from instil.language.size import check_repeats
from instil.language.slips import slips
from instil.language.source import MAX_EXPANSION, MAX_NAME, Mistake, Source
from instil.language.syntax import Call, Name, SyntaxTree, Term, Text, is_operation, walk


def refuse_misreadings(program: SyntaxTree, source: Source, schema: Schema, target: Target) -> None:
    with source.reporting():
        parts = [part for clause in program.clauses for part in (clause.head, clause.body)]
        check_repeats(parts, MAX_EXPANSION // 10)
        terms = list(walk(*parts))
        _check_lengths(terms)
        _check_not_fold(program, terms, schema)
    if mistakes := [
        *slips(source.text, program.clauses),
        *_split_names(terms, source, schema),
        *_stray_goals(program, schema, target),
        *_directives_as_facts(program),
    ]:
        raise source.error(mistakes)


def _check_lengths(terms: list[Term]) -> None:
    for term in terms:
        name = term.name if isinstance(term, Call) else term
        if isinstance(name, Name | Text) and len(name.text) > MAX_NAME:
            raise Mistake(f"This is over {MAX_NAME:,} characters long. Shorten it.", name.span)


def _check_not_fold(program: SyntaxTree, terms: list[Term], schema: Schema) -> None:
    defined = {signature(clause.head) for clause in program.clauses}
    columns = Names(schema.names)
    for term in terms:
        match term:
            case Call(name, (Name(is_variable=True), value)) if (
                signature(term) not in defined and name.text not in USAGE and columns.matches(name)
            ):
                is_variable = isinstance(value, Name) and value.is_variable
                test = f"{name} > 70" if is_variable else f"{name} = {value}"
                raise Mistake(
                    "These rules read a cell as column(X, Value), the form of FOLD-RM. "
                    f"Here a column's name stands for its cell, as in '{test}'. Drop the row's "
                    "variable from each head and goal too: 'class(a) :- age > 70, not ab1.' For "
                    "FOLD's order of rules, add ':- ordered.'",
                    term.span,
                )


def _directives_as_facts(program: SyntaxTree) -> Iterator[Mistake]:
    bodies = (c.body for c in program.clauses if c.head or not isinstance(c.body, Call))
    used = {signature(term) for term in walk(*bodies) if isinstance(term, Name | Call)}
    for clause in (clause for clause in program.clauses if clause.body is None):
        if (head := signature(clause.head)).name in DIRECTIVES and head.arity and head not in used:
            yield Mistake(f"A directive starts with ':-'. Write ':- {clause}'", clause.span)


def _stray_goals(program: SyntaxTree, schema: Schema, target: Target) -> Iterator[Mistake]:
    """Find rules cut short by a full stop in place of a comma, which makes a goal a fact."""
    certain = (clause for clause in program.clauses if clause.confidence == 1)
    facts = [c.head for c in certain if c.body is None and isinstance(c.head, Name)]
    if not facts:
        return
    concluded = {clause.head for clause in program.clauses if clause.body}
    columns, labels = Names(schema.names), Names(target.names)
    for fact in facts:
        if (fact in concluded or columns.matches(fact)) and not labels.matches(fact):
            yield Mistake(
                f"This says that {fact} always holds, though a column or a rule decides that. If "
                "it is a goal of the rule before, put a comma in place of that full stop.",
                fact.span,
            )


def _split_names(terms: list[Term], source: Source, schema: Schema) -> Iterator[Mistake]:
    """Find column names such as `pre-tax` that were parsed as arithmetic."""
    for term in terms:
        if is_operation(term, "+"):
            written = source.text[term.span.start : term.span.end]
            if written in schema.sources and " " not in written:
                yield Mistake(
                    f"This is read as arithmetic. For the column, quote the name: {written!r}. "
                    "For arithmetic, put spaces around the sign.",
                    term.span,
                )
