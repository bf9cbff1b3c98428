"""The training loop for tables. A single fit is a population of one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from instil.engine.adam import Adam, descend
from instil.engine.order import Order
from instil.engine.population import Population, restore, state
from instil.engine.rows import Rows, Store
from instil.engine.settings import Settings, is_cpu
from instil.errors import InstilError
from instil.nn.educated import Educated

ROUND = 8
"""Steps of the network for each step of the rules' thresholds and weights.

Those are few and move slowly, yet their gradient costs more than a small network's. Their
learning rate is eight times the network's, and a penalty is taken then too, eightfold.
"""

_FASTEST_RULE_RATE = 0.08
"""In standard deviations a step. Faster thresholds jump about, and never settle."""
_CHECK_EVERY = 3 * ROUND
_TRACED_STEPS = {0, ROUND, *(times * ROUND << power for times in (2, 3) for power in range(30))}
_LEAST_IMPROVEMENT = 0.02
"""In held-out loss, over the square root of the validation rows."""
_VALIDATION_ROWS_AT_ONCE = 256
_ROWS_READ_AT_ONCE = 16_384
"""Over all members. More, and the truths of the rules' literals would leave the cache."""
_CACHED_FLOATS = 750_000
_MOST_FLOATS = 50_000_000
_MOST_FLOATS_ON_GPU, _MOST_MEMBERS_ON_GPU = 200_000_000, 8192


@dataclass(frozen=True, eq=False)
class Member:
    module: Educated
    rows: Rows
    steps: int
    seed: int = 0
    decay: float = 0.0
    """The weight of ½‖w‖² in the loss."""
    training: np.ndarray | None = None
    """Positions in `rows`; by default, all."""
    validation: np.ndarray | None = None
    """With these, the checkpoint is the state that did best on them."""
    team: object = None
    """Members of one team, such as the folds of a candidate, are validated together and stop
    together. They have equal `steps`."""
    traced: bool = False
    """Whether the checkpoint has a trail."""
    buffers: Mapping[int, Tensor | float] = field(default_factory=dict)
    """Values in which it differs from its module, by their places in the module's `state`."""


@dataclass(frozen=True, eq=False)
class Checkpoint:
    state: Sequence[Tensor]
    steps: int
    """The step that `state` is from."""
    loss: float
    error: float
    """Like `loss`, on the validation rows of the team; NaN without them."""
    diverged: bool
    trail: Mapping[int, Sequence[Tensor]]
    """The state after some of the earlier steps."""
    batch_size: int

    def load(self, module: Educated) -> Educated:
        return restore(module, self.state)


def train(members: Sequence[Member], settings: Settings) -> list[Checkpoint]:
    """Train each member with Adam, just as if it trained alone. Their modules are unchanged.

    The modules have one shape, and either all or none have validation rows.
    """
    teams: dict[object, list[Member]] = {}
    for member in sorted(members, key=lambda member: (-member.steps, member.decay > 0)):
        teams.setdefault(member.team or member, []).append(member)
    checkpoints: dict[Member, Checkpoint] = {}
    with without_denormals():
        for population in _populations(list(teams.values()), settings):
            checkpoints.update(zip(population, _Run(population, settings).finish(), strict=True))
    return [checkpoints[member] for member in members]


