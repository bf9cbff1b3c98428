"""A ground program as a torch module."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import torch
from torch import Tensor, nn

from instil.errors import InstilError
from instil.knowledge.circuit.logics import Logic
from instil.relational.grounding import Grounding
from instil.relational.propagation import Propagation
from instil.relational.schedule import FALSE, TRUE, Schedule
from instil.relational.terms import Atom, written

_SLACK = 1e-4


class CompiledProgram(nn.Module):
    """Maps the truths of `inputs` to those of `outputs`: `[..., inputs]` to `[..., outputs]`."""

    given: Tensor
    open_rows: Tensor
    families: Tensor

    def __init__(
        self,
        grounding: Grounding,
        outputs: Sequence[Atom],
        logic: Logic,
        families: Mapping[int, object],
        inputs: Sequence[Atom] = (),
        learnable: Mapping[Atom, float] | None = None,
    ) -> None:
        """The first clauses of the grounding are the `inputs`, and then the `learnable` facts."""
        super().__init__()
        learnable = learnable or {}
        self.inputs, self._outputs = list(map(written, inputs)), outputs
        self.learnable = list(map(written, learnable))
        numbers = grounding.numbers
        schedule = Schedule(
            grounding, [numbers[each] for each in outputs if each in numbers], families
        )
        nodes = [schedule.node_of[numbers[each]] if each in numbers else FALSE for each in outputs]
        self.propagation = Propagation(schedule, nodes, logic, explores=bool(learnable))

        places = list(grounding.markers.values())
        rows = {place: row for row, place in enumerate(places, start=TRUE + 1)}
        given = [0.0, 1.0, *(grounding.stated[place].clause.confidence for place in places)]
        open_rows = [rows[place] for place in range(len(inputs) + len(learnable))]
        self.register_buffer("given", torch.tensor(given, dtype=torch.float64), persistent=False)
        self.register_buffer("open_rows", torch.tensor(open_rows).long(), persistent=False)
        own = [families.get(numbers[atom]) for atom in inputs]
        members = [[each == family for each in own] for family in set(own) - {None}]
        membership = torch.tensor(members).float().view(len(members), len(inputs))
        self.register_buffer("families", membership, persistent=False)
        self.logits = nn.Parameter(torch.tensor(list(learnable.values())).logit(eps=0.02))
        self.logits.requires_grad_(bool(learnable))

    @cached_property
    def outputs(self) -> list[str]:
        return list(map(written, self._outputs))

    def forward(self, truths: Tensor | None = None) -> Tensor:
        truths = self._checked(self.logits.new_empty(0) if truths is None else truths)
        batch = truths.shape[:-1]
        columns = truths.reshape(batch.numel(), len(self.inputs)).T
        learned = self.logits.sigmoid().to(truths.dtype).unsqueeze(1).expand(-1, batch.numel())
        given = self.given.to(truths.dtype).unsqueeze(1).expand(-1, batch.numel())
        sources = given.index_copy(0, self.open_rows, torch.cat([columns, learned]))
        return self.propagation(sources).T.reshape(*batch, len(self._outputs))

    def learned(self) -> dict[str, float]:
        """The present truth of each learnable fact."""
        return dict(zip(self.learnable, self.logits.sigmoid().tolist(), strict=True))

    def _checked(self, truths: Tensor) -> Tensor:
        truths = torch.as_tensor(truths, device=self.given.device)
        if truths.shape[-1:] != (len(self.inputs),):
            raise InstilError(
                f"The program has {len(self.inputs)} inputs, and got the shape "
                f"{tuple(truths.shape)}. Pass a truth for each of them, on the last axis."
            )
        if not ((truths >= -_SLACK) & (truths <= 1 + _SLACK)).all():
            raise InstilError(
                "Truths lie between 0 and 1, and some inputs do not. Pass a network's outputs "
                "through a sigmoid or a softmax."
            )
        if (truths.detach().to(self.families) @ self.families.T > 1 + 100 * _SLACK).any():
            raise InstilError(
                "The truths of exclusive inputs sum to more than 1. Give each softmax a pattern of "
                "its own, such as 'digit(first, _)'."
            )
        return truths if truths.is_floating_point() else truths.to(self.logits.dtype)
