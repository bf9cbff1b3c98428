"""One fit of a whole table, as the estimators make it and as a study's audit repeats it."""

import numpy as np
import pandas as pd

from instil.data.sample import Sample
from instil.engine.settings import Settings
from instil.knowledge.knowledge import Knowledge
from instil.methods.audit import Audit
from instil.methods.catalogue import check_supports
from instil.methods.interface import Method, TrainingSet
from instil.methods.predictor import Predictor


def fit_and_audit(
    method: Method,
    knowledge: Knowledge,
    sample: Sample,
    settings: Settings,
    seed: int,
    index: pd.Index,
    rows: np.ndarray,
) -> tuple[Predictor | None, Audit | None]:
    """`rows` says which row of the user's table, named in `index`, each row of the sample is."""
    check_supports(method, sample.target)
    ordered = sample.take(sample.own_order())
    (predictor,) = method.fit([TrainingSet(ordered, knowledge.refit(ordered), seed)], settings)
    if predictor is None:
        return None, None
    predictor, (distinct, once) = predictor.for_serving(), np.unique(rows, return_index=True)
    return predictor, predictor.audit(sample.take(once), index[distinct])
