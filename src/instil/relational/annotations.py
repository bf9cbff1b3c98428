"""The probabilities before `::`, which may be formulas, and the heads that they choose among."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from instil.language.source import Mistake
from instil.language.syntax import Call, Clause, Name, Number, Term, is_operation, variables
from instil.relational.formulas import as_formula, check_formula, evaluate
from instil.relational.ground_terms import Ground, written

_ROUNDING = 1e-9


def sides(head: Term | None) -> Sequence[Term]:
    """Each `truth :: atom` of an annotated head. A plain head has none."""
    if head is None or not is_operation(head, "or", "::"):
        return ()
    return head.parts if is_operation(head, "or") else (head,)


def heads(head: Term | None) -> list[Term]:
    found = [side.parts[1] for side in sides(head) if is_operation(side, "::")]
    return found or ([head] if head else [])


def is_uncertain(clause: Clause) -> bool:
    return clause.confidence < 1 or bool(sides(clause.head))


def checked(clause: Clause) -> Clause:
    """Check a clause's probabilities. A single constant one becomes the clause's `confidence`."""
    if not (found := [_checked(side) for side in sides(clause.head)]):
        return clause
    assert clause.head
    head = replace(clause.head, operands=tuple(found)) if found[1:] else found[0]  # type: ignore[call-arg]
    if not any(variables(side.parts[0]) for side in found):
        first, *others = chances(head, {})
        if not others:
            return replace(clause, head=head.parts[1], confidence=first)
    return replace(clause, head=head)


def _checked(side: Term) -> Term:
    if not is_operation(side, "::"):
        raise Mistake("Give each alternative a probability: '0.3 :: a ; 0.7 :: b.'", side.span)
    truth, head = side.parts
    if is_operation(head, "not"):
        raise Mistake("A program has no negated heads. Put the exception in a body.", head.span)
    match truth:
        case Call(Name("t"), (Number() as start,)):
            truth = start
        case Call(Name("t")):
            raise Mistake(
                "This probability is still to be learned. Write a number to start from, as in "
                "t(0.5), and list the fact as learnable in Program.compile.",
                truth.span,
            )
        case Call(Name("nn")):
            raise Mistake(
                "A network stays outside the program. Delete this clause, and list the facts that "
                "the network gives as inputs in Program.compile.",
                truth.span,
            )
    check_formula(truth := as_formula(truth))
    return replace(side, operands=(truth, head))  # type: ignore[call-arg]


def chances(head: Term, values: Mapping[str, Ground]) -> list[float]:
    """The probability of each alternative in a head, for these values of the clause's variables."""
    found = []
    for truth in (side.parts[0] for side in sides(head)):
        try:
            chance = evaluate(truth, values)
        except TypeError, ZeroDivisionError:
            chance = "undefined"
        if not (isinstance(chance, float) and -_ROUNDING <= chance <= 1 + _ROUNDING):
            message = (
                f"The number before '::' must lie between 0 and 1, and this is {written(chance)}."
            )
            raise Mistake(message, truth.span)
        found.append(min(max(chance, 0.0), 1.0))
    if (total := math.fsum(found)) > 1 + _ROUNDING:
        raise Mistake(
            f"At most one of these alternatives holds, but their probabilities add up to "
            f"{total:.10g}. Make that 1 or less.",
            head.span,
        )
    return found
