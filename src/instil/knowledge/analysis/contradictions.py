"""Rules, constraints and directions that say the opposite of a stated direction."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, product

import numpy as np

from instil.knowledge.analysis.steps import steps_along
from instil.knowledge.circuit.graph import GATES, Direction, Rule, negate, node_of
from instil.knowledge.circuit.trends import Trend, Trends, allowed_trends
from instil.knowledge.knowledge import Knowledge
from instil.language.source import Mistake
from instil.language.syntax import Clause, Declaration

_MOST_THRESHOLDS = 20
_EITHER = "Change or remove one of the two."


def contradictions(knowledge: Knowledge, values: np.ndarray) -> list[Mistake]:
    if not knowledge.circuit.directions:
        return []
    if found := [*_among_directions(knowledge)]:
        return found
    trends = Trends(knowledge.circuit, knowledge.schema)
    for direction in knowledge.circuit.directions:
        found += _in_constraints(knowledge, trends, direction)
        if knowledge.target.is_numeric:
            found += _in_numbers(knowledge, direction, values)
        else:
            found += _in_rules(knowledge, trends, direction, values)
    return found


def _mistake(
    statement: Clause | Declaration, verb: str, direction: Direction, mend: str
) -> Mistake:
    stated = direction.declaration
    return Mistake(f"'{statement}' {verb} '{stated}' on line {stated.line}. {mend}", statement.span)


def _among_directions(knowledge: Knowledge) -> Iterator[Mistake]:
    for one, other in combinations(knowledge.circuit.directions, 2):
        if one.column == other.column and (one.label == other.label) != (one.sign == other.sign):
            if one.label == other.label or len(knowledge.classes) == 2:
                yield _mistake(other.declaration, "contradicts", one, _EITHER)
            else:
                mend = "With each column, one class can be made to rise, and one to fall."
                yield _mistake(other.declaration, "cannot be guaranteed beside", one, mend)


def _in_constraints(
    knowledge: Knowledge, trends: Trends, direction: Direction
) -> Iterator[Mistake]:
    """A constraint is exact, so it must be shown to agree on every input."""
    allowed = allowed_trends([direction], knowledge.target.outputs)
    bit = 1 << direction.column
    for constraint in knowledge.circuit.constraints:
        moves = [
            (trends.of(negate(f)), a) for f, a in zip(constraint.forbids, allowed, strict=False)
        ]
        for bound in constraint.bounds:
            tightening = trends.of(bound.applies).times(-1 if bound.is_upper else 1)
            moves.append((tightening | trends.of_node(bound.number), allowed[0]))
        if not all(Trend(t.rises & bit, t.falls & bit).within(a) for t, a in moves):
            mend = (
                "A constraint may compare that column with < or >, in sums and constant multiples, "
                f"and only on the side that agrees. {_EITHER}"
            )
            yield _mistake(constraint.clause, "can move the answer against", direction, mend)


def _in_rules(
    knowledge: Knowledge, trends: Trends, direction: Direction, values: np.ndarray
) -> Iterator[Mistake]:
    """Find rules that move only against the direction. One that holds in a band does not."""
    circuit, bit = knowledge.circuit, 1 << direction.column
    moves: dict[Rule, set[int]] = {}
    in_formulas = []
    for rule in circuit.class_rules:
        trend = trends.of(rule.holds)
        if trend.columns & bit and (rule.label == direction.label or len(knowledge.classes) == 2):
            ways = {1: trend.rises & bit, -1: trend.falls & bit}
            found = {way * direction.sign for way, may in ways.items() if may}
            tests = (
                n for n in circuit.formula_nodes([rule.holds]) if circuit.nodes[n].op not in GATES
            )
            if all(circuit.columns_under([test]) != [direction.column] for test in tests):
                in_formulas.append(rule)
                truths = partial(_truths, knowledge, rule.holds)
                seen = steps_along(truths, direction._replace(label=0), knowledge.schema, values)
                found = found if len(found) == 1 else {int(way) for way in np.unique(seen) if way}
            moves[rule] = {way if rule.label == direction.label else -way for way in found}
    # `ast > 2 * alt` speaks of a ratio, and may stand beside a rule that says what `alt` does.
    excused = in_formulas if {1} in moves.values() else []
    for rule, way in moves.items():
        is_against = way == {-1} and rule.risk is None and rule not in excused
        if is_against and not _is_taken_over(knowledge, rule, direction, values, len(moves) > 1):
            yield _mistake(rule.clause, "contradicts", direction, _EITHER)
    shares = {
        rule: rule.risk if rule.label == direction.label else 1 - rule.risk
        for rule in moves
        if rule.risk is not None
    }
    ends = {r: {w if r.label == direction.label else -w for w in moves[r]} for r in shares}
    for high, low in product(*([r for r in shares if ends[r] == {way}] for way in (1, -1))):
        others = (_columns(knowledge, rule) for rule in (high, low))
        if shares[high] < shares[low] and all(each == [direction.column] for each in others):
            verb = f"and the risk on line {low.clause.line} together contradict"
            yield _mistake(high.clause, verb, direction, "Change a risk, or the direction.")


def _is_taken_over(
    knowledge: Knowledge, rule: Rule, direction: Direction, values: np.ndarray, has_company: bool
) -> bool:
    """Whether another rule of its class holds wherever this one stops, on these rows."""
    sign = direction.sign if rule.label == direction.label else -direction.sign
    cuts = np.array(knowledge.circuit.thresholds(direction.column)[:_MOST_THRESHOLDS])
    around = [*np.nextafter(cuts, -np.inf), *cuts, *np.nextafter(cuts, np.inf)]
    own, whole = (
        steps_along(
            partial(_truths, knowledge, literal),
            direction._replace(label=0, sign=sign),
            knowledge.schema,
            values,
            around,
        )
        for literal in (rule.holds, knowledge.circuit.classes[rule.label or 0])
    )
    return not (whole[own < 0] < 0).any() if own.any() else has_company


def _columns(knowledge: Knowledge, rule: Rule) -> list[int]:
    return knowledge.circuit.columns_under([node_of(rule.holds), rule.value or 0])


def _truths(knowledge: Knowledge, literal: int, values: np.ndarray) -> np.ndarray:
    return knowledge.exact.fires(values, [literal]).astype(float)


def _in_numbers(
    knowledge: Knowledge, direction: Direction, values: np.ndarray
) -> Iterator[Mistake]:
    """Find a formula, or a whole rule set, that moves only against the direction on these rows."""
    exact, rules = knowledge.exact, knowledge.circuit.class_rules
    reading = [rule for rule in rules if direction.column in _columns(knowledge, rule)]

    def numbers(chosen: tuple[Rule, ...], cells: np.ndarray) -> np.ndarray:
        fires = exact.fires(cells, [rule.holds for rule in chosen])
        nodes = [rule.value or 0 for rule in chosen]
        given = np.hstack([exact.numbers_of(each, nodes) for _, each in exact.blocks(cells)])
        first = given[fires.argmax(1), np.arange(len(cells))]
        return np.where(fires.any(1), first, np.nan)[:, None]

    formulas = [
        r for r in reading if direction.column in exact.circuit.columns_under([r.value or 0])
    ]
    for rule, chosen in [*((r, (r,)) for r in formulas), *((r, rules) for r in reading[:1])]:
        steps = steps_along(partial(numbers, chosen), direction, knowledge.schema, values)
        if steps.any() and steps.max() <= 0:
            verb = "contradicts" if len(chosen) == 1 else "and the rules beside it contradict"
            yield _mistake(rule.clause, verb, direction, _EITHER)
            return
