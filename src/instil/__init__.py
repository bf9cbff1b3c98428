"""Put logic rules into models, and measure whether they help.

Names load on first use, so that importing `instil` does not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from instil.data.sample import Sample as Sample
    from instil.datasets.catalogue import load_dataset as load_dataset
    from instil.engine.settings import Settings as Settings
    from instil.errors import InstilError as InstilError, InstilNotice as InstilNotice
    from instil.estimators.classifier import RuleClassifier as RuleClassifier
    from instil.estimators.entity_features import EntityFeatures as EntityFeatures
    from instil.estimators.features import RuleFeatures as RuleFeatures
    from instil.estimators.loading import load as load
    from instil.estimators.regressor import RuleRegressor as RuleRegressor
    from instil.extraction.extract import draft as draft, extract as extract
    from instil.extraction.extracted import ExtractedTheory as ExtractedTheory
    from instil.graphs.embedding import GraphEmbedding as GraphEmbedding
    from instil.graphs.fitting import embed as embed
    from instil.graphs.graph import Graph as Graph
    from instil.graphs.mining import mine as mine
    from instil.io.tables import read_table as read_table
    from instil.knowledge.circuit.logics import Logic as Logic
    from instil.knowledge.knowledge import Knowledge as Knowledge
    from instil.knowledge.theory import Theory as Theory
    from instil.methods.anchor.method import Anchor as Anchor
    from instil.methods.concepts import Concepts as Concepts
    from instil.methods.injector import Injector as Injector
    from instil.methods.interface import Method as Method, TrainingSet as TrainingSet
    from instil.methods.kbann.network import KBANN as KBANN
    from instil.methods.kill import KILL as KILL
    from instil.methods.kins import KINS as KINS
    from instil.methods.predictor import Predictor as Predictor
    from instil.methods.tuning import Candidate as Candidate, Tuner as Tuner
    from instil.nn.truths import RuleTruths as RuleTruths
    from instil.relational.fann import FANN as FANN
    from instil.relational.fibred import Fibred as Fibred
    from instil.relational.module import CompiledProgram as CompiledProgram
    from instil.relational.probability.layer import ConstraintLayer as ConstraintLayer
    from instil.relational.program import Program as Program
    from instil.robustness.degradations import Confuse as Confuse
    from instil.robustness.magnitude import magnitude as magnitude
    from instil.robustness.metrics import Metric as Metric
    from instil.studies.result import StudyResult as StudyResult
    from instil.studies.study import study as study

_HOMES = {
    "Anchor": "methods.anchor.method",
    "Candidate": "methods.tuning",
    "CompiledProgram": "relational.module",
    "ConstraintLayer": "relational.probability.layer",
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

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("instil")
    if name not in _HOMES:
        raise AttributeError(f"module 'instil' has no attribute {name!r}")
    return getattr(import_module(f"instil.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
