"""The ways to make a predictor from rows and rules, which studies and estimators share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from instil.engine.settings import Recipe
from instil.errors import InstilError, look_up
from instil.knowledge.circuit.logics import Logic, as_logic
from instil.methods.anchor.method import Anchor
from instil.methods.injector import Task, Trial, make_task
from instil.methods.kbann.network import KBANN
from instil.methods.kill import KILL
from instil.methods.kins import KINS
from instil.methods.network_predictor import Predictor, RulesPredictor
from instil.methods.plain import Plain
from instil.methods.training import fit
from instil.nn.educated import Injector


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
        # Modules have one shape if they read one circuit, or none.
        alike: dict[object, list[Task]] = defaultdict(list)
        for task in tasks:
            alike[task.module.reads_facts and task.knowledge.circuit].append(task)
        fitted = {
            t: p for each in alike.values() for t, p in zip(each, fit(each, recipe), strict=True)
        }
        yield from map(fitted.get, tasks)


_BUILT_IN: dict[str, Callable[[str | Logic, str], Method]] = {
    "plain": lambda *_: Network(Plain()),
    "rules": lambda *_: RulesAlone(),
    "kins": lambda logic, _: Network(KINS(logic=logic)),
    "kill": lambda logic, form: Network(KILL(form=form, logic=logic)),
    "kbann": lambda *_: Network(KBANN()),
    "anchor": lambda logic, _: Network(Anchor(logic=logic)),
    "anchor-trusting": lambda logic, _: Network(Anchor(trust="rules", logic=logic)),
}
METHOD_NAMES = tuple(_BUILT_IN)


def as_method(given: Any, logic: str | Logic, kill_form: str = "penalty") -> Method:
    """A method's name, or an injector."""
    as_logic(logic)
    if isinstance(given, str):
        return look_up("method", given, _BUILT_IN)(logic, kill_form)
    if isinstance(given, type) or not hasattr(given, "inject"):
        raise InstilError(
            f"{given!r} is not a method. Pass a name, or an injector such as instil.KINS()."
        )
    return Network(given)
