"""A seeded, untrained module with the rows that it will train on."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from instil.data.sample import Sample, mixed_rows
from instil.data.target import UNLABELLED
from instil.engine.rows import Rows
from instil.engine.settings import Recipe
from instil.engine.trainer import Member
from instil.errors import InstilError
from instil.knowledge.knowledge import Knowledge
from instil.methods.anchor.anchored_classes import AnchorClassifier
from instil.nn.educated import Educated, Injector
from instil.nn.heads import NumberOutputs
from instil.nn.mlp import MLP
from instil.nn.module_adapter import Foreign
from instil.nn.network_adapter import raw_outputs

_ENOUGH_ROWS = 1000
_MADE_PER_ROW = 8
_ROWS_TO_PROBE = 256


class Trial(NamedTuple):
    training: Sample
    knowledge: Knowledge
    """Fitted on `training` alone."""
    seed: int
    weights: np.ndarray | None = None
    traced: bool = False
    """Whether to keep states from along the way, for a learning curve."""


@dataclass(frozen=True, eq=False)
class Task:
    knowledge: Knowledge
    module: Educated
    rows: Rows
    strata: np.ndarray
    """As `Sample.strata`."""
    seed: int
    rule_error: float | None
    """The share of labels that the rules alone get wrong, where the method asks."""
    traced: bool

    def member(self, module: Educated, steps: int, decay: float = 0.0, **rest: Any) -> Member:
        return Member(module, self.rows, steps, self.seed, decay, traced=self.traced, **rest)

    @property
    def labelled(self) -> int:
        return int(np.count_nonzero(self.strata != UNLABELLED))


def make_task(injector: Injector, trial: Trial, recipe: Recipe) -> Task:
    sample, knowledge, seed, weights, traced = trial
    module = build(injector, knowledge, recipe, seed, sample)
    if weights is not None and isinstance(module, Foreign):
        raise InstilError("This injector's loss takes no weights. Fit without them.")
    if not (module.learns_from_unlabelled or sample.labelled.all()):
        kept = np.flatnonzero(sample.labelled)
        sample, weights = sample.take(kept), None if weights is None else weights[kept]
    if module.wants_recombined_rows:
        sample = _with_recombined_rows(sample, np.random.default_rng(seed))
        weights = None if weights is None else np.pad(weights, (0, len(sample) - len(weights)))
    rule_error = None
    if isinstance(module, AnchorClassifier):
        rule_error = float(np.mean(knowledge.conclude(sample.values).argmax(1) != sample.labels))
    rows = Rows.of(sample, knowledge, module, weights)
    return Task(knowledge, module, rows, sample.strata, seed, rule_error, traced)


def build(
    injector: Injector, knowledge: Knowledge, recipe: Recipe, seed: int, probe: Sample | None = None
) -> Educated:
    """With one seed, every injector starts from the same network. Global state is untouched."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network: Any = None
        if not getattr(injector, "builds_network", False):
            network = _network(knowledge, recipe)
        is_fitted = bool(probe and network and recipe.network) and _predicts(
            network, knowledge, probe
        )
        module = injector.inject(network, knowledge)
    educated = module if isinstance(module, Educated) else Foreign(module, knowledge)
    for part in () if is_fitted else module.modules():
        if isinstance(part, NumberOutputs):
            part.rescale()
    return educated


def _network(knowledge: Knowledge, recipe: Recipe) -> nn.Module:
    inputs, outputs = knowledge.encoder.width, knowledge.target.outputs
    if recipe.network is None:
        return MLP([inputs, *recipe.hidden, outputs])
    if isinstance(recipe.network, nn.Module):
        return deepcopy(recipe.network).cpu()
    if not isinstance(made := recipe.network(inputs, outputs), nn.Module):
        raise InstilError(f"network= returned {type(made).__name__}, not a torch.nn.Module.")
    return made


@torch.no_grad()
def _predicts(network: nn.Module, knowledge: Knowledge, probe: Any) -> bool:
    """Try a user's network. True if it already gives the target's numbers, in their own unit."""
    rows = probe.take(np.flatnonzero(probe.labelled)[:_ROWS_TO_PROBE])
    x = torch.from_numpy(knowledge.encoder.transform(rows.values))
    try:
        raw = raw_outputs(lambda: network.eval()(x), knowledge.target)
    except (RuntimeError, IndexError) as error:
        raise InstilError(
            f"The network cannot read the table's inputs, float32 [rows, {x.shape[1]}]: {error}\n"
            "Make it float32. Choose its columns with inputs=, or pass a function "
            "(inputs, outputs) -> network."
        ) from error
    return knowledge.target.is_numeric and np.mean((raw[0].numpy() - rows.labels) ** 2) < np.var(
        rows.labels
    )


def _with_recombined_rows(sample: Sample, random: np.random.Generator) -> Sample:
    """Top a small table up with unlabelled rows, each taking its cells from two real ones."""
    count = min(_MADE_PER_ROW * len(sample), _ENOUGH_ROWS - len(sample))
    if count <= 0:
        return sample
    donors = mixed_rows(len(sample), (count, sample.values.shape[1]), 0.5, random)
    children = np.take_along_axis(sample.values, donors, axis=0)
    return sample.extended(children, sample.target.codes([None] * count))
