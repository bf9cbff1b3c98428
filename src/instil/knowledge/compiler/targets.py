"""Whether a theory and its labels make a classification or a regression."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from instil.data.target import ClassTarget, NumberTarget, Target, as_series, target_of
from instil.errors import InstilError, look_up
from instil.knowledge.compiler.names import Names, spelling
from instil.knowledge.compiler.predicates import (
    Helper,
    ends_in_constant,
    heads_and_calls,
    signature,
)
from instil.language.syntax import Call, Name, SyntaxTree, variables, walk

_MOST_NUMBERED_CLASSES = 20


def infer_target(
    program: SyntaxTree, y: Any, classes: Sequence[Any] | None, task: str | None
) -> Target:
    if task is None:
        is_numeric = classes is None and _suggests_regression(program, as_series(y))
    else:
        is_numeric = look_up("task", task, {"classification": False, "regression": True})
    if is_numeric and classes is not None:
        raise InstilError("A regression has no classes. Drop classes=.")
    return NumberTarget.of(y) if is_numeric else ClassTarget.of(y, classes)


def _suggests_regression(program: SyntaxTree, y: pd.Series) -> bool:
    if y.dtype.kind not in "iuf":
        return False
    calls = [t for c in program.clauses for t in walk(c.head, c.body) if isinstance(t, Call)]
    target = Names([str(y.name or "y"), "y"])
    if any(target.matches(call.name) and variables(call.arguments[-1]) for call in calls):
        return True
    if any(call.name.text == "class" for call in calls):
        return False
    distinct = y.dropna().drop_duplicates()
    are_measurements = (distinct % 1 != 0).any() and len(distinct) > y.count() / 2
    return bool(are_measurements or len(distinct) > _MOST_NUMBERED_CLASSES or _computes(program))


def _computes(program: SyntaxTree) -> bool:
    """Whether all that the theory concludes has a variable for its value."""
    concluding = _concluding(program)
    heads = [clause.head for clause in program.clauses if signature(clause.head) in concluding]
    return len(concluding) == 1 and any(
        isinstance(head, Call) and not ends_in_constant(head) for head in heads
    )


def _concluding(program: SyntaxTree) -> set[Helper]:
    """The predicates that no other rule uses."""
    rules = [clause for clause in program.clauses if clause.head]
    heads, called = heads_and_calls(rules)
    named = {signature(t) for c in rules for t in walk(c.body) if isinstance(t, Name)}
    unused = {signature(clause.head) for clause in rules} - called - named
    return unused | {key for key in heads if key.name == "class"}


def target_in(program: SyntaxTree, labels: Sequence[str]) -> Target:
    """The classes that a theory concludes, or its number. Known `labels` tell them from helpers."""
    known = Names(labels)
    named = {
        signature(c.head)
        for c in program.clauses
        if isinstance(c.head, Name) and known.matches(c.head)
    }
    concluding = _concluding(program) | named
    if _computes(program):
        return NumberTarget(concluding.pop().name)
    heads = [c.head for c in program.clauses if c.head and signature(c.head) in concluding]
    concluded = [
        head.parts[-1] if head.parts else head
        for head in heads
        if not head.parts
        or (isinstance(head, Call) and (ends_in_constant(head) or head.name.text == "class"))
    ]
    return target_of(None, dict.fromkeys(map(spelling, concluded)))
