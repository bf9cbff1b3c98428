"""Anchor's model as a predictor."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from instil.data.sample import Sample
from instil.errors import InstilError
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.attribution import attribute
from instil.methods.anchor.classification import fit_classes
from instil.methods.anchor.diagnosis import audit
from instil.methods.anchor.members import Options
from instil.methods.anchor.model import Model, Own
from instil.methods.anchor.own_model import OwnModel
from instil.methods.anchor.regression import fit_numbers
from instil.methods.anchor.rows import Rows
from instil.methods.anchor.stored_model import StoredModel
from instil.methods.audit import Audit
from instil.methods.contributions import Contributions
from instil.methods.interface import TrainingSet
from instil.methods.predictor import Portable, Predictor, Revision

if TYPE_CHECKING:
    from instil.methods.anchor.method import Anchor

_REST = "rest."


class Part(NamedTuple):
    knowledge: Knowledge
    model: Model
    own: OwnModel | StoredModel | None = None

    @classmethod
    def restored(cls, knowledge: Knowledge, arrays: Mapping[str, np.ndarray]) -> "Part":
        model = Model.from_arrays(arrays)
        return cls(knowledge, model, StoredModel.from_arrays(arrays, model.features.columns))

    def predict(self, values: Any, xp: Any = np) -> Any:
        own: Own | None = self.own.predict if self.own else None
        if isinstance(self.own, StoredModel):
            own = partial(self.own.predict, xp=xp)
        return self.model.predict(self.knowledge, values, xp, own)

    def plain(self, form: str) -> "Part":
        """Replace a user's estimator by plain arrays. `form` names the export in an error."""
        if not isinstance(self.own, OwnModel):
            return self
        if stored := self.own.stored():
            return self._replace(own=stored)
        raise InstilError(
            f"A model with your own estimator cannot become {form}. Keep it with pickle or "
            "joblib.dump, as you would that estimator, or fit without estimator=."
        )

    def arrays(self) -> dict[str, np.ndarray]:
        own = self.plain("a model file, which holds no code").own
        return self.model.arrays() | (own.arrays() if isinstance(own, StoredModel) else {})


class AnchorPredictor(Predictor):
    """Anchor's fitted model.

    A second part, fitted without directions, may divide the probability that is left among the
    classes that have no stated direction.
    """

    def __init__(self, knowledge: Knowledge, parts: list[Part]) -> None:
        super().__init__(knowledge)
        self.parts, self.model = parts, parts[0].model

    @classmethod
    def restored(cls, knowledge: Knowledge, arrays: Mapping[str, np.ndarray]) -> "AnchorPredictor":
        parts = [Part.restored(knowledge, arrays)]
        if rest := {k.removeprefix(_REST): v for k, v in arrays.items() if k.startswith(_REST)}:
            parts.append(Part.restored(knowledge.undirected, rest))
        return cls(knowledge, parts)

    def _joined(self, answers: list[Any], xp: Any = np) -> Any:
        if len(answers) == 1:
            return answers[0]
        is_directed = xp.asarray(_directed_classes(self.knowledge))
        left = xp.sum(xp.where(is_directed, 0.0, answers[0]), 1)[:, None]
        rest = xp.where(is_directed, 0.0, answers[1].clip(1e-30, None))
        return xp.where(is_directed, answers[0], left * rest / xp.sum(rest, 1)[:, None])

    def answers(self, values: Any, xp: Any = np) -> Any:
        return self._joined([part.predict(values, xp) for part in self.parts], xp)

    def unconstrained(self, values: Any, xp: Any = np) -> Any:
        predicted = self.answers(values, xp)
        if self.knowledge.target.is_numeric:
            return predicted[:, None]
        return xp.log(predicted.clip(1e-30, None))

    def contributions(self, values: np.ndarray, labels: np.ndarray) -> Contributions:
        first, *rest = (
            attribute(knowledge, model, own.predict if own else None, values, labels)
            for knowledge, model, own in self.parts
        )
        if not rest:
            return first
        is_first = _directed_classes(self.knowledge)[labels]
        return Contributions(
            *(np.where(is_first, a.T, b.T).T for a, b in zip(first, *rest, strict=True))
        )

    def arrays(self) -> dict[str, np.ndarray]:
        named = zip(("", _REST), self.parts, strict=False)
        return {lead + k: v for lead, part in named for k, v in part.arrays().items()}

    def fitted_estimators(self) -> list[Any]:
        """Return the fitted copies of a user's estimator. A loaded model has none."""
        own = self.parts[0].own
        return [model for model, _ in own.fitted] if isinstance(own, OwnModel) else []

    def costs(self) -> Mapping[str, float]:
        if self.parts[0].own:
            return {}
        flops = 0
        for _, model, _ in self.parts:
            products = model.weights.size + model.features.interactions.frequencies.size
            steps = sum(len(each.roots) * int(each.depth) for each in (model.forest, model.boosted))
            operands = self.knowledge.circuit.operand_count() * bool(model.verdict_weights.size)
            flops += 2 * products + steps + operands
        return {"parameters": sum(array.size for array in self.arrays().values()), "flops": flops}

    def revision(self) -> Revision:
        return Revision(None, [], is_binding=False)

    def portable(self) -> Portable:
        plain = AnchorPredictor(self.knowledge, [each.plain("an ONNX file") for each in self.parts])
        return lambda values, _, xp: plain.unconstrained(values, xp)


