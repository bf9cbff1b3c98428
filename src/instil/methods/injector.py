"""A method that puts the rules into a network, and trains it on the population trainer."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

from instil.data.sample import Sample
from instil.engine.rows import Rows
from instil.engine.settings import Settings, is_cpu
from instil.engine.trainer import Checkpoint, population_size
from instil.errors import InstilError
from instil.knowledge.knowledge import Knowledge
from instil.language.syntax import Clause, Declaration
from instil.methods.interface import Method, TrainingSet, Workload
from instil.methods.network_predictor import NetworkPredictor
from instil.methods.predictor import Predictor
from instil.methods.training import Fit, train_together
from instil.methods.tuning import Tuner
from instil.nn.educated import Educated
from instil.nn.heads import NumberHead
from instil.nn.mlp import MLP
from instil.nn.module_adapter import ModuleAdapter
from instil.nn.network_adapter import raw_outputs

_ROWS_TO_PROBE = 256
_BYTES_AT_ONCE, _BYTES_AT_ONCE_ON_GPU = 900e6, 4e9
_BYTES_OF_POSITIONS = 24
"""The bytes per row and network, for its label and its positions in the data and a shuffle."""
_USUAL_CANDIDATES = 4


class Injector(Method, ABC):
    """A method that puts the rules into a network. Subclass it and write `inject`.

    Instil builds the network, tunes it and trains it, together with all the other networks of
    a study. To tune settings of your own, also write `tuner`.

    Attributes
    ----------
    builds_network : bool
        Whether `inject` makes its own network, and so gets None for one. False by default.

    Examples
    --------
    >>> import instil
    >>> class Nudged(nn.Module):
    ...     def __init__(self, network, knowledge):
    ...         super().__init__()
    ...         self.network, self.truths = network, instil.RuleTruths(knowledge)
    ...         self.register_buffer("strength", torch.tensor(1.0))
    ...     def forward(self, x, facts):
    ...         return self.network(x) + self.strength * self.truths(facts)
    ...     def loss(self, x, y, facts):
    ...         return nn.functional.cross_entropy(self(x, facts), y)
    >>> class Nudge(instil.Injector):
    ...     def inject(self, network, knowledge):
    ...         return Nudged(network, knowledge)
    ...     def tuner(self, settings):
    ...         return instil.Tuner(settings, strength=[1.0, 4.0])
    >>> X, y, theory = instil.load_dataset("iris")
    >>> instil.RuleClassifier(theory, method=Nudge(), random_state=0).fit(X, y).score(X, y) > 0.9
    True
    """

    builds_network: ClassVar[bool] = False

    @abstractmethod
    def inject(self, network: nn.Module, knowledge: Knowledge) -> nn.Module:
        """Put the rules into a network.

        Parameters
        ----------
        network : torch.nn.Module
            Any network, trained or not. Instil's injectors copy it, and never change it.
        knowledge : Knowledge
            The theory, as `Theory.bind` gives it.

        Returns
        -------
        torch.nn.Module
            A module with `forward(x, facts)` and `loss(x, y, facts)`. Those of Instil's own
            injectors also have `predict_proba(x, facts)`.
        """

    def tuner(self, settings: Settings) -> Tuner:
        """Say what is tuned. By default that is the weight decay and the length of training.

        Parameters
        ----------
        settings : Settings
            The user's options for networks.

        Returns
        -------
        Tuner
            It lists the candidates of each fit, and chooses among them.
        """
        return Tuner(settings)

    def _checked_tuner(self, settings: Settings) -> Tuner:
        if not isinstance(tuner := self.tuner(settings), Tuner):
            raise InstilError(f"tuner must return an instil.Tuner, not a {type(tuner).__name__}.")
        return tuner

    def fit(
        self, training_sets: Iterable[TrainingSet], settings: Settings
    ) -> Iterator[Predictor | None]:
        tuner = self._checked_tuner(settings)
        fits = [
            Fit(self.build(each.knowledge, settings, each.seed, each.sample), each, tuner)
            for each in training_sets
        ]
        # Modules can train together if they read the same circuit, or none.
        alike: dict[object, list[Fit]] = defaultdict(list)
        for fit in fits:
            alike[fit.module.reads_facts and fit.module.knowledge.circuit].append(fit)
        trained: dict[Fit, Checkpoint] = {}
        for group in alike.values():
            trained.update(zip(group, train_together(group, tuner), strict=True))
        for fit in fits:
            best = trained[fit]
            yield None if best.diverged else self.predictor(best.load(fit.module), best)

    def predictor(self, module: Educated, checkpoint: Checkpoint | None = None) -> Predictor:
        return NetworkPredictor(module, checkpoint)

    def restore(
        self, knowledge: Knowledge, settings: Settings, arrays: Mapping[str, np.ndarray]
    ) -> Predictor:
        module = self.build(knowledge, settings, seed=0)
        try:
            module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        except RuntimeError as error:
            raise InstilError(
                f"The saved weights do not fit this network. Pass the one that was trained. {error}"
            ) from None
        return self.predictor(module.eval())

    def unmet(self, knowledge: Knowledge, settings: Settings) -> list[Declaration | Clause]:
        """Directions and stated risks, since a network treats every rule as certain."""
        risks = [rule.clause for rule in knowledge.circuit.rules if rule.risk is not None]
        return [*super().unmet(knowledge, settings), *risks]

    def workload(self, training: TrainingSet, settings: Settings) -> Workload:
        """How many fits to train at once: a full population, or as many as fit in memory.

        This builds a module, so an injector's errors are raised before any training.
        """
        sample, knowledge, on_cpu = training.sample, training.knowledge, is_cpu(settings.device)
        module = self.build(knowledge, settings, training.seed, sample)
        is_tuned = len(self._checked_tuner(settings).candidates(module.injected, training)) > 1
        fits = population_size(module, settings.batch_size, settings.device)
        if is_tuned:
            fits = Workload().fits if on_cpu else fits // _USUAL_CANDIDATES
        # Rows are held twice: as they were made, and packed with those of the population.
        row = 2 * Rows.of(sample.take(np.arange(2)), knowledge, module).bytes_per_row
        row += _BYTES_OF_POSITIONS * (_USUAL_CANDIDATES if is_tuned else 1)
        room = (_BYTES_AT_ONCE if on_cpu else _BYTES_AT_ONCE_ON_GPU) // (row * settings.rows)
        return Workload(int(max(1, min(fits, room))), 1.3 if module.reads_facts else 1.0, on_cpu)

    def build(
        self, knowledge: Knowledge, settings: Settings, seed: int, probe: Sample | None = None
    ) -> Educated:
        """Build an untrained module, without changing torch's global random state.

        With the same seed, every injector starts from the same network.
        """
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            network: Any = None if self.builds_network else _network(knowledge, settings)
            is_own = network is not None and settings.network is not None
            is_fitted = is_own and probe is not None and _predicts(network, knowledge, probe)
            module = self.inject(network, knowledge)
            educated = module if isinstance(module, Educated) else ModuleAdapter(module, knowledge)
        for part in () if is_fitted else module.modules():
            if isinstance(part, NumberHead):
                part.rescale()
        return educated


@dataclass(frozen=True, repr=False)
class OwnInjector(Injector):
    """Any object with an `inject` method, and perhaps a `tuner`."""

    injector: Any

    @property
    def builds_network(self) -> bool:  # type: ignore[override]
        return getattr(self.injector, "builds_network", False)

    def inject(self, network: nn.Module, knowledge: Knowledge) -> nn.Module:
        return self.injector.inject(network, knowledge)

    def tuner(self, settings: Settings) -> Tuner:
        return getattr(self.injector, "tuner", Tuner)(settings)

    def __repr__(self) -> str:
        return repr(self.injector)


def _network(knowledge: Knowledge, settings: Settings) -> nn.Module:
    inputs, outputs = knowledge.encoder.width, knowledge.target.outputs
    if settings.network is None:
        return MLP([inputs, *settings.hidden, outputs])
    if isinstance(settings.network, nn.Module):
        return deepcopy(settings.network).cpu()
    if not isinstance(made := settings.network(inputs, outputs), nn.Module):
        raise InstilError(f"network= returned {type(made).__name__}, not a torch.nn.Module.")
    return made


@torch.no_grad()
def _predicts(network: nn.Module, knowledge: Knowledge, probe: Sample) -> bool:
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