def _populations(teams: list[list[Member]], settings: Settings) -> Iterator[list[Member]]:
    if teams:
        size = population_size(teams[0][0].module, settings.batch_size, settings.device)
        count = min(len(teams), -(-sum(map(len, teams)) // size))
        for places in np.array_split(range(len(teams)), count):
            yield [member for place in places for member in teams[place]]


def population_size(module: Educated, batch_size: int, device: str = "cpu") -> int:
    """Enough members to share the cost of dispatch, and few enough to stay in the cache."""
    floats = sum(tensor.numel() for tensor in state(module)) * (1 + batch_size / 64)
    if not is_cpu(device):
        return int(np.clip(_MOST_FLOATS_ON_GPU // floats, 1, _MOST_MEMBERS_ON_GPU))
    return int(max(1, min(np.clip(_CACHED_FLOATS // floats, 48, 512), _MOST_FLOATS // floats)))


@contextmanager
def without_denormals() -> Iterator[None]:
    """Adam's moments decay into denormal numbers, which slow a processor tenfold."""
    was_flushing = torch.tensor(1e-39).mul(1).item() == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


class _Run:
    """Members step together, and each leaves the population when it is done."""

    def __init__(self, members: Sequence[Member], settings: Settings) -> None:
        self.members = members
        self.settings = settings
        self.device = torch.device(settings.device)
        self.on_cpu = is_cpu(settings.device)
        seeds = [member.seed for member in members]
        self.population = Population([member.module for member in members], seeds, self.device)
        for number, member in enumerate(members):
            for place, value in member.buffers.items():
                self.population.tensors[place][number] = value
        self.store = Store(
            [m.rows for m in members], self.device, members[0].module.reads_rows_last
        )
        self.order = Order(
            [np.arange(len(m.rows)) if m.training is None else m.training for m in members],
            seeds,
            self.store.offsets,
        )
        self.active = np.arange(len(members))
        self.teams = pd.factorize(np.array([m.team or m for m in members], dtype=object))[0]
        self.step = 0
        self.last_steps = np.array([member.steps for member in members])
        decays = torch.tensor([float(member.decay) for member in members], device=self.device)
        if not self.population.weights:
            raise InstilError(
                "The network has no trainable parameter. Unfreeze at least one layer."
            )
        population, rate = self.population, settings.learning_rate
        self.optimisers = [
            Adam(population, population.weights, rate, decays),
            Adam(population, population.rules, min(rate * ROUND, _FASTEST_RULE_RATE), decays),
        ]
        self.kept = [tensor.detach().clone() for tensor in self.population.tensors]
        self.trails: list[dict[int, list[Tensor]]] = [{} for _ in members]
        self.kept_steps = np.zeros(len(members), dtype=int)
        self.validation = self._validation_rows()
        self.losses, self.errors = np.full((2, len(members)), np.inf if self.validation else np.nan)

    def _validation_rows(self) -> tuple[Tensor, Tensor] | None:
        """`[members, rows]`, padded, and the share of each row in its member's loss."""
        held_out = [m.validation for m in self.members if m.validation is not None]
        if not held_out:
            return None
        sizes = np.array([[len(rows)] for rows in held_out])
        padded = np.stack([np.resize(rows, sizes.max()) for rows in held_out])
        shares = ((np.arange(sizes.max()) < sizes) / sizes).astype(np.float32)
        rows = torch.from_numpy(padded + self.store.offsets[:, None])
        return rows.to(self.device), torch.from_numpy(shares).to(self.device)

    @torch.enable_grad()
    def finish(self) -> list[Checkpoint]:
        self.population.module.train()
        while len(self.active):
            if self.step in _TRACED_STEPS:
                self._trace()
            left = self.last_steps[self.active] - self.step
            self._round(min(ROUND - self.step % ROUND, int(left.min())))
            done = self.last_steps[self.active] == self.step
            if not self.validation:
                self._keep_weights(done)
            elif (due := done | (self.step % _CHECK_EVERY == 0)).any():
                done |= due & self._validate(due, *self.validation)
            if done.any():
                self._retire(done)
        self.population.notify_of_lost_state()
        return self._checkpoints()

    def _trace(self) -> None:
        for place, member in enumerate(self.active.tolist()):
            if self.members[member].traced:
                tensors = (tensor.detach()[place] for tensor in self.population.tensors)
                self.trails[member][self.step] = [each.to("cpu", copy=True) for each in tensors]

    def _round(self, batches: int) -> None:
        """A step of the network for each batch, and one of the rules, from the last batch."""
        module, size = self.population.module, self.settings.batch_size
        taken = self.order.take(batches * size)
        fetched = self.store.fetch(torch.from_numpy(taken).to(self.device))
        at_once = max(1, _ROWS_READ_AT_ONCE // (size * len(taken))) if self.on_cpu else batches
        with torch.no_grad():
            read = map(module.read, fetched.prepared.split(at_once * size, dim=1))
            signals = [batch for each in read for batch in each.split(size, dim=1)]
        steps = zip(fetched.inputs(size), signals, fetched.targets.split(size, dim=1), strict=True)
        for x, signal, targets in steps:
            self.step += 1
            if self.step % ROUND:
                descend(module.objective(x, signal, targets), self.optimisers[:1])
            else:
                signal = module.read(fetched.prepared[:, -size:])
                descend(
                    module.objective(x, signal, targets) + ROUND * module.penalty(x, signal),
                    self.optimisers,
                )

    @torch.no_grad()
    def _validate(self, due: np.ndarray, rows: Tensor, shares: Tensor) -> np.ndarray:
        """Keep the weights of members that have improved. Returns those that should stop."""
        module = self.population.module.eval()
        total = torch.zeros(2, len(self.active), device=self.device)
        active = torch.tensor(self.active, device=self.device)
        for block, weights in zip(
            rows[active].split(_VALIDATION_ROWS_AT_ONCE, dim=1),
            shares[active].split(_VALIDATION_ROWS_AT_ONCE, dim=1),
            strict=True,
        ):
            fetched = self.store.fetch(block)
            (x,) = fetched.inputs(_VALIDATION_ROWS_AT_ONCE)
            validated = module.validate(x, module.read(fetched.prepared), fetched.targets)
            total += (torch.stack(validated) * weights).sum(-1)
        module.train()
        teams = self.teams[self.active]
        sizes = np.bincount(teams)[teams]
        losses, errors = (np.bincount(teams, each)[teams] / sizes for each in total.cpu().numpy())
        validating = np.bincount(teams, (shares[active] > 0).sum(1).cpu().numpy())[teams]
        improved = due & (losses < self.losses[self.active] - _LEAST_IMPROVEMENT / validating**0.5)
        self.losses[self.active[improved]] = losses[improved]
        self.errors[self.active[improved]] = errors[improved]
        self._keep_weights(improved)
        waited = self.step - self.kept_steps[self.active]
        return waited >= max(self.settings.patience, self.step // 3)

    def _keep_weights(self, chosen: np.ndarray) -> None:
        if chosen.any():
            members = torch.from_numpy(self.active[chosen]).to(self.device)
            places = torch.from_numpy(np.flatnonzero(chosen)).to(self.device)
            for kept, tensor in zip(self.kept, self.population.tensors, strict=True):
                kept[members] = tensor.detach()[places]
            self.kept_steps[self.active[chosen]] = self.step

    def _retire(self, done: np.ndarray) -> None:
        staying = torch.from_numpy(np.flatnonzero(~done)).to(self.device)
        self.order.keep(np.flatnonzero(~done))
        self.population.keep(staying)
        for optimiser in self.optimisers:
            optimiser.keep(staying)
        self.active = self.active[~done]

    def _checkpoints(self) -> list[Checkpoint]:
        kept = [tensor.cpu() for tensor in self.kept]
        weights = [kept[place] for place in self.population.weights + self.population.rules]
        finite = torch.stack([w.reshape(len(w), -1).isfinite().all(1) for w in weights]).all(0)
        diverged = ~finite.numpy() | np.isinf(self.losses)
        states = zip(*(tensor.unbind() for tensor in kept), strict=True)
        figures = (each.tolist() for each in (self.kept_steps, self.losses, self.errors, diverged))
        trails = (
            {step: each for step, each in trail.items() if step < last}
            for trail, last in zip(self.trails, self.kept_steps, strict=True)
        )
        sizes = [self.settings.batch_size] * len(self.members)
        return [Checkpoint(*each) for each in zip(states, *figures, trails, sizes, strict=True)]
