"""A ground program as a torch module."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import torch
from torch import Tensor, nn

from instil.errors import InstilError
from instil.knowledge.circuit.logics import Logic
from instil.relational.ground_terms import written
from instil.relational.grounding import Grounding
from instil.relational.propagation import Propagation
from instil.relational.schedule import FALSE, TRUE, Schedule

_SLACK = 1e-4


class CompiledProgram(nn.Module):
    """A relational program as a differentiable torch module.

    It maps the truth values of some facts to those of the atoms that follow from them, so a loss on
    the conclusions can train a network that supplies the facts. Gradients are of the first order
    only. `Program.compile` returns it, so there is no need to call the class.

    Parameters
    ----------
    grounding : Grounding
        The ground program. Its first clauses are the `inputs`, and then the `learnable` facts.
    outputs : sequence of tuple
        The ground atoms whose truth values are returned, each as (predicate, *arguments).
    logic : Logic
        How truth values combine.
    families : mapping of int to object
        The group of each mutually exclusive fact, by the fact's number in the grounding.
    inputs : sequence of tuple, default=()
        The facts whose truth values are passed in.
    learnable : mapping of tuple to float, or None, default=None
        The facts whose truth values are parameters, each with its initial value.

    Attributes
    ----------
    inputs : list of str
        The input facts, in the order of the last axis of the input.
    outputs : list of str
        The output atoms, in the order of the last axis of the output.
    learnable : list of str
        The facts whose truth values are learned.
    logits : torch.nn.Parameter of shape (n_learnable,)
        The logit of each learnable fact's truth value.

    Examples
    --------
    >>> import torch
    >>> from instil import Program
    >>> program = Program.parse("wet :- rain.  wet :- sprinkler.  0.5 :: sprinkler.")
    >>> module = program.compile(inputs=["rain"], learnable=["sprinkler"], outputs=["wet"])
    >>> module.outputs
    ['wet']
    >>> module(torch.tensor([[0.0], [0.5]])).tolist()
    [[0.5], [0.75]]
    >>> module.learned()
    {'sprinkler': 0.5}
    """

    given: Tensor
    open_rows: Tensor
    families: Tensor

    def __init__(
        self,
        grounding: Grounding,
        outputs: Sequence[tuple[object, ...]],
        logic: Logic,
        families: Mapping[int, object],
        inputs: Sequence[tuple[object, ...]] = (),
        learnable: Mapping[tuple[object, ...], float] | None = None,
    ) -> None:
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
        """The output atoms, in the order of the last axis of the output."""
        return list(map(written, self._outputs))

    def forward(self, truths: Tensor | None = None) -> Tensor:
        """Compute the truth values of the outputs from those of the inputs.

        Parameters
        ----------
        truths : Tensor of shape (..., n_inputs) or None, default=None
            A value between 0 and 1 for each of `inputs`. Leave it out if there are no inputs.

        Returns
        -------
        Tensor of shape (..., n_outputs)
            A value between 0 and 1 for each of `outputs`.

        Raises
        ------
        InstilError
            If the shape is wrong, a value is not between 0 and 1, or the values of mutually
            exclusive inputs sum to more than 1.
        """
        truths = self._checked(self.logits.new_empty(0) if truths is None else truths)
        batch = truths.shape[:-1]
        columns = truths.reshape(batch.numel(), len(self.inputs)).T
        learned = self.logits.sigmoid().to(truths.dtype).unsqueeze(1).expand(-1, batch.numel())
        given = self.given.to(truths.dtype).unsqueeze(1).expand(-1, batch.numel())
        sources = given.index_copy(0, self.open_rows, torch.cat([columns, learned]))
        return self.propagation(sources).T.reshape(*batch, len(self._outputs))

    def learned(self) -> dict[str, float]:
        """Return the current truth value of each learnable fact.

        Returns
        -------
        dict of str to float
            Each learnable fact, with its value between 0 and 1.
        """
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
