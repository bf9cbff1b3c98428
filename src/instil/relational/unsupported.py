"""Explains an undefined goal: a typing mistake, or a part of Prolog that programs lack."""

from collections.abc import Iterable

from instil.errors import suggest
from instil.language.source import Mistake
from instil.language.syntax import Term
from instil.relational.ground_terms import HIDDEN, signature

HOW_TO_COUNT = (
    "To count certain facts, write aggregate_all(count, Goal, N). In place of count it takes "
    "sum(X), min(X) or max(X)."
)
_ADVICE = {
    "forall": "Write (a => b).",
    "dif": "Write X \\= Y.",
    "compare": "Write X @< Y, X = Y or X @> Y.",
    "atom_number atom_concat atom_length atom_codes concat": "A program cannot look inside names.",
    "succ plus": "Write Y is X + 1.",
    "member memberchk": "A program has no lists. Write X in [a, b].",
    "findall all all_or_none bagof setof aggregate aggregate_all count length sum_list sumlist "
    "max_list min_list": f"A program has no lists. {HOW_TO_COUNT}",
    "append select select_uniform select_weighted nth0 nth1 reverse sort msort is_list maplist "
    "foldl last": "A program has no lists. State their items as facts.",
    "call call_nc try_call once ignore subquery clause functor arg apply catch": "A program has "
    "no meta-calls. Write a rule for each goal.",
    "assert asserta assertz retract retractall": "A program cannot change its own clauses.",
    "use_module module consult ensure_loaded load_external": "A program has no modules. Put its "
    "clauses in one file, and delete this directive.",
    "unknown set_prolog_flag initialization": "Delete this directive.",
    "cut": "There are no cuts: the order of rules does not matter.",
    "var nonvar ground atom atomic number integer float compound callable": "A program has no "
    "tests of a term's type. State the type as a fact.",
    "write writeln writenl print nl debugprint": "A program prints only its answers.",
}
_BY_NAME = {name: advice for names, advice in _ADVICE.items() for name in names.split()}


def unknown_predicate(goal: Term, defined: Iterable[tuple[str, int]]) -> Mistake:
    name, arity = signature(goal)
    if arities := sorted(count for other, count in defined if other == name):
        return Mistake(f"{name!r} takes {arities[0]} argument(s), not {arity}.", goal.span)
    if name in _BY_NAME:
        return Mistake(f"There is no built-in {name!r}. {_BY_NAME[name]}", goal.span)
    known = sorted({other for other, _ in defined if other and not other.startswith(HIDDEN)})
    return Mistake(f"No fact or rule defines {name!r}. {suggest(name, known)}", goal.span)