class FreshAnchorPredictor(AnchorPredictor):
    """A predictor that still has the held-out prediction for each training row, for `audit`."""

    def __init__(self, anchor: "Anchor", training: TrainingSet) -> None:
        knowledge, sample = training.knowledge, training.sample
        rows = Rows.of(sample)
        options = Options(
            training.seed, anchor.use_rules, anchor.denoises, anchor.trusts_rules, anchor.estimator
        )
        heeded = [knowledge if anchor.use_rules else knowledge.undirected]
        # A constraint would renormalise, so the second part could break the directions.
        is_shared = heeded[0].circuit.directions and not knowledge.circuit.constraints
        if is_shared and np.count_nonzero(~_directed_classes(knowledge)) > 1:
            heeded.append(knowledge.undirected)
        fit = fit_numbers if knowledge.target.is_numeric else fit_classes
        # Its matrices are small. Threads would wait on each other, and change the rounding.
        with threadpool_limits(1, "blas"):
            fits = [fit(each, rows, options) for each in heeded]
        pairs = zip(heeded, fits, strict=True)
        super().__init__(knowledge, [Part(each, f.model, f.own) for each, f in pairs])
        self._held_out = self._joined([f.model.answers(f.model.combine(f.members)) for f in fits])
        self._floors, self._places = fits[-1].floors, rows.places
        self._anchor, self._seed = anchor, training.seed

    def audit(self, sample: Sample, rows: np.ndarray, index: pd.Index) -> Audit:
        if sample.weights is not None or len(rows) < len(sample):
            # Sample weights must not affect which labels are suspect, so refit without them.
            once = replace(sample.take(np.sort(rows)), weights=None)
            unweighted = FreshAnchorPredictor(
                self._anchor, TrainingSet(once, self.knowledge, self._seed)
            )
            found = unweighted.audit(once, np.argsort(np.argsort(rows)), index)
            return replace(found, held_out=None)
        sample, places = sample.take(rows), self._places[rows]
        expected, unseen = self._held_out[places], places < 0
        expected[unseen] = self.answers(sample.values[unseen])
        knowledge, denoises = self.knowledge, self._anchor.denoises
        found = audit(knowledge, sample, index, expected, self._floors, denoises, self.answers)
        outputs = expected[:, None] if expected.ndim == 1 else np.log(expected.clip(1e-30))
        return replace(found, held_out=outputs)

    def for_serving(self) -> Predictor:
        return AnchorPredictor(self.knowledge, self.parts)


def _directed_classes(knowledge: Knowledge) -> np.ndarray:
    labels = [each.label for each in knowledge.circuit.directions]
    return np.isin(np.arange(knowledge.target.outputs), labels)
