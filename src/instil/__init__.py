"""Put logic rules into neural networks, and measure whether they help.

Names load on first use, so that importing `instil` does not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from instil.datasets.catalogue import load_dataset
    from instil.errors import InstilError, InstilNotice
    from instil.fuzzy.logics import Logic
    from instil.injectors.kbann import KBANN
    from instil.injectors.kill import KILL
    from instil.injectors.kins import KINS
    from instil.knowledge.knowledge import Knowledge
    from instil.knowledge.theory import Theory
    from instil.robustness.magnitude import magnitude
    from instil.robustness.metrics import Metric
    from instil.studies.result import StudyResult
    from instil.studies.study import study
    from instil.tables.reading import read_table

_HOMES = {
    "InstilError": "errors",
    "InstilNotice": "errors",
    "KBANN": "injectors.kbann",
    "KILL": "injectors.kill",
    "KINS": "injectors.kins",
    "Knowledge": "knowledge.knowledge",
    "Logic": "fuzzy.logics",
    "Metric": "robustness.metrics",
    "StudyResult": "studies.result",
    "Theory": "knowledge.theory",
    "load_dataset": "datasets.catalogue",
    "magnitude": "robustness.magnitude",
    "read_table": "tables.reading",
    "study": "studies.study",
}

__all__ = [
    "KBANN",
    "KILL",
    "KINS",
    "InstilError",
    "InstilNotice",
    "Knowledge",
    "Logic",
    "Metric",
    "StudyResult",
    "Theory",
    "load_dataset",
    "magnitude",
    "read_table",
    "study",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'instil' has no attribute {name!r}")
    return getattr(import_module(f"instil.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
