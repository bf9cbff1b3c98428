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
from instil.studies.plan import Cell, Chunk, Measurements, Plan, seed_for
from instil.tables.sample import Sample
from instil.training.predictors import Predictor
from instil.training.tasks import Trial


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
        self._parts = lru_cache(1)(lambda split: list(map(plan.sample.take, plan.split(split))))
        self._measure = lru_cache(1)(lambda split: Magnitude(self._parts(split)[0]))

    def _split(self, cell: Cell) -> int:
        return cell.repeat if self._plan.fresh_splits else 0

    def _random(self, cell: Cell) -> np.random.Generator:
        """The levels of a repeat share a seed, which makes its curve smoother."""
        return np.random.default_rng(
            seed_for(f"degrade {cell.degradation}", self._plan.seed, cell.repeat)
        )

    def _rows(self, cell: Cell) -> Sample:
        clean, _ = self._parts(self._split(cell))
        if cell.degradation == CLEAN:
            return clean
        return self._plan.degradations[cell.degradation].degrade(
            clean, cell.level, self._random(cell)
        )

    def magnitude(self, cell: Cell) -> float:
        if isinstance(self._plan.degradations.get(cell.degradation), SpoilRules):
            return np.nan
        return self._measure(self._split(cell))(self._rows(cell))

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
        _, test = self._parts(self._split(cell))
        outputs = None if predictor is None else predictor.outputs(test.values)
        if outputs is None or np.isnan(outputs).any():
            return dict.fromkeys(plan.metrics, np.nan)
        predicted = plan.knowledge.decide(outputs)
        return {
            name: metric.function(test.labels, predicted) for name, metric in plan.metrics.items()
        }
