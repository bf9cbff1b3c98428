"""The settings, notes and audit that a study saves beside its runs."""

import hashlib
import json
import platform
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from instil.knowledge.analysis.check import check
from instil.knowledge.analysis.structure import structure
from instil.language.syntax import Clause
from instil.methods.fitting import fit_and_audit
from instil.robustness.degradations import Drop
from instil.robustness.metrics import class_of_interest
from instil.robustness.plain_words import method_words
from instil.robustness.reliability import pooled
from instil.robustness.runs import BASELINE, TWIN
from instil.robustness.wording import joined
from instil.studies.plan.options import Options
from instil.studies.plan.plan import Measurements, Plan
from instil.studies.run.executors import one_thread

_SUSPECTS_KEPT = 10
_UNEVEN = 1.1
_PACKAGES = ("instil", "torch", "numpy", "pandas", "scikit-learn")


def record(plan: Plan, options: Options) -> dict[str, Any]:
    sample, dropped = plan.sample, plan.levels.get(Drop.name, ())
    digest = hashlib.sha256(sample.values.tobytes())
    digest.update(sample.labels.tobytes())
    return {
        "data": {
            "rows": len(sample),
            "training_rows": plan.training_rows(),
            "rows_after_drop": [[level, plan.training_rows(level)] for level in dropped],
            "columns": list(sample.schema.sources),
            "target": sample.target.name,
            "classes": list(sample.target.names),
            "sha256": digest.hexdigest(),
        },
        "rules": str(plan.theory),
        "preset": options.preset,
        "methods": {name: repr(method) for name, method in plan.methods.items()},
        "logic": options.logic if isinstance(options.logic, str) else type(options.logic).__name__,
        "levels": {name: list(levels) for name, levels in plan.levels.items()},
        "repeats": int(plan.repeats),
        "split": "fresh" if plan.fresh_splits else "fixed",
        "test_rows": plan.design.words,
        "draws_halves": plan.design.pools is not None and plan.fresh_splits,
        "test_to_train": plan.test_to_train,
        "seed": int(plan.seed),
        "training": vars(plan.settings)
        | {"network": plan.settings.network and repr(plan.settings.network)},
        "rule_checks": check(plan.knowledge, sample, plan.theory.source).to_dict()["rules"],
        "structure": structure(plan.knowledge),
        "versions": {"python": platform.python_version(), **{p: version(p) for p in _PACKAGES}},
    }


def calibration(plan: Plan, runs_of: Callable[[str], Measurements]) -> dict[str, Any] | None:
    """The points of the calibration figure, and the class whose probability they show."""
    points = {method: pooled(runs_of(method).values()) for method in plan.methods}
    if not any(points.values()):
        return None
    positive = class_of_interest(plan.sample)
    return {
        "class": None if positive is None else plan.sample.target.names[positive],
        "points": {method: each for method, each in points.items() if each},
    }


def uneven_sizes(plan: Plan) -> list[str]:
    """A note for the report, if one number of training rows would mislead."""
    sizes = plan.training_sizes()
    if max(sizes) <= _UNEVEN * min(sizes):
        return []
    return [
        f"The repeats have from {min(sizes):,} to {max(sizes):,} training rows, so each number of "
        "training rows is an average."
    ]


def misread_risks(plan: Plan) -> list[str]:
    """A note for the report, if a method treats a stated risk as a certain rule."""
    names = [
        name
        for name, method in plan.methods.items()
        if method != plan.methods[BASELINE]
        and not name.endswith(TWIN)
        and any(isinstance(each, Clause) for each in method.unmet(plan.knowledge, plan.settings))
    ]
    if not names:
        return []
    return [
        f"A stated risk is read as a plain rule by {joined(map(method_words, names))}, as if its "
        "class were certain wherever it holds."
    ]


def audit_whole_table(plan: Plan, rows: np.ndarray) -> dict[str, Any] | None:
    """Audit the clean table with the first method that can. `rows` are its labelled rows."""
    if (method := next((each for each in plan.methods.values() if each.audits), None)) is None:
        return None
    settings, numbers = (
        replace(plan.settings, rows=len(rows)),
        pd.RangeIndex(1, rows[-1] + 2, name="row"),
    )
    with one_thread():
        _, found = fit_and_audit(
            method, plan.knowledge, plan.sample, settings, plan.seed, numbers, rows
        )
    if not found:
        return None
    # A report may be shared, so it gives a row's number and none of its cells.
    suspects = found.suspects[["probability_wrong"]].head(_SUSPECTS_KEPT).reset_index()
    return {
        "wrong_share": found.wrong_share,
        "is_upper_bound": found.is_upper_bound,
        "suspect_rows": len(found.suspects),
        "suspects": json.loads(suspects.to_json(orient="records")),
        "trust": json.loads(found.trust.to_json(orient="records")),
        "warnings": list(found.warnings()),
    }
