"""Anchor's model as a predictor."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from instil.data.sample import Sample
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.classification import fit_classes
from instil.methods.anchor.diagnosis import audit
from instil.methods.anchor.model import Model
from instil.methods.anchor.regression import fit_numbers
from instil.methods.anchor.rows import Rows
from instil.methods.audit import Audit
from instil.methods.interface import TrainingSet
from instil.methods.predictor import Portable, Predictor, Revision

if TYPE_CHECKING:
    from instil.methods.anchor.method import Anchor


class AnchorPredictor(Predictor):
    def __init__(self, knowledge: Knowledge, model: Model) -> None:
        super().__init__(knowledge)
        self.model = model

    def unconstrained(self, values: Any, xp: Any = np) -> Any:
        predicted = self.model.predict(self.knowledge, values, xp)
        if self.knowledge.target.is_numeric:
            return predicted[:, None]
        return xp.log(predicted.clip(1e-30, None))

    def arrays(self) -> dict[str, np.ndarray]:
        return self.model.arrays()

    def costs(self) -> Mapping[str, float]:
        model = self.model
        products = model.weights.size + model.features.interactions.frequencies.size
        steps = sum(len(trees.roots) * int(trees.depth) for trees in (model.forest, model.boosted))
        operands = self.knowledge.circuit.operand_count() * bool(model.verdict_weights.size)
        parameters = sum(array.size for array in self.arrays().values())
        return {"parameters": parameters, "flops": 2 * products + steps + operands}

    def revision(self) -> Revision:
        return Revision(None, [], is_binding=False)

    def portable(self) -> Portable:
        return lambda values, _, xp: self.unconstrained(values, xp)


class FreshAnchorPredictor(AnchorPredictor):
    """It still has its prediction for each training row, made without that row."""

    def __init__(self, anchor: "Anchor", training: TrainingSet) -> None:
        knowledge, sample = training.knowledge, training.sample
        rows = Rows.of(sample)
        options = knowledge, rows, training.seed, anchor.use_rules, anchor.denoises
        # Its matrices are small. Threads would wait on each other, and change the rounding.
        with threadpool_limits(1, "blas"):
            model, members, self._floors = (
                fit_numbers(*options)
                if knowledge.target.is_numeric
                else fit_classes(*options, anchor.trusts_rules)
            )
        super().__init__(knowledge, model)
        self._held_out, self._places = model.combine(members), rows.places
        self._anchor, self._seed = anchor, training.seed

    def audit(self, sample: Sample, rows: np.ndarray, index: pd.Index) -> Audit:
        if sample.weights is not None or len(rows) < len(sample):
            # A label is no likelier to be wrong for the weight that it or any other has.
            once = replace(sample.take(np.sort(rows)), weights=None)
            unweighted = FreshAnchorPredictor(
                self._anchor, TrainingSet(once, self.knowledge, self._seed)
            )
            return unweighted.audit(once, np.argsort(np.argsort(rows)), index)
        sample, places = sample.take(rows), self._places[rows]
        expected, unseen = self._held_out[places], places < 0
        expected[unseen] = self.model.predict(self.knowledge, sample.values[unseen])
        knowledge, denoises = self.knowledge, self._anchor.denoises
        predict = partial(self.model.predict, knowledge)
        return audit(knowledge, sample, index, expected, self._floors, denoises, predict)

    def for_serving(self) -> Predictor:
        return AnchorPredictor(self.knowledge, self.model)
