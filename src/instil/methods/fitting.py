"""How estimators and studies call a method."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from instil.data.copies import with_copies_grouped
from instil.data.sample import Sample
from instil.engine.settings import Settings
from instil.errors import InstilError
from instil.knowledge.knowledge import Knowledge
from instil.methods.audit import Audit
from instil.methods.catalogue import check_supports
from instil.methods.interface import Method, TrainingSet
from instil.methods.predictor import Predictor


def fitted(
    method: Method, training_sets: Iterable[TrainingSet], settings: Settings
) -> Iterator[Predictor | None]:
    """`Method.fit`, with each predictor checked to belong to its training set."""
    waiting: deque[Knowledge] = deque()

    def noted(training: TrainingSet) -> TrainingSet:
        waiting.append(training.knowledge)
        return training

    given = map(noted, training_sets)
    mistake = InstilError(
        f"{type(method).__name__}.fit must yield one instil.Predictor for each training set, in "
        "order, which passes that set's knowledge to Predictor.__init__."
    )
    if not isinstance(predictors := method.fit(given, settings), Iterable):
        raise mistake
    for predictor in predictors:
        knowledge = waiting.popleft() if waiting else None
        is_right = (
            isinstance(predictor, Predictor) and vars(predictor).get("knowledge") is knowledge
        )
        if knowledge is None or not (predictor is None or is_right):
            raise mistake
        yield predictor
    if waiting or any(given):
        raise mistake


def fit_and_audit(
    method: Method,
    knowledge: Knowledge,
    sample: Sample,
    settings: Settings,
    seed: int,
    index: pd.Index,
    rows: np.ndarray,
) -> tuple[Predictor | None, Audit | None]:
    """Fit one predictor, and audit its labels and rules if the method can.

    `rows` gives each sample row's position in the user's table, whose index is `index`.
    """
    check_supports(method, sample.target)
    distinct, once = np.unique(rows, return_index=True)
    order = sample.own_order()
    if not sample.has_subjects:
        sample = replace(sample, groups=rows if len(once) < len(rows) else None)
    ordered = with_copies_grouped(sample.take(order))
    (predictor,) = fitted(method, [TrainingSet(ordered, knowledge.refit(ordered), seed)], settings)
    if predictor is None:
        return None, None
    found = predictor.audit(ordered, np.argsort(order)[once], index[distinct])
    return predictor.for_serving(), found
