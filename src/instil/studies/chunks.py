"""The work of one chunk, wherever it runs."""

import warnings
from functools import lru_cache

import numpy as np

from instil.errors import InstilNotice
from instil.knowledge.compiler import compile_program
from instil.knowledge.exact import ExactReading
from instil.knowledge.knowledge import Knowledge
from instil.robustness.magnitude import Magnitude
from instil.robustness.runs import CLEAN
from instil.robustness.spoilt_rules import SpoilRules
from instil.studies.plan import Cell, Chunk, Plan, seed_for
from instil.tables.sample import Sample
from instil.training.predictors import Predictor
from instil.training.tasks import Trial

Measurements = dict[Cell, dict[str, float]]


def run_chunk(plan: Plan, chunk: Chunk) -> Measurements:
    # By repeat, so that one split at a time is in memory.
    cells, work = sorted(chunk.cells, key=lambda cell: cell.repeat), _Work(plan)
    if chunk.method is None:
        return {cell: {"magnitude": work.magnitude(cell)} for cell in cells}
    predictors = plan.methods[chunk.method].fit(map(work.trial, cells), plan.recipe)
    return {cell: work.test(cell, each) for cell, each in zip(cells, predictors, strict=True)}


class _Work:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._clean = lru_cache(1)(lambda repeat: plan.sample.take(plan.split(repeat).training))
        self._measure = lru_cache(1)(lambda repeat: Magnitude(self._clean(repeat)))

    def _random(self, cell: Cell) -> np.random.Generator:
        """The levels of a repeat share a seed, which makes its curve smoother."""
        return np.random.default_rng(
            seed_for(f"degrade {cell.degradation}", self._plan.seed, cell.repeat)
        )

    def _rows(self, cell: Cell) -> Sample:
        clean = self._clean(cell.repeat)
        if cell.degradation == CLEAN:
            return clean
        return self._plan.degradations[cell.degradation].degrade(
            clean, cell.level, self._random(cell)
        )

    def magnitude(self, cell: Cell) -> float:
        if isinstance(self._plan.degradations.get(cell.degradation), SpoilRules):
            return np.nan
        return self._measure(cell.repeat)(self._rows(cell))

    def trial(self, cell: Cell) -> Trial:
        plan, rows = self._plan, self._rows(cell)
        exact = plan.knowledge.exact
        if isinstance(spoiler := plan.degradations.get(cell.degradation), SpoilRules):
            program = spoiler.spoil(
                plan.theory.program, exact.circuit, rows, cell.level, self._random(cell)
            )
            with warnings.catch_warnings(action="ignore", category=InstilNotice):
                exact = ExactReading(
                    compile_program(program, plan.theory.source, rows.schema, rows.target)
                )
        return Trial(rows, Knowledge.fit(exact, rows), seed_for("train", plan.seed, cell.repeat))

    def test(self, cell: Cell, predictor: Predictor | None) -> dict[str, float]:
        plan = self._plan
        test = plan.sample.take(plan.split(cell.repeat).test)
        outputs = None if predictor is None else predictor.outputs(test.values)
        if outputs is None or np.isnan(outputs).any():
            return dict.fromkeys(plan.metrics, np.nan)
        predicted = plan.knowledge.decide(outputs)
        return {
            name: metric.function(test.labels, predicted) for name, metric in plan.metrics.items()
        }
