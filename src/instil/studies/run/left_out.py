"""The extra runs that each leave out one rule or direction, stored under their own method names."""

import math
import warnings
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from instil.errors import InstilNotice
from instil.knowledge.analysis.wording import as_written
from instil.knowledge.circuit.exact import ExactReading
from instil.knowledge.compiler.clauses import compile_program
from instil.knowledge.knowledge import Knowledge
from instil.robustness.degradations import Drop
from instil.robustness.omissions import omissions
from instil.robustness.rows_worth import reported_size
from instil.robustness.runs import TWIN
from instil.studies.plan.plan import Cell, Chunk, LeftOut, Plan

WITHOUT = " without the statements "
"""Marks the name of such runs."""


def with_left_out(plan: Plan, most: int, outdated: Collection[str]) -> Plan:
    """Add the extra runs to a plan, for the first method with a twin, at one level of `drop`."""
    twinned = (name for name in plan.methods if name + TWIN in plan.methods)
    method = next((name for name in twinned if name not in outdated), None)
    if not most or method is None or Drop.name not in plan.levels:
        return plan
    levels = {plan.training_rows(level): level for level in plan.levels[Drop.name]}
    rows, version = reported_size(levels), plan.methods[method].version
    cells = tuple(Cell(Drop.name, levels[rows], repeat) for repeat in range(plan.repeats))
    found = omissions(plan.theory.program, plan.knowledge, plan.sample.values, most)
    named = {
        f"{method} {version}{WITHOUT}{tuple(each)}": LeftOut(method, each, count, cells, rows)
        for each, count in found
    }
    return replace(plan, left_out=named)


def left_out_chunks(plan: Plan) -> list[Chunk]:
    return [
        Chunk(name, each.cells, plan.workloads[each.method].cost)
        for name, each in plan.left_out.items()
    ]


def plan_for(plan: Plan, chunk: Chunk) -> Plan:
    """The plan to run this chunk with. Leaving a rule out changes no rows and no seeds."""
    if chunk.method is None or (left_out := plan.left_out.get(chunk.method)) is None:
        return plan
    program, sample = left_out.omission.apply(plan.theory.program), plan.sample
    with warnings.catch_warnings(action="ignore", category=InstilNotice):
        circuit = compile_program(program, plan.theory.source, sample.schema, sample.target)
    knowledge = Knowledge.fit(ExactReading(circuit), sample, plan.robust)
    return replace(plan, knowledge=knowledge, methods={chunk.method: plan.methods[left_out.method]})


def summary(plan: Plan, runs_of: Callable[[str], list[dict[str, float]]]) -> dict[str, Any] | None:
    """The extra runs' scores for `rule_worth`, in every metric, so that they can be rescored."""
    if not plan.left_out:
        return None
    statements = []
    for name, each in plan.left_out.items():
        runs = runs_of(name)
        scores = {m: [r[m] if math.isfinite(r[m]) else None for r in runs] for m in plan.metrics}
        statements.append(_described(plan, each) | {"scores": scores})
    level = each.cells[0].level
    return {"method": each.method, "level": level, "rows": each.rows, "statements": statements}


def _described(plan: Plan, left_out: LeftOut) -> dict[str, Any]:
    if left_out.statements > 1:
        return {"line": None, "rule": f"{left_out.statements} rules and directions together"}
    program, omission = plan.theory.program, left_out.omission
    if clauses := [program.clauses[place] for place in omission.clauses]:
        return {"line": clauses[0].line, "rule": " ".join(as_written(clauses, plan.theory.source))}
    directions = [program.declarations[place] for place in omission.declarations]
    return {"line": directions[0].line, "rule": " ".join(map(str, directions))}
