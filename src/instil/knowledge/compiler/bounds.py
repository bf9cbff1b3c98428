"""Reads the bounds on a predicted number out of a constraint's body."""

from functools import cache

from instil.knowledge.circuit.builder import Builder
from instil.knowledge.circuit.graph import (
    COUNTING_GATES,
    FALSE,
    TRUE,
    Bound,
    Op,
    is_negated,
    node_of,
)
from instil.knowledge.compiler.sums import Sums
from instil.language.source import Mistake
from instil.language.syntax import Span


def bounds_in(builder: Builder, sums: Sums, body: int, span: Span) -> list[Bound]:
    prediction = builder.prediction()
    # Children come first, so nothing older than the prediction's node depends on it.
    dependent = {prediction}
    for index in range(prediction + 1, node_of(body) + 1):
        if not dependent.isdisjoint(builder.nodes[index].children):
            dependent.add(index)

    @cache
    def read(literal: int, applies: int) -> list[Bound]:
        node, negated = builder.nodes[node_of(literal)], is_negated(literal)
        if node.op in COUNTING_GATES:
            count, operands = node.at_least(negated)
            bounding = [each for each in operands if node_of(each) in dependent]
            if count == len(operands) and len(bounding) == 1:
                return read(bounding[0], builder.all_of({applies, *operands} - {*bounding}))
            if count == 1 and bounding == operands:
                return [bound for each in operands for bound in read(each, applies)]
        if node.op is Op.GREATER and prediction in node.numbers:
            others = [number for number in node.numbers if number not in dependent]
            if others:
                is_upper = (node.numbers[0] == prediction) != negated
                # With missing cells, use the tightest bound that any values for them could give.
                tightest = sums.limits(others[0])[0 if is_upper else 1]
                return [Bound(applies, tightest, is_upper, negated)]
        raise Mistake(
            "A constraint on a number must be a bound, with the number alone on one side: "
            "':- mpg(Y), Y > 25, cylinders = 8.' Write one constraint for each bound.",
            span,
        )

    return [] if body == FALSE else read(body, TRUE)
