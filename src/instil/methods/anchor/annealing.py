"""How Anchor is fitted. It shrinks itself, so it needs no early stop, only a falling rate.

Held-out rows decide what its own evidence cannot: whether the network adds to the linear model,
what kind of wrong labels there are, and whether it is better off without the rules.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from instil.engine.settings import Recipe
from instil.engine.trainer import Member, Outcome, Schedule
from instil.knowledge.circuit.graph import GATES, Circuit, Op
from instil.methods.anchor.anchored import AnchorNetwork
from instil.methods.anchor.anchored_classes import AnchorClassifier
from instil.methods.anchor.anchored_numbers import AnchorRegressor
from instil.methods.folds import Candidate, candidate, held_out, rows_judged
from instil.methods.injector import Task

MARGIN = 3.0
"""The held-out log-likelihood that each departure from the simplest model must gain."""
SUSPECT_SHARE = 0.25
"""How much of their say rules keep when they may have been fitted to these very labels."""

_ROWS_TO_JUDGE = 160
_EPOCHS, _LEAST_STEPS, _LEAST_STEPS_OF_OWN_NETWORK, _MOST_STEPS = 5, 200, 500, 4000
_LEAST_STEPS_OF_CHOSEN_NETWORK = 600
_ROWS_PER_TEST = 1.25


class Annealing:
    def __init__(self, recipe: Recipe) -> None:
        batch_size = 64 if recipe.rows < 8000 else 256
        recipe = recipe.with_defaults(
            {"learning_rate": 0.01, "batch_size": batch_size, "epochs": None}
        )
        self._recipe = recipe
        self.schedule = Schedule(
            recipe.learning_rate, recipe.batch_size, device=recipe.device, anneal=True
        )
        least = _LEAST_STEPS if recipe.network is None else _LEAST_STEPS_OF_OWN_NETWORK
        self._steps = int(np.clip(recipe.steps(recipe.rows, _EPOCHS), least, _MOST_STEPS))

    def candidates(self, task: Task) -> dict[Any, Candidate]:
        module = task.module
        assert isinstance(module, AnchorNetwork)
        module.adapt(task.rows.inputs, task.rows.prepared, task.rows.targets)
        choices = {"simplest": _choice(module)}
        if module.reads_table:
            choices["network"] = _choice(module, network=True)
        if not (isinstance(module, AnchorClassifier) and module.channel.may_invert):
            if isinstance(module, AnchorClassifier):
                choices["one-sided"] = _choice(module, one_sided=True)
            choices["no rules"] = _choice(module, rules=0.0)
        if isinstance(module, AnchorRegressor):
            choices["no wild labels"] = _choice(module, network=True, tame=True)
        folds, steps = held_out(task, _ROWS_TO_JUDGE), self._steps_for(task)
        return {name: candidate(task, *each, steps, folds) for name, each in choices.items()}

    def _steps_for(self, task: Task) -> int:
        epochs = self._recipe.epochs
        return self._recipe.steps(len(task.rows), epochs) if epochs else self._steps

    def final(
        self, task: Task, candidates: Mapping[Any, Candidate], outcomes: dict[Member, Outcome]
    ) -> Member:
        assert isinstance(task.module, AnchorNetwork)
        judged, steps = rows_judged(candidates["simplest"]), self._steps_for(task)
        decisions = _decide(task, {k: outcomes[c[0]] for k, c in candidates.items()}, judged)
        # A network needs longer than a linear model, and a short trial shows that it helps.
        if not self._recipe.epochs and (decisions.get("network") or decisions.get("rules", 1) < 1):
            steps = max(steps, _LEAST_STEPS_OF_CHOSEN_NETWORK)
        module, prior = _choice(task.module, **decisions)
        return task.member(module, steps, prior / task.labelled)


def _choice(
    module: AnchorNetwork,
    *,
    rules: float = 1.0,
    network: bool = False,
    one_sided: bool = False,
    tame: bool = False,
) -> tuple[AnchorNetwork, float]:
    """A variant, and its network's prior. A user's network has no linear model to stand in."""
    network = network or rules < 1 or not module.reads_table
    module = module.with_shares(rules=rules, network=float(network))
    if isinstance(module, AnchorClassifier) and (one_sided or rules == 0):
        module = module.with_new_channel(one_sided=one_sided)
    if isinstance(module, AnchorRegressor) and tame:
        module = module.without_wild_labels()
    is_correction = rules > 0 and not tame and module.reads_table
    return module, network * (10.0 if is_correction else 2.0)


def _decide(task: Task, outcomes: Mapping[str, Outcome], judged: int) -> dict[str, Any]:
    simplest = outcomes["simplest"]
    gains = {name: (simplest.loss - each.loss) * judged - MARGIN for name, each in outcomes.items()}
    taken = [name for name in ("network", "one-sided") if gains.get(name, 0) > 0]
    decisions = {"network": "network" in taken, "one_sided": "one-sided" in taken}
    if not (free := outcomes.get("no rules")):
        return decisions
    error = min(outcomes[name].error for name in ("simplest", *taken))

    def spread(mean: float) -> float:
        return task.module.outputs.spread_of_error(mean) / math.sqrt(judged)

    def errs_less(other: Outcome) -> bool:
        return error - other.error > 2 * math.hypot(spread(error), spread(other.error))

    # Labels that a network can predict are a real group of rows, however far they lie.
    if (tame := outcomes.get("no wild labels")) and errs_less(tame):
        return {"network": True, "tame": True}
    is_likelier = gains["no rules"] > sum(gains[name] for name in taken)
    # Among labels that are nearly random, a model with no rules wins only by luck.
    classes = len(task.knowledge.classes)
    has_learned = not classes or free.error + 3 * spread(free.error) < 1 - 1 / classes
    if simplest.diverged or (has_learned and (errs_less(free) or is_likelier)):
        return {"rules": 0.0}
    return {"rules": SUSPECT_SHARE} if _may_be_memorised(task, free.error, judged) else decisions


def _may_be_memorised(task: Task, error_without_rules: float, judged: int) -> bool:
    """Whether the rules lead on these labels by no more than fitting them to these labels would.

    Held-out rows cannot tell, since whoever fitted the rules saw those too. Each test that could
    be tuned buys about one row, and fewer the less the labels have to tell.
    """
    if task.rule_error is None or task.rule_error > error_without_rules:
        return False
    signal = max(0.0, 1 - 2 * task.rule_error) ** 2
    bought = _ROWS_PER_TEST * signal * _tunable_tests(task.knowledge.circuit) / len(task.rows)
    doubt = math.sqrt(max(error_without_rules * (1 - error_without_rules), 1 / judged) / judged)
    return error_without_rules + doubt < task.rule_error + bought


def _tunable_tests(circuit: Circuit) -> int:
    refinable = [rule for rule in circuit.class_rules if not rule.clause.fixed]
    parts = circuit.formula_nodes(rule.body for rule in refinable)
    atoms = sum(circuit.nodes[index].op not in GATES | {Op.TRUE} for index in parts)
    return max(atoms, len(refinable))
