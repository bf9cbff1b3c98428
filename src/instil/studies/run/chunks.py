"""The work of one chunk, wherever it runs."""

import time
import warnings
from functools import lru_cache

import numpy as np
from scipy.special import softmax

from instil.data.copies import with_copies_grouped
from instil.data.sample import Sample
from instil.errors import InstilNotice
from instil.knowledge.circuit.exact import ExactReading
from instil.knowledge.compiler.clauses import compile_program
from instil.knowledge.knowledge import Knowledge
from instil.methods.fitting import fitted
from instil.methods.interface import TrainingSet
from instil.methods.predictor import Predictor
from instil.robustness.breaches import share_against
from instil.robustness.degradations import Custom
from instil.robustness.magnitude import Magnitude
from instil.robustness.metrics import class_of_interest
from instil.robustness.reliability import binned
from instil.robustness.runs import AGAINST, CLEAN
from instil.robustness.wrong_rules import WrongRules
from instil.studies.plan.plan import Cell, Chunk, Measurements, Plan, seed_for
from instil.studies.run.costs import MEASURED_REPEATS, measure, named_as_costs
from instil.studies.run.left_out import plan_for


def run_chunk(plan: Plan, chunk: Chunk) -> Measurements:
    plan = plan_for(plan, chunk)
    # By repeat, so that one split at a time is in memory.
    cells, work = sorted(chunk.cells, key=lambda cell: cell.repeat), Work(plan)
    if chunk.method is None:
        return {cell: {"magnitude": work.magnitude(cell)} for cell in cells}
    predictors = fitted(plan.methods[chunk.method], map(work.training_set, cells), plan.settings)
    measured, seconds = {}, 0.0
    for cell in cells:
        start = time.perf_counter()
        predictor = next(predictors)
        seconds += time.perf_counter() - start
        measured[cell] = work.test(cell, predictor)
    # The cells trained together, so each has an equal share of the time.
    share = named_as_costs({"training_seconds": seconds / len(cells)})
    return {cell: each | share for cell, each in measured.items()}


def _is_measured(cell: Cell) -> bool:
    return cell.degradation == CLEAN and cell.repeat < MEASURED_REPEATS


class Work:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._parts = lru_cache(1)(lambda split: list(map(plan.grouped.take, plan.split(split))))
        self._measure = lru_cache(1)(lambda split: Magnitude(self._parts(split)[0]))

    def _split(self, cell: Cell) -> int:
        return cell.repeat if self._plan.fresh_splits else 0

    def _random(self, cell: Cell) -> np.random.Generator:
        """A cell's random generator. A repeat's levels share a seed, which smooths its curve."""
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
        if isinstance(self._plan.degradations.get(cell.degradation), WrongRules):
            return np.nan
        return self._measure(self._split(cell))(self._rows(cell))

    def training_set(self, cell: Cell) -> TrainingSet:
        plan, rows = self._plan, self._rows(cell)
        exact = plan.knowledge.exact
        if isinstance(wrong_rules := plan.degradations.get(cell.degradation), WrongRules):
            program = wrong_rules.corrupt(
                plan.theory.program, exact.circuit, rows, cell.level, self._random(cell)
            )
            with warnings.catch_warnings(action="ignore", category=InstilNotice):
                exact = ExactReading(
                    compile_program(program, plan.theory.source, rows.schema, rows.target)
                )
        if plan.robust and isinstance(plan.degradations.get(cell.degradation), Custom):
            rows = with_copies_grouped(rows)
        seed = seed_for("train", plan.seed, cell.repeat)
        return TrainingSet(
            rows, Knowledge.fit(exact, rows, plan.robust), seed, traced=_is_measured(cell)
        )

    def test_rows(self, cell: Cell) -> Sample:
        return self._parts(self._split(cell))[1]

    def test(self, cell: Cell, predictor: Predictor | None) -> dict[str, float]:
        plan, test = self._plan, self.test_rows(cell)
        outputs = predictor.outputs(test.values) if predictor else None
        scores = plan.scores(test, outputs)
        if plan.knowledge.circuit.directions:
            has_failed = np.isnan(list(scores.values())).all()
            scores[AGAINST] = (
                share_against(plan.knowledge, predictor.outputs, test.values)
                if predictor and not has_failed
                else np.nan
            )
        is_scored = outputs is not None and not np.isnan(outputs).any()
        if cell.degradation == CLEAN and is_scored and not test.target.is_numeric:
            scores |= binned(test.labels, softmax(outputs, axis=1), class_of_interest(plan.sample))
        return scores | (measure(plan, predictor, test) if predictor and _is_measured(cell) else {})
