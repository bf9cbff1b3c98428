"""What a parsed statement says: a clause in one of its many spellings, or a directive."""

from dataclasses import dataclass, field, replace

from instil.language.directives import directed
from instil.language.source import MAX_NESTING, Mistake, Source
from instil.language.syntax import (
    ARITHMETIC,
    FUNCTION_NAMES,
    Call,
    Clause,
    Name,
    Number,
    Operation,
    Span,
    SyntaxTree,
    Term,
    is_operation,
    variables,
)


@dataclass(frozen=True)
class Prefix:
    existential: tuple[Name, ...] = ()
    confidence: float = 1.0


@dataclass(frozen=True)
class Statement:
    left: Term | None
    neck: str | None
    right: Term | None
    span: Span
    prefix: Prefix = field(default_factory=Prefix)


def program_of(statements: list[Statement], source: Source, is_program: bool) -> SyntaxTree:
    clauses: list[Clause] = []
    program = SyntaxTree(())
    mistakes = []
    # A file's own definition of a name overrides a directive of that name.
    defined = {_signature(statement.left) for statement in statements} - {None}
    for statement in statements:
        try:
            _check_nesting(statement)
            may_direct = statement.left is None and _signature(statement.right) not in defined
            if may_direct and (found := directed(program, statement.right, source)):
                program = found
            else:
                clauses.append(_clause(statement, source, is_program))
        except Mistake as mistake:
            mistakes.append(mistake)
    if mistakes:
        raise source.error(mistakes)
    return replace(program, clauses=tuple(clauses))


def _signature(term: Term | None) -> tuple[str, int] | None:
    return (term.name.text, len(term.arguments)) if isinstance(term, Call) else None


def _clause(statement: Statement, source: Source, is_program: bool) -> Clause:
    head, body, equates = statement.left, statement.right, False
    if statement.neck is None and isinstance(head, Operation):
        if head.operator == "=>":
            body, head = head.operands
        elif head.operator == "=":
            head, body = head.operands
            is_truth = isinstance(body, Operation) and body.operator not in ARITHMETIC
            is_truth |= isinstance(body, Call) and body.name.text not in FUNCTION_NAMES
            equates = isinstance(head, Name) and head != Name("false") and not is_truth
    if head == Name("false"):
        head = None
    confidence = statement.prefix.confidence
    sides = head.parts if head and is_operation(head, "or") else (head,)
    if head and any(is_operation(side, "::") for side in sides):
        if not is_operation(first := head.parts[0] if sides[1:] else head, "::"):
            # The first probability was read as the clause's.
            first = Operation("::", (Number(confidence), first), span=first.span)
            head, confidence = Operation("or", (first, *head.parts[1:]), span=head.span), 1.0
        elif confidence < 1:
            raise Mistake("This has two probabilities. Keep one.", first.span)
    elif head and is_operation(head, "not") and is_program:
        raise Mistake("A program has no negated heads. Put the exception in a body.", head.span)
    elif isinstance(head, Operation) or (head is None and body is None):
        raise Mistake(
            "A rule concludes one name or class: write 'head :- body.' or 'body → head.' For a "
            "number, write 'target(Y) :- Y is ...'. Hyphenated names need Towell's dialect.",
            (head or statement).span,
        )
    for variable in statement.prefix.existential:
        _check_existential(variable, head, body)
    line = source.line(statement.span.start)
    return Clause(head, body, statement.neck == "::-", line, statement.span, confidence, equates)


def _check_existential(variable: Name, head: Term | None, body: Term | None) -> None:
    if variable in variables(head) or not _occurs_unnegated(variable, body):
        raise Mistake(
            f"∃{variable} changes what the clause means. ∃ suits only a variable that stands "
            "in the body, outside any negation, and not in the head.",
            variable.span,
        )


def _occurs_unnegated(variable: Name, term: Term | None) -> bool:
    if term is None or is_operation(term, "not"):
        return False
    return term == variable or any(_occurs_unnegated(variable, part) for part in term.parts)


def _check_nesting(statement: Statement) -> None:
    level = [term for term in (statement.left, statement.right) if term]
    for _ in range(MAX_NESTING):
        if not (level := [part for term in level for part in term.parts]):
            return
    raise Mistake(
        f"This is nested more than {MAX_NESTING} levels deep. Name its parts with helpers.",
        level[0].span,
    )
