"""ProbLog's `evidence`, as constraints."""

from collections.abc import Iterator
from dataclasses import replace

from instil.language.source import Mistake
from instil.language.syntax import Clause, Name, Operation, Term, is_operation
from instil.relational.bodies import names, negated

EVIDENCE = {("evidence", 1), ("evidence", 2)}


def constraints(clause: Clause) -> Iterator[Clause]:
    """`evidence(a, true) :- b.` is `:- b, \\+ a.`"""
    assert clause.head
    atom, value = (*clause.head.parts, Name("true"))[:2]
    given = names([clause.body or Name("true")])
    for name, variable in names([atom, value]).items():
        if name == "_" or name not in given:
            message = "Evidence is about one atom at a time. Give this variable its values in a "
            raise Mistake(message + "body: 'evidence(ill(X)) :- patient(X).'", variable.span)
    broken = {"true": atom.parts[0] if is_operation(atom, "not") else negated(atom), "false": atom}
    if not (isinstance(value, Name) and (value.is_variable or value.text in broken)):
        raise Mistake("Evidence is true or false.", value.span)
    for word, goal in broken.items():
        if value.is_variable or value.text == word:
            test: list[Term] = [Operation("=", (value, Name(word)))] * value.is_variable
            body = Operation("and", (clause.body or Name("true"), *test, goal), span=clause.span)
            yield replace(clause, head=None, body=body)
