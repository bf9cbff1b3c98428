"""A program's constraints on the outputs of a network."""

from collections.abc import Iterable
from functools import partial
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from instil.errors import InstilError, suggest
from instil.language.source import Mistake
from instil.relational.dependencies import atoms_in, defined_by
from instil.relational.ground_terms import as_atom, signature, written
from instil.relational.probability.answers import ROUNDING, conditional, impossible
from instil.relational.probability.inference import Inference, applied
from instil.relational.probability.sums import ALWAYS, NEVER
from instil.relational.program import LIMIT, Program


class ConstraintLayer(nn.Module):
    r"""A last layer whose answers never break a program's constraints.

    A network gives a logit for each label. The layer takes the labels as independent, and then
    conditions on the constraints ``:- body.``, exactly. It has no parameters of its own.

    Parameters
    ----------
    program : Program
        The constraints, with any facts and rules that they need.
    labels : iterable of str
        The atom that each of the network's outputs stands for, in order. No rule may conclude one.
    exclusive : iterable of str, default=()
        Patterns, each matching labels of which exactly one holds. Their logits go through a
        softmax, and the others through a sigmoid.
    limit : int, default=1_000_000
        The limit on the program's size, as in `Program.query`.

    Attributes
    ----------
    labels : list of str
        The atoms, in the order of the last axis.

    Examples
    --------
    >>> import torch
    >>> from instil import ConstraintLayer, Program
    >>> layer = ConstraintLayer(Program.parse(r":- dog, \+ animal."), ["dog", "animal"])
    >>> layer(torch.zeros(2))
    tensor([0.3333, 0.6667])
    >>> layer.likeliest(torch.tensor([2.0, -1.0]))
    tensor([True, True])
    """

    rows: Tensor
    others: Tensor
    is_shared: Tensor
    stated: Tensor

    def __init__(
        self,
        program: Program,
        labels: Iterable[str],
        *,
        exclusive: Iterable[str] = (),
        limit: int = LIMIT,
    ) -> None:
        super().__init__()
        if not isinstance(program, Program):
            raise InstilError("ConstraintLayer takes a program: use Program.parse or Program.read.")
        labels = [labels] if isinstance(labels, str) else list(labels)
        module = program.compile(inputs=labels, outputs=labels, exclusive=exclusive, limit=limit)
        if concluded := module._concluded_inputs:
            raise InstilError(
                f"A rule concludes the label {concluded[0]}, which the network gives. Write a "
                f"constraint instead, as in ':- body, \\+ {concluded[0]}.'"
            )
        _check_constraints(program, module.inputs)
        inference = cast(Inference, module._inference)
        self.labels, self._choices = module.inputs, inference.choices
        self._marginals, self._allowed = inference.sums, inference.sums.of([-1])
        if self._allowed.roots[0] == NEVER:
            raise impossible()
        owners, stated = inference.owners, self._choices.weights(inference.stated, ROUNDING)[0]
        is_shared = self._choices.is_several[owners]
        self._has_softmax = bool(is_shared.any())
        buffers = {
            "rows": torch.tensor(inference.rows),
            "others": torch.tensor(len(self._choices.rows) + owners),
            "is_shared": torch.tensor(is_shared)[:, None],
            "stated": torch.tensor(stated).log(),
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)

    def forward(self, logits: Tensor) -> Tensor:
        """Give each label's probability, given that no constraint is broken.

        Parameters
        ----------
        logits : Tensor of shape (..., n_labels)
            The network's outputs, before any sigmoid or softmax.

        Returns
        -------
        Tensor of shape (..., n_labels)
            The marginals. A label that implies another is never the likelier of the two.
        """
        marginals = partial(conditional, self._marginals, takes_logs=True)
        found = applied(marginals, self._log_weights(logits).T, self._marginals)
        return found.reshape(logits.shape).to(logits.dtype)

    def semantic_loss(self, logits: Tensor) -> Tensor:
        """Give minus the log-probability that the network's own labels keep the constraints.

        Parameters
        ----------
        logits : Tensor of shape (..., n_labels)
            The network's outputs. The rows need no labels.

        Returns
        -------
        Tensor of shape (...)
            The loss of each row (Xu et al., 2018), to add to any other.
        """
        return self._shaped(-self._log_allowed(self._log_weights(logits)), logits)

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Give minus the log-probability of the true labels under this layer.

        Parameters
        ----------
        logits : Tensor of shape (..., n_labels)
            The network's outputs.
        labels : Tensor of shape (..., n_labels)
            1 for each label that holds, and 0 for each other.

        Returns
        -------
        Tensor of shape (...)
            The loss of each row.

        Raises
        ------
        InstilError
            If a row's labels break a constraint, and so have no probability.
        """
        logs = self._log_weights(logits)
        if labels.shape != logits.shape or not ((labels == 0) | (labels == 1)).all():
            raise InstilError("The labels are 0 or 1, and have the shape of the logits.")
        holds = labels.reshape(-1, len(self.labels)).T.to(logs)
        is_alone = ~self.is_shared
        seen = self._weights(holds.log(), torch.where(is_alone, (1 - holds).log(), -torch.inf))
        known = self._allowed.evaluate(seen.cpu().numpy(), np.logaddexp)[self._allowed.roots[0]]
        allowed = torch.from_numpy(known).to(logs)
        counts = torch.zeros_like(seen).index_add(0, self.others, holds)[self.others]
        if len(broken := (allowed.isneginf() | (~is_alone & (counts != 1)).any(0)).nonzero()):
            raise InstilError(
                f"The labels at index {int(broken[0])} break a constraint, or do not have exactly "
                "one true label in an exclusive group. Correct them, or the constraint."
            )
        absent = torch.where(is_alone, logs[self.others], 0)
        own = torch.where(holds > 0, logs[self.rows], absent).sum(0)
        return self._shaped(self._log_allowed(logs) - own - allowed, logits)

    @torch.no_grad()
    def likeliest(self, logits: Tensor) -> Tensor:
        """Give the likeliest whole labelling that breaks no constraint.

        Parameters
        ----------
        logits : Tensor of shape (..., n_labels)
            The network's outputs.

        Returns
        -------
        Boolean Tensor of shape (..., n_labels)
            If the program has uncertain facts too, these are the labels of its likeliest world.
        """
        logs, sums = self._log_weights(logits).cpu().numpy(), self._allowed
        owners = np.append(self._choices.owners, np.arange(len(self._choices.members)))
        order, batch = np.argsort(owners, kind="stable"), np.arange(logs.shape[1])
        # A choice that a path skips takes its best outcome, so that outcome's log is shifted to 0.
        peaks, taken = _best(logs[order], owners[order])
        logs, taken = logs - peaks[owners], order[taken]
        values = sums.evaluate(logs, np.maximum)
        nodes = np.full(len(batch), sums.roots[0])
        best = values[sums.roots[0]]
        if np.isneginf(best).any():
            raise impossible()
        edges = _best(values[sums.children] + logs[sums.weights], sums.parents)[1]
        while len(batch := batch[nodes[batch] != ALWAYS]):
            edge = edges[nodes[batch] - ALWAYS - 1, batch]
            taken[owners[sums.weights[edge]], batch] = sums.weights[edge]
            nodes[batch] = sums.children[edge]
        rows = self.rows.cpu().numpy()
        found = torch.from_numpy(taken[owners[rows]] == rows[:, None])
        return found.T.reshape(logits.shape).to(logits.device)

    def _log_weights(self, logits: Tensor) -> Tensor:
        if not (isinstance(logits, Tensor) and logits.is_floating_point()):
            raise InstilError("The layer takes a torch tensor of floating-point logits.")
        if logits.shape[-1:] != (len(self.labels),):
            raise InstilError(
                f"The layer has {len(self.labels)} labels, and got the shape "
                f"{tuple(logits.shape)}. Pass a real logit for each, on the last axis."
            )
        if logits.isnan().any():
            raise InstilError("Some logits are NaN. The network's training may have diverged.")
        scores = logits.reshape(-1, len(self.labels)).T.double()
        holds, fails = nn.functional.logsigmoid(scores), nn.functional.logsigmoid(-scores)
        if self._has_softmax:
            zeros = scores.new_zeros(len(self.stated), scores.shape[1])
            places = self.others[:, None].expand_as(scores)
            peaks = zeros.scatter_reduce(0, places, scores.detach(), "amax", include_self=False)
            shifted = scores - peaks[self.others]
            totals = zeros.index_add(0, self.others, shifted.exp())[self.others]
            holds = torch.where(self.is_shared, shifted - totals.log(), holds)
            fails = fails.masked_fill(self.is_shared, -torch.inf)
        return self._weights(holds, fails)

    def _weights(self, holds: Tensor, fails: Tensor) -> Tensor:
        stated = self.stated.to(holds.dtype).expand(-1, holds.shape[1])
        return stated.index_copy(0, self.rows, holds).index_copy(0, self.others, fails)

    def _log_allowed(self, logs: Tensor) -> Tensor:
        allowed = partial(conditional, self._allowed, takes_logs=True, gives_logs=True)
        return applied(allowed, logs.T, self._allowed)[:, 0]

    @staticmethod
    def _shaped(losses: Tensor, logits: Tensor) -> Tensor:
        return losses.reshape(logits.shape[:-1]).to(logits.dtype)


def _check_constraints(program: Program, labels: list[str]) -> None:
    """Refuse a constraint on an unknown atom. A misspelt label would silently never hold."""
    known, defined = set(labels), defined_by(*program.clauses)
    bodies = (clause.body for clause in program.clauses if clause.head is None)
    for goal in (goal for body in bodies for goal in atoms_in(body)):
        atom = as_atom(goal)
        if (
            atom
            and signature(goal) not in defined | {("fail", 0)}
            and (name := written(atom)) not in known
        ):
            mistake = Mistake(f"{name} is not a label. {suggest(name, labels)}", goal.span)
            raise program.source.error([mistake])


def _best(scores: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each run of equal `groups`, the highest of its `[rows, batch]`, and the row of that."""
    if not len(groups):
        return scores, scores.astype(int)
    is_first = np.diff(groups, prepend=-1) > 0
    peaks = np.maximum.reduceat(scores, starts := np.flatnonzero(is_first))
    rows = np.where(scores == peaks[is_first.cumsum() - 1], np.arange(len(groups))[:, None], 0)
    return peaks, np.maximum.reduceat(rows, starts)
