"""The ways to make a predictor from rows and rules, which studies and estimators share."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from instil.errors import InstilError, look_up
from instil.fuzzy.logics import Logic
from instil.injectors.educated import Injector
from instil.injectors.kbann import KBANN
from instil.injectors.kill import KILL
from instil.injectors.kins import KINS
from instil.injectors.plain import Plain
from instil.training.predictors import NetworkPredictor, Predictor, RulesPredictor
from instil.training.recipe import Recipe
from instil.training.selection import fit
from instil.training.tasks import Trial, make_task


class Method(Protocol):
    def fit(self, trials: Iterable[Trial], recipe: Recipe) -> Iterator[Predictor | None]:
        """A predictor for each trial, or None where training diverged."""


@dataclass(frozen=True)
class RulesAlone:
    def fit(self, trials: Iterable[Trial], recipe: Recipe) -> Iterator[Predictor]:
        return (RulesPredictor(trial.knowledge) for trial in trials)


@dataclass(frozen=True)
class Network:
    injector: Injector

    def fit(self, trials: Iterable[Trial], recipe: Recipe) -> Iterator[Predictor | None]:
        tasks = [make_task(self.injector, trial, recipe) for trial in trials]
        for task, module in zip(tasks, fit(tasks, recipe), strict=True):
            yield None if module is None else NetworkPredictor(task.knowledge, module)


def as_method(given: Any, logic: str | Logic, kill_form: str = "penalty") -> Method:
    """A method's name, or an injector."""
    if isinstance(given, str):
        built_in: dict[str, Method] = {
            "plain": Network(Plain()),
            "rules": RulesAlone(),
            "kins": Network(KINS(logic=logic)),
            "kill": Network(KILL(form=kill_form, logic=logic)),
            "kbann": Network(KBANN()),
        }
        return look_up("method", given, built_in)
    if isinstance(given, type) or not hasattr(given, "inject"):
        raise InstilError(
            f"{given!r} is not a method. Pass a name, or an injector such as instil.KINS()."
        )
    return Network(given)
