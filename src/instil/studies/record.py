"""A study's settings: as they are saved."""

import hashlib
import platform
from importlib.metadata import version
from typing import Any

from instil.knowledge.check import check
from instil.knowledge.theory import Theory
from instil.studies.options import Options
from instil.studies.plan import Plan
from instil.training.methods import Network

_PACKAGES = ("instil", "torch", "numpy", "pandas", "scikit-learn")


def record(plan: Plan, options: Options, theory: Theory) -> dict[str, Any]:
    training_rows, test_rows = map(len, plan.split(0))
    sample = plan.sample
    digest = hashlib.sha256(sample.values.tobytes())
    digest.update(sample.labels.tobytes())
    return {
        "data": {
            "rows": len(sample),
            "columns": list(sample.schema.sources),
            "target": sample.target.name,
            "classes": list(sample.target.names),
            "sha256": digest.hexdigest(),
        },
        "rules": str(theory),
        "preset": options.preset,
        "methods": {
            name: repr(method.injector if isinstance(method, Network) else method)
            for name, method in plan.methods.items()
        },
        "logic": options.logic if isinstance(options.logic, str) else type(options.logic).__name__,
        "levels": {name: list(levels) for name, levels in plan.levels.items()},
        "repeats": int(plan.repeats),
        "split": "fresh" if plan.fresh_splits else "fixed",
        "test_to_train": test_rows / training_rows if plan.fresh_splits else 0.0,
        "seed": int(plan.seed),
        "training": vars(plan.recipe)
        | {"network": plan.recipe.network and repr(plan.recipe.network)},
        "rule_checks": check(plan.knowledge, sample).to_dict()["rules"],
        "versions": {"python": platform.python_version(), **{p: version(p) for p in _PACKAGES}},
    }
