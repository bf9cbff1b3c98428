"""A ground program as a torch module."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from instil.errors import InstilError
from instil.knowledge.circuit.logics import Logic
from instil.relational.ground_terms import written
from instil.relational.grounding import Grounding
from instil.relational.probability.inference import Inference
from instil.relational.probability.sweeps import summing
from instil.relational.program import LIMIT
from instil.relational.propagation import Propagation
from instil.relational.schedule import FALSE, Schedule

_SLACK, _ROUNDING = 1e-4, 1e-6


class CompiledProgram(nn.Module):
    """A relational program as a differentiable torch module.

    It maps the probabilities, or fuzzy truths, of some facts to those of the atoms that follow from
    them, so a loss on the conclusions can train a network that supplies the facts. Gradients are of
    the first order only. `Program.compile` returns it, so there is no need to call the class.

    Parameters
    ----------
    grounding : Grounding
        The ground program. Its first clauses are the `inputs`, and then the `learnable` facts.
    outputs : sequence of tuple
        The ground atoms whose truth values are returned, each as (predicate, *arguments).
    logic : Logic or None
        How fuzzy truths combine, or None for probabilities.
    families : mapping of int to object
        The group of each mutually exclusive fact, by the fact's number in the grounding.
    inputs : sequence of tuple, default=()
        The facts whose truth values are passed in.
    learnable : mapping of tuple to float, or None, default=None
        The facts whose truth values are parameters, each with its initial value.
    limit : int, default=1_000_000
        The limit on the size of the decision diagrams.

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

    def __init__(
        self,
        grounding: Grounding,
        outputs: Sequence[tuple[object, ...]],
        logic: Logic | None,
        families: Mapping[int, object],
        inputs: Sequence[tuple[object, ...]] = (),
        learnable: Mapping[tuple[object, ...], float] | None = None,
        limit: int = LIMIT,
    ) -> None:
        super().__init__()
        learnable = learnable or {}
        self.inputs, self._outputs = list(map(written, inputs)), outputs
        self.learnable = list(map(written, learnable))
        numbers = grounding.numbers
        wanted = [numbers.get(each) for each in outputs]
        opened = grounding.opened(len(inputs) + len(learnable))
        self._concluded_inputs = [
            written(a) for a in inputs if len(grounding.bodies[numbers[a]]) > 1
        ]
        self._inference = None
        if logic is None:
            groups = grounding.exclusive_markers(families)
            self._inference = Inference(grounding, wanted, groups, opened, limit)
        else:
            grounding.check_is_fuzzy()
            schedule = Schedule(grounding, filter(None, wanted), families)
            nodes = [schedule.node_of[each] if each else FALSE for each in wanted]
            self.propagation = Propagation(schedule, nodes, logic, explores=bool(learnable))
            given = torch.tensor([0.0, 1.0, *grounding.chances.values()], dtype=torch.float64)
            rows = torch.tensor([schedule.node_of[marker] for marker in opened], dtype=torch.long)
            self.register_buffer("given", given, persistent=False)
            self.register_buffer("open_rows", rows, persistent=False)

        own = [families.get(numbers[atom]) for atom in inputs]
        numbered = {family: at for at, family in enumerate(dict.fromkeys([None, *own]))}
        places = np.array([numbered[family] for family in own], dtype=int)
        self._families = summing(places)[1:] if len(numbered) > 1 else None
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
        return self._run(truths, in_logs=False)

    def log_prob(self, truths: Tensor | None = None) -> Tensor:
        """Compute the logarithms of the outputs' probabilities, however small those are.

        A sigmoid or a softmax in float32 rounds a confident network's outputs to exactly 0 and 1.
        To avoid that, apply it to ``logits.double()``.

        Parameters
        ----------
        truths : Tensor of shape (..., n_inputs) or None, default=None
            As for `forward`.

        Returns
        -------
        Tensor of shape (..., n_outputs)
            Minus infinity only for an output that is impossible.

        Raises
        ------
        InstilError
            If the logic is fuzzy, and so gives no probabilities.
        """
        if not self._inference:
            raise InstilError(
                "A fuzzy logic gives truth values, not probabilities. For log_prob, use "
                "logic='probability'."
            )
        return self._run(truths, in_logs=True)

    def _run(self, truths: Tensor | None, *, in_logs: bool) -> Tensor:
        truths = self._checked(self.logits.new_empty(0) if truths is None else truths)
        batch = truths.shape[:-1]
        rows = truths if len(batch) == 1 else truths.reshape(batch.numel(), len(self.inputs))
        if self.learnable:
            rows = torch.cat([rows, self.logits.to(rows.dtype).sigmoid().expand(len(rows), -1)], 1)
        if self._inference:
            rows = self._inference.normalised(rows) if self.learnable else rows
            # Inputs of float64 may have come from a softmax of float32.
            rounding = min(max(4 * torch.finfo(rows.dtype).eps, _ROUNDING), 100 * _SLACK)
            found = self._inference(rows, rounding, in_logs)
        else:
            given = self.given.to(rows.dtype).unsqueeze(1).expand(-1, len(rows))
            found = self.propagation(given.index_copy(0, self.open_rows, rows.T)).T
        return found if len(batch) == 1 else found.reshape(*batch, len(self._outputs))

    def learned(self) -> dict[str, float]:
        """Return the current truth value of each learnable fact.

        Returns
        -------
        dict of str to float
            Each learnable fact, with its value between 0 and 1.
        """
        truths = torch.cat([self.logits.new_zeros(len(self.inputs)), self.logits.sigmoid()])[None]
        truths = self._inference.normalised(truths) if self._inference else truths
        return dict(zip(self.learnable, truths[0, len(self.inputs) :].tolist(), strict=True))

    def _checked(self, truths: Tensor) -> Tensor:
        truths = torch.as_tensor(truths, device=self.logits.device)
        if truths.shape[-1:] != (len(self.inputs),):
            raise InstilError(
                f"The program has {len(self.inputs)} inputs, and got the shape "
                f"{tuple(truths.shape)}. Pass a truth for each of them, on the last axis."
            )
        cells = truths.detach().to("cpu", torch.float64).numpy()
        if not (cells.min(initial=0) >= -_SLACK and cells.max(initial=0) <= 1 + _SLACK):
            raise InstilError(
                "Truths lie between 0 and 1, and some inputs do not. Pass a network's outputs "
                "through a sigmoid or a softmax."
            )
        totals = (
            None
            if self._families is None
            else self._families @ cells.reshape(-1, len(self.inputs)).T
        )
        if totals is not None and totals.max(initial=0) > 1 + 100 * _SLACK:
            raise InstilError(
                "The truths of exclusive inputs sum to more than 1. Give each softmax a pattern of "
                "its own, such as 'digit(first, _)'."
            )
        return truths if truths.is_floating_point() else truths.to(self.logits.dtype)
