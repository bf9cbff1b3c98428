"""Infers what a theory predicts from its own text, for a table that has no labels."""

from collections.abc import Hashable, Sequence

import pandas as pd

from instil.data.target import ClassTarget, NumberTarget, Target
from instil.errors import InstilError, look_up
from instil.knowledge.compiler.names import Names, spelling
from instil.knowledge.compiler.predicates import signature
from instil.knowledge.compiler.scopes import conjuncts
from instil.knowledge.compiler.targets import target_in
from instil.language.syntax import (
    COMPARISONS,
    SIGNS,
    Call,
    Name,
    Number,
    SyntaxTree,
    Term,
    is_operation,
    variables,
    walk,
)


def implied_target(
    program: SyntaxTree,
    X: pd.DataFrame,
    blank: pd.Series,
    classes: Sequence[Hashable] | None,
    task: str | None,
) -> Target:
    """Infer the target from the rules. `blank` is its empty column, perhaps with a name."""
    name = None if blank.name is None else str(blank.name)
    is_numeric = task and look_up("task", task, {"classification": False, "regression": True})
    if classes is None and isinstance(blank.dtype, pd.CategoricalDtype):
        classes = blank.cat.categories.tolist() or None
    if classes is not None and not is_numeric:
        return ClassTarget.of(blank, classes)

    directed = [each.arguments[0] for each in program.declarations if each.kind in SIGNS]
    at_risk = [clause.head for clause in program.clauses if clause.head and clause.confidence < 1]
    # A direction names a class, unless it names the head that gives a number.
    valued = (c.head for c in program.clauses if isinstance(c.head, Call))
    numeric = {head.name for head in valued if isinstance(head.parts[-1], Number)}
    if not task and (named := [each for each in directed if each in numeric]):
        return NumberTarget(name or spelling(named[0]))
    sure = [_label(term) for term in (*directed, *at_risk)]
    found = target_in(program, sure)
    heads = [clause.head for clause in program.clauses if isinstance(clause.head, Call)]
    concluding = {h.name.text for h in heads if _label(h) in found.names and len(h.parts) == 1}
    own = name or found.name or (next(iter(concluding)) if len(concluding) == 1 else None)
    calls = [
        term
        for clause in program.clauses
        for term in walk(clause.head, clause.body)
        if isinstance(term, Call) and term.name.text in ("class", "y", own)
    ]
    computes = bool(found.name) or any(variables(call.parts[-1]) for call in calls)
    if is_numeric or (not task and (computes or (own in concluding and own in sure))):
        return NumberTarget(own)

    labels = [*found.names, *sure, *map(_label, calls)]
    certain = {*sure, *map(_label, calls)}
    defined = {signature(clause.head).name for clause in program.clauses}
    columns = Names([str(each) for each in X.columns])
    for body in (clause.body for clause in program.clauses if clause.body and not clause.head):
        goals = [g.parts[0] if is_operation(g, "not") else g for g in conjuncts(body)]
        words = [g.text for g in goals if isinstance(g, Name) and not columns.matches(g)]
        # A constraint names one class. Its other words are helpers, even if no rule uses them.
        if not any(term in calls for term in walk(body)):
            likely = [w for w in words if w in certain] or [w for w in words if w in labels]
            certain.update((likely or [w for w in words if w not in defined] or words)[:1])
        tests = [term for term in walk(body) if is_operation(term, *COMPARISONS)]
        helpers = {
            *words,
            *(term.text for term in walk(*tests) if isinstance(term, Name)),
        } - certain
        labels = [each for each in (*labels, *words) if each not in helpers]
    if not labels:
        raise InstilError(
            "With no labels, the rules must say what is predicted, and these name no class. "
            "Write a head such as 'class(refer)', or list the classes with classes= or --classes."
        )
    return ClassTarget(None if own == "class" else own, tuple(dict.fromkeys(labels)))


def _label(term: Term) -> str:
    return spelling(term.parts[-1] if term.parts else term)
