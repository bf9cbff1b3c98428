"""A trained network as a predictor."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from instil.engine.population import restore, state
from instil.engine.rows import prepare
from instil.engine.torch_internals import flops_of
from instil.engine.trainer import Checkpoint
from instil.knowledge.circuit.exact import Evaluation
from instil.methods.predictor import Portable, Predictor, Revision
from instil.nn.educated import Educated
from instil.nn.truths import Leaves, TrainableReading


class NetworkPredictor(Predictor):
    def __init__(self, module: Educated, checkpoint: Checkpoint | None = None) -> None:
        super().__init__(module.knowledge)
        self.module, self.checkpoint = module, checkpoint
        self.write_rules = module.write_rules
        self._dtype = torch.float32

    @classmethod
    def of_copy(cls, module: Educated) -> "NetworkPredictor":
        """Make a predictor from a copy of a module that the user trained."""
        predictor = cls(deepcopy(module).cpu().eval())
        predictor._dtype = next(module.parameters()).dtype
        return predictor

    def for_serving(self) -> Predictor:
        # In float32, a row's rounding would depend on the other rows in its batch.
        if self.module.has_only_own_layers:
            self.module, self._dtype = self.module.double(), torch.float64
        return self

    def _encoded(self, values: np.ndarray) -> tuple[Tensor, Tensor]:
        """The network's inputs, and what the module prepares of the facts."""
        x = torch.from_numpy(self.knowledge.encoder.transform(values))
        prepared = torch.empty(len(x), 0)
        if self.module.predicts_from_facts:
            prepared = prepare(self.module, self.knowledge, values)
        return x.to(self._dtype), prepared.to(self._dtype)

    def unconstrained(self, values: np.ndarray) -> np.ndarray:
        # A network that calls squeeze() would lose the axis of a lone row.
        rows = values.repeat(2, axis=0) if len(values) == 1 else values
        return self._run(map(self._encoded, self.knowledge.blocks(rows)))[: len(values)]

    @torch.no_grad()
    def _run(self, blocks: Iterable[tuple[Tensor, Tensor]]) -> np.ndarray:
        outputs = [self.module.predict(x, self.module.read(each)).mT for x, each in blocks]
        return torch.cat(outputs).double().numpy()

    def learning_curve(self, values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        if self.checkpoint:
            last = [each.clone() for each in state(self.module)]
            blocks = list(map(self._encoded, self.knowledge.blocks(values)))
            for step, saved in (*self.checkpoint.trail.items(), (self.checkpoint.steps, last)):
                restore(self.module, saved)
                yield step, self._run(blocks)

    def costs(self) -> Mapping[str, float]:
        """Count parameters and FLOPs. A multiply-add is two FLOPs, and a rule's operand is one."""
        module, knowledge = self.module, self.knowledge
        x, prepared = self._encoded(np.zeros((2, len(knowledge.schema.columns))))
        flops = flops_of(lambda: module.predict(x, module.read(prepared))) / 2
        costs = {
            "parameters": sum(parameter.numel() for parameter in module.parameters()),
            "flops": flops + knowledge.circuit.operand_count() * module.predicts_from_facts,
        }
        if trained := self.checkpoint:
            costs |= {"steps": trained.steps, "rows_read": trained.steps * trained.batch_size}
        return costs

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: tensor.numpy() for name, tensor in self.module.state_dict().items()}

    def layers(self) -> list[str]:
        return [
            type(part).__name__
            for part in self.module.modules()
            if type(part).__module__.startswith("torch.nn")
            and not any(part.children())
            and not isinstance(part, nn.ModuleList)
        ]

    def revision(self) -> Revision | None:
        if not self.module.predicts_from_facts:
            return None
        parts = list(self.module.modules())
        shifts = [each for p in parts if isinstance(p, Leaves) for each in p.shifts().items()]
        weights = [w for p in parts if isinstance(p, TrainableReading) for w in p.gates.weights()]
        return Revision(dict(shifts), weights)

    def portable(self) -> Portable:
        return _Portable(self.module)


class _Portable(nn.Module):
    def __init__(self, module: Educated) -> None:
        super().__init__()
        self.module = deepcopy(module).float()
        # The target's mean and scale stay in float64.
        self.module.outputs = deepcopy(module.outputs)
        # Made now, since nothing may be cached while torch traces.
        self._facts = module.knowledge.fact_encoder

    def forward(self, values: Tensor, evaluation: Evaluation, xp: Any) -> Tensor:
        knowledge = self.module.knowledge
        facts = self._facts.of(evaluation, knowledge.calibration, xp).T
        facts = nn.functional.pad(facts, (0, self._facts.layout.width - facts.shape[1]))
        x = knowledge.encoder.transform(values, xp)
        return self.module.predict(x, self.module.signals(facts)).T.double()
