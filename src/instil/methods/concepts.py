"""Rules that read what the network itself sees in an image or a sequence."""

from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from instil.errors import InstilError, look_up
from instil.knowledge.circuit.graph import Op
from instil.knowledge.knowledge import Knowledge
from instil.methods.catalogue import Injects
from instil.methods.injector import Injector
from instil.nn.hosted import Hosted
from instil.nn.staged import check_bound

_LOOKING: ContextVar[list[Tensor] | None] = ContextVar("looking", default=None)


@dataclass(frozen=True)
class Concepts(Injector):
    """Wraps an injector so that its rules read concepts from one of the network's layers.

    Use it where the rules speak of things that no column holds, such as shapes in an image.

    Parameters
    ----------
    injector : Injector
        An injector that builds on your network, such as KINS.
    layer : str
        The name of the layer that gives a logit for each of the `concepts=` that the theory was
        bound with, in their order.
    weight : float, default 1.0
        The weight of the loss on that layer, for the rows whose concepts the table gives.

    Examples
    --------
    >>> import instil
    >>> X, y, _ = instil.load_dataset("iris")
    >>> knowledge = instil.Theory.parse("setosa :- small.").bind(X, y, concepts=["small"])
    >>> network = nn.Sequential(nn.Linear(4, 1), nn.Linear(1, 3))
    >>> educated = instil.Concepts(instil.KINS(at="1"), layer="0").inject(network, knowledge)
    >>> tuple(educated(knowledge.inputs(X), knowledge.encode(X)).shape)
    (150, 3)
    """

    injector: Injects
    layer: str
    weight: float = 1.0

    @property
    def version(self) -> int:  # type: ignore[override]
        return getattr(self.injector, "version", 1)

    def inject(self, network: nn.Module, knowledge: Knowledge) -> "ConceptNetwork":
        check_bound(knowledge)
        if not knowledge.circuit.concepts:
            raise InstilError("Name the concepts when you bind the theory: concepts=['round'].")
        educated = None if network is None else self.injector.inject(network, knowledge)
        if not isinstance(educated, Hosted):
            raise InstilError("Concepts need an injector that keeps your network, such as KINS.")
        return ConceptNetwork(educated, knowledge, self)


class ConceptNetwork(nn.Module):
    def __init__(self, educated: Hosted, knowledge: Knowledge, settings: Concepts) -> None:
        super().__init__()
        self.educated = educated
        self.settings = settings
        self.learns_from_unlabelled = True
        layers = dict(educated.network.named_modules())
        look_up("layer", settings.layer, layers).register_forward_hook(_stop_if_looking)
        circuit, layout = knowledge.circuit, knowledge.fact_encoder.layout
        self._told = layout.concepts
        self._count = len(circuit.concepts)
        reading = {
            index: circuit.concepts.index(int(cells.constants[0]))
            for index in circuit.comparisons
            if (cells := circuit.nodes[circuit.nodes[index].numbers[0]]).op is Op.COLUMN
            and cells.constants[0] in circuit.concepts
        }
        self._read = list(reading.values())
        self._places = [layout.exact[i] for i in reading] + [layout.ramp[i] for i in reading]

    def concept_logits(self, x: Tensor, facts: Tensor) -> Tensor:
        """Run the network only as far as the concepts' layer, and return that layer's logits."""
        seen: list[Tensor] = []
        token = _LOOKING.set(seen)
        try:
            with suppress(_Seen):
                self.educated.predict(x, self.educated.signals(facts))
        finally:
            _LOOKING.reset(token)
        if not seen or seen[0].shape[1:] != (self._count,):
            found = f"gives the shape {tuple(seen[0].shape)}" if seen else "is never called"
            raise InstilError(
                f"The layer {self.settings.layer!r} {found}. It must give {self._count} logits "
                "for each row, one for each concept."
            )
        return seen[0]

    def _completed(self, facts: Tensor, logits: Tensor) -> Tensor:
        read = logits[:, self._read]
        facts = facts.clone()
        facts[:, self._places] = torch.cat([(read > 0) * 2 - 1, read.sigmoid()], dim=1)
        return facts

    def forward(self, x: Tensor, facts: Tensor) -> Tensor:
        return self.educated(x, self._completed(facts, self.concept_logits(x, facts)))

    def predict_proba(self, x: Tensor, facts: Tensor) -> Tensor:
        return self.educated.predict_proba(x, self._completed(facts, self.concept_logits(x, facts)))

    def loss(self, x: Tensor, y: Tensor, facts: Tensor) -> Tensor:
        logits, told = self.concept_logits(x, facts), facts[:, self._told]
        errors = (nn.functional.softplus(logits) - told * logits) * (told >= 0)
        teaching = errors.sum() / (told >= 0).sum().clamp(min=1)
        return (
            self.educated.loss(x, y, self._completed(facts, logits))
            + self.settings.weight * teaching
        )


class _Seen(Exception):
    """Ends a pass through the network early."""


def _stop_if_looking(_layer: nn.Module, _inputs: Any, output: Tensor) -> None:
    if (seen := _LOOKING.get()) is not None:
        seen.append(output)
        raise _Seen
