"""The things that a study compares. Each turns training rows into predictions for test rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from instil.errors import InstilError, look_up
from instil.fuzzy.logics import Logic
from instil.injectors.educated import Educated, Injector
from instil.injectors.kbann import KBANN
from instil.injectors.kill import KILL
from instil.injectors.kins import KINS
from instil.injectors.plain import Plain
from instil.knowledge.knowledge import Knowledge
from instil.robustness.runs import BASELINE
from instil.tables.sample import Sample
from instil.training.prediction import log_probabilities
from instil.training.recipe import Recipe
from instil.training.selection import fit
from instil.training.tasks import make_task


class Trial(NamedTuple):
    training: Sample
    knowledge: Knowledge
    """Fitted on `training` alone."""
    seed: int


class Predictor(Protocol):
    def __call__(self, values: np.ndarray) -> np.ndarray | None:
        """Class codes, or None if training failed."""


class Method(Protocol):
    def fit(self, trials: Iterable[Trial], recipe: Recipe) -> Iterator[Predictor]: ...


@dataclass(frozen=True)
class RulesAlone:
    def fit(self, trials: Iterable[Trial], recipe: Recipe) -> Iterator[Predictor]:
        return (trial.knowledge.conclude for trial in trials)


@dataclass(frozen=True)
class Network:
    injector: Injector

    def fit(self, trials: Iterable[Trial], recipe: Recipe) -> Iterator[Predictor]:
        tasks, fitted = [], []
        for training, knowledge, seed in trials:
            tasks.append(make_task(self.injector, knowledge, training, recipe, seed))
            fitted.append(knowledge)
        for trained, knowledge in zip(fit(tasks, recipe), fitted, strict=True):
            yield partial(_predict, trained, knowledge)


def _predict(
    module: Educated | None, knowledge: Knowledge, values: np.ndarray
) -> np.ndarray | None:
    if module is None:
        return None
    scores = log_probabilities(module, knowledge, values)
    return None if np.isnan(scores).any() else scores.argmax(axis=1)


def choose_methods(
    wanted: Sequence[Any] | Mapping[str, Any], logic: str | Logic, kill_form: str
) -> dict[str, Method]:
    """Methods by name, with `plain` first, since the others are compared with it."""
    built_in: dict[str, Method] = {
        BASELINE: Network(Plain()),
        "rules": RulesAlone(),
        "kins": Network(KINS(logic=logic)),
        "kill": Network(KILL(form=kill_form, logic=logic)),
        "kbann": Network(KBANN()),
    }
    named = wanted.items() if isinstance(wanted, Mapping) else [(_name(m), m) for m in wanted]
    chosen: dict[str, Method] = {}
    for name, given in named:
        method = look_up("method", given, built_in) if isinstance(given, str) else _adapt(given)
        if chosen.setdefault(name, method) != method:
            raise InstilError(
                f"Two methods are called {name!r}. Name each: methods={{'a': ..., 'b': ...}}."
            )
    return {BASELINE: built_in[BASELINE]} | chosen


def _name(method: Any) -> str:
    if isinstance(method, str):
        return method
    return str(getattr(method, "name", type(method).__name__.lower()))


def _adapt(method: Any) -> Method:
    if isinstance(method, type) or not hasattr(method, "inject"):
        raise InstilError(
            f"{method!r} is not a method. Pass a name, or an injector such as instil.KINS()."
        )
    return Network(method)
