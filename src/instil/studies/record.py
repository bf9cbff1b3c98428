"""A study's settings: as they are saved, and as the report shows them."""

import hashlib
import platform
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from instil.knowledge.theory import Theory
from instil.robustness.metrics import Metric
from instil.studies.methods import Network
from instil.studies.options import Options
from instil.studies.plan import Plan

_PACKAGES = ("instil", "torch", "numpy", "pandas", "scikit-learn")


def record(
    plan: Plan, options: Options, theory: Theory, metric: Metric, test_to_train: float
) -> dict[str, Any]:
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
        "test_to_train": test_to_train,
        "metric": {"name": metric.name, "higher_is_better": metric.higher_is_better},
        "seed": int(plan.seed),
        "training": asdict(plan.recipe),
        "versions": {"python": platform.python_version(), **{p: version(p) for p in _PACKAGES}},
    }


def describe(settings: dict[str, Any]) -> dict[str, str]:
    data, training = settings["data"], settings["training"]
    length = (
        f"{training['epochs']} epochs"
        if training["epochs"]
        else "weight decay and stopping chosen on held-out training rows"
    )
    split = "a new split for each" if settings["split"] == "fresh" else "all on one split"
    return {
        "Data": f"{data['rows']:,} rows, {len(data['columns'])} columns, "
        f"{len(data['classes'])} classes of {data['target'] or 'y'}",
        "Repeats": f"{settings['repeats']}, {split}; a third of the rows are for testing",
        "Network": f"hidden layers of {'-'.join(map(str, training['hidden'])) or 'no'} units; "
        "KBANN builds its own",
        "Training": f"Adam at {training['learning_rate']:g}, batches of "
        f"{training['batch_size']}; {length}",
        "Logic": settings["logic"],
        "Preset and seed": f"{settings['preset']}, {settings['seed']}",
        "Versions": ", ".join(f"{name} {number}" for name, number in settings["versions"].items()),
    }
