"""Energy, where Linux shows the processor's own counter (RAPL, under powercap)."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from instil.methods.fitting import fitted
from instil.studies.plan.plan import Cell, Plan
from instil.studies.run.chunks import Work
from instil.studies.run.costs import ROWS_MEASURED, named_as_costs
from instil.studies.run.executors import one_thread

POWERCAP = Path("/sys/class/powercap")
_LEAST_SECONDS = 0.2
"""The counter moves about once a millisecond."""


def packages() -> list[Path]:
    """The energy counters of the processor packages, or an empty list if they cannot be read.

    Other zones overlap the packages, and would count the same energy twice.
    """
    try:
        return [
            zone
            for zone in sorted(POWERCAP.glob("intel-rapl:*"))
            if (zone / "name").read_text().startswith("package") and _read(zone) >= 0
        ]
    except OSError:
        return []


def _read(zone: Path, file: str = "energy_uj") -> int:
    return int((zone / file).read_text())


def metered[T](work: Callable[[], T]) -> tuple[T, float]:
    """Run `work`, and return its result and the joules that all processors used meanwhile."""
    before = {zone: _read(zone) for zone in packages()}
    result = work()
    used = [(_read(zone) - at) % _read(zone, "max_energy_range_uj") for zone, at in before.items()]
    return result, sum(used) / 1e6


def energy_of(plan: Plan, method: str, cell: Cell) -> dict[str, float]:
    """Measure the energy of one extra fit, run alone, since the counter covers all workers."""
    work = Work(plan)
    training = replace(work.training_set(cell), traced=False)
    rows = work.test_rows(cell).values[:ROWS_MEASURED]

    def predict() -> int:
        end, made = time.perf_counter() + _LEAST_SECONDS, 0
        while predictor and (not made or time.perf_counter() < end):
            made += len(predictor.outputs(rows))
        return made

    with one_thread():
        predictor, joules = metered(
            lambda: next(fitted(plan.methods[method], [training], plan.settings))
        )
        predictions, predicting = metered(predict)
    costs = {"joules_per_prediction": predicting / predictions} if predictions else {}
    if predictor and "steps" in (counted := predictor.costs()):
        costs["joules_per_step"] = joules / max(counted["steps"], 1)
    return named_as_costs(costs)
