"""The baseline that does not learn: the rules as a predictor."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from instil.engine.settings import Settings
from instil.knowledge.knowledge import Knowledge
from instil.methods.contributions import Contributions, scores_of
from instil.methods.interface import Method, TrainingSet, Workload
from instil.methods.predictor import Portable, Predictor


@dataclass(frozen=True)
class RulesAlone(Method):
    reads_inputs = False

    def fit(self, training_sets: Iterable[TrainingSet], settings: Settings) -> Iterator[Predictor]:
        return (RulesPredictor(each.knowledge) for each in training_sets)

    def restore(
        self, knowledge: Knowledge, settings: Settings, arrays: Mapping[str, np.ndarray]
    ) -> Predictor:
        return RulesPredictor(knowledge)

    def workload(self, training: TrainingSet, settings: Settings) -> Workload:
        return Workload(cost=0.05)


class RulesPredictor(Predictor):
    def unconstrained(self, values: np.ndarray) -> np.ndarray:
        return self.knowledge.conclude(values)

    def contributions(self, values: np.ndarray, labels: np.ndarray) -> Contributions:
        """Attribute the whole score to the first rule that fires."""
        knowledge, fires = self.knowledge, self.knowledge.firing(values)
        usual = (
            knowledge.calibration.target[:1]
            if knowledge.target.is_numeric
            else np.log(knowledge.counts.clip(1e-12))
        )
        base = scores_of(knowledge, np.tile(usual, (len(values), 1)), labels)
        return Contributions(
            base, 1.0 * (fires & (fires.cumsum(axis=1) == 1)), np.zeros(values.shape)
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return {}

    def costs(self) -> Mapping[str, float]:
        return {"parameters": 0, "flops": self.knowledge.circuit.operand_count()}

    def portable(self) -> Portable:
        return lambda _, evaluation, xp: self.knowledge.verdicts(evaluation, xp)
