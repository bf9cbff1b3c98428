"""Put logic rules into neural networks, and measure whether they help.

Names load on first use, so that importing `instil` does not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from instil.data.sample import Sample
    from instil.datasets.catalogue import load_dataset
    from instil.engine.settings import Settings
    from instil.errors import InstilError, InstilNotice
    from instil.estimators.classifier import RuleClassifier
    from instil.estimators.entity_features import EntityFeatures
    from instil.estimators.features import RuleFeatures
    from instil.estimators.loading import load
    from instil.estimators.regressor import RuleRegressor
    from instil.extraction.extract import draft, extract
    from instil.extraction.extracted import ExtractedTheory
    from instil.graphs.embedding import GraphEmbedding
    from instil.graphs.fitting import embed
    from instil.graphs.graph import Graph
    from instil.graphs.mining import mine
    from instil.io.tables import read_table
    from instil.knowledge.circuit.logics import Logic
    from instil.knowledge.knowledge import Knowledge
    from instil.knowledge.theory import Theory
    from instil.methods.anchor.method import Anchor
    from instil.methods.concepts import Concepts
    from instil.methods.injector import Injector
    from instil.methods.interface import Method, TrainingSet
    from instil.methods.kbann.network import KBANN
    from instil.methods.kill import KILL
    from instil.methods.kins import KINS
    from instil.methods.predictor import Predictor
    from instil.methods.tuning import Candidate, Tuner
    from instil.nn.truths import RuleTruths
    from instil.relational.fann import FANN
    from instil.relational.fibred import Fibred
    from instil.relational.module import CompiledProgram
    from instil.relational.program import Program
    from instil.robustness.degradations import Confuse
    from instil.robustness.magnitude import magnitude
    from instil.robustness.metrics import Metric
    from instil.studies.result import StudyResult
    from instil.studies.study import study

_HOMES = {
    "Anchor": "methods.anchor.method",
    "Candidate": "methods.tuning",
    "CompiledProgram": "relational.module",
    "Concepts": "methods.concepts",
    "Confuse": "robustness.degradations",
    "EntityFeatures": "estimators.entity_features",
    "ExtractedTheory": "extraction.extracted",
    "FANN": "relational.fann",
    "Fibred": "relational.fibred",
    "Graph": "graphs.graph",
    "GraphEmbedding": "graphs.embedding",
    "Injector": "methods.injector",
    "InstilError": "errors",
    "InstilNotice": "errors",
    "KBANN": "methods.kbann.network",
    "KILL": "methods.kill",
    "KINS": "methods.kins",
    "Knowledge": "knowledge.knowledge",
    "Logic": "knowledge.circuit.logics",
    "Method": "methods.interface",
    "Metric": "robustness.metrics",
    "Predictor": "methods.predictor",
    "Program": "relational.program",
    "RuleClassifier": "estimators.classifier",
    "RuleFeatures": "estimators.features",
    "RuleRegressor": "estimators.regressor",
    "RuleTruths": "nn.truths",
    "Sample": "data.sample",
    "Settings": "engine.settings",
    "StudyResult": "studies.result",
    "Theory": "knowledge.theory",
    "TrainingSet": "methods.interface",
    "Tuner": "methods.tuning",
    "draft": "extraction.extract",
    "embed": "graphs.fitting",
    "extract": "extraction.extract",
    "load": "estimators.loading",
    "load_dataset": "datasets.catalogue",
    "magnitude": "robustness.magnitude",
    "mine": "graphs.mining",
    "read_table": "io.tables",
    "study": "studies.study",
}

__all__ = [
    "FANN",
    "KBANN",
    "KILL",
    "KINS",
    "Anchor",
    "Candidate",
    "CompiledProgram",
    "Concepts",
    "Confuse",
    "EntityFeatures",
    "ExtractedTheory",
    "Fibred",
    "Graph",
    "GraphEmbedding",
    "Injector",
    "InstilError",
    "InstilNotice",
    "Knowledge",
    "Logic",
    "Method",
    "Metric",
    "Predictor",
    "Program",
    "RuleClassifier",
    "RuleFeatures",
    "RuleRegressor",
    "RuleTruths",
    "Sample",
    "Settings",
    "StudyResult",
    "Theory",
    "TrainingSet",
    "Tuner",
    "draft",
    "embed",
    "extract",
    "load",
    "load_dataset",
    "magnitude",
    "mine",
    "read_table",
    "study",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("instil")
    if name not in _HOMES:
        raise AttributeError(f"module 'instil' has no attribute {name!r}")
    return getattr(import_module(f"instil.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
