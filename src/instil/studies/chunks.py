"""The work of one chunk, wherever it runs."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from instil.robustness.magnitude import Magnitude
from instil.robustness.runs import CLEAN
from instil.studies.plan import Cell, Chunk, Plan, seed_for
from instil.tables.sample import Sample
from instil.training.tasks import Trial

Measurements = dict[Cell, dict[str, float]]


def run_chunk(plan: Plan, chunk: Chunk) -> Measurements:
    # By repeat, so that one split at a time is in memory.
    cells = sorted(chunk.cells, key=lambda cell: cell.repeat)

    @lru_cache(maxsize=1)
    def clean(repeat: int) -> Sample:
        return plan.sample.take(plan.split(repeat).training)

    def degraded(cell: Cell) -> Sample:
        if cell.degradation == CLEAN:
            return clean(cell.repeat)
        # The levels of a repeat share a seed, which makes its curve smoother.
        random = np.random.default_rng(
            seed_for(f"degrade {cell.degradation}", plan.seed, cell.repeat)
        )
        return plan.degradations[cell.degradation].degrade(clean(cell.repeat), cell.level, random)

    if chunk.method is None:
        magnitude = lru_cache(maxsize=1)(lambda repeat: Magnitude(clean(repeat)))
        return {cell: {"magnitude": magnitude(cell.repeat)(degraded(cell))} for cell in cells}

    def trials() -> Iterator[Trial]:
        for cell in cells:
            rows = degraded(cell)
            yield Trial(rows, plan.knowledge.refit(rows), seed_for("train", plan.seed, cell.repeat))

    measured = {}
    predictors = plan.methods[chunk.method].fit(trials(), plan.recipe)
    for cell, predictor in zip(cells, predictors, strict=True):
        test = plan.sample.take(plan.split(cell.repeat).test)
        outputs = None if predictor is None else predictor.outputs(test.values)
        failed = outputs is None or np.isnan(outputs).any()
        predicted = None if failed else plan.knowledge.decide(outputs)  # type: ignore[arg-type]
        measured[cell] = {
            name: np.nan if predicted is None else metric.function(test.labels, predicted)
            for name, metric in plan.metrics.items()
        }
    return measured
