"""How Anchor is fitted. It shrinks itself, so it needs no early stop, only a falling rate.

Held-out rows decide what its own evidence cannot: whether the network adds to the linear model,
what kind of wrong labels there are, and whether it is better off without the rules.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from instil.data.splits import StratifiedFolds
from instil.engine.settings import Settings
from instil.knowledge.circuit.graph import GATES, Circuit, Op
from instil.methods.anchor.channels import ClassChannel, NumberChannel
from instil.methods.interface import TrainingSet
from instil.methods.tuning import Candidate, Score, Tuner

MARGIN = 3.0
"""The held-out log-likelihood that each departure from the simplest model must gain."""
SUSPECT_SHARE = 0.25
"""How much of their say rules keep when they may have been fitted to these very labels."""

_VALIDATION_ROWS = 160
_EPOCHS, _LEAST_STEPS, _LEAST_STEPS_OF_OWN_NETWORK, _MOST_STEPS = 5, 200, 500, 4000
_LEAST_STEPS_OF_CHOSEN_NETWORK = 600
_ROWS_PER_TEST = 1.25


class Annealing(Tuner):
    splitter = StratifiedFolds(enough_rows=_VALIDATION_ROWS)

    def __init__(self, settings: Settings, trusts_rules: bool) -> None:
        batch_size = 64 if settings.rows < 8000 else 256
        defaults = {"learning_rate": 0.01, "batch_size": batch_size, "epochs": None, "anneal": True}
        super().__init__(settings := settings.with_defaults(defaults))
        self._reads_table, self._trusts_rules = settings.network is None, trusts_rules
        least = _LEAST_STEPS if self._reads_table else _LEAST_STEPS_OF_OWN_NETWORK
        self._steps = int(np.clip(settings.steps(settings.rows, _EPOCHS), least, _MOST_STEPS))

    def _choices(self, training: TrainingSet) -> dict[str, dict[str, Any]]:
        choices: dict[str, dict[str, Any]] = {"simplest": {}}
        if self._reads_table:
            choices["network"] = {"network": True}
        if training.sample.target.is_numeric:
            choices["no rules"] = {"rules": 0.0}
            choices["no wild labels"] = {"network": True, "tame": True}
        elif not self._trusts_rules:
            choices |= {"one-sided": {"one_sided": True}, "no rules": {"rules": 0.0}}
        return choices

    def candidates(self, module: Any, training: TrainingSet) -> list[Candidate]:
        return [self._candidate(training, **each) for each in self._choices(training).values()]

    def choose(self, scores: Mapping[Candidate, Score], training: TrainingSet) -> Candidate:
        decisions = _decide(
            training, dict(zip(self._choices(training), scores.values(), strict=True))
        )
        chosen = self._candidate(training, **decisions)
        # A network needs longer than a linear model, and a short trial shows that it helps.
        if not self.settings.epochs and (decisions.get("network") or decisions.get("rules", 1) < 1):
            return replace(chosen, steps=max(chosen.steps, _LEAST_STEPS_OF_CHOSEN_NETWORK))
        return chosen

    def _candidate(
        self,
        training: TrainingSet,
        *,
        rules: float = 1.0,
        network: bool = False,
        one_sided: bool = False,
        tame: bool = False,
    ) -> Candidate:
        """A user's network has no linear model to stand in."""
        network = network or rules < 1 or not self._reads_table
        buffers: dict[str, Any] = {"rule_share": rules, "network_share": float(network)}
        counts, epochs = training.knowledge.counts, self.settings.epochs
        if tame:
            buffers |= dict(NumberChannel(may_be_wild=False).named_buffers("channel"))
        elif training.knowledge.classes and (one_sided or rules == 0):
            channel = ClassChannel(len(counts), may_invert=False)
            if one_sided:
                channel.lean(int(counts.argmax()))
            buffers |= dict(channel.named_buffers("channel"))
        steps = self.settings.steps(len(training.sample), epochs) if epochs else self._steps
        is_correction = rules > 0 and not tame and self._reads_table
        return Candidate(steps, network * (10.0 if is_correction else 2.0), buffers)


def _decide(task: TrainingSet, outcomes: Mapping[str, Score]) -> dict[str, Any]:
    simplest, judged = outcomes["simplest"], outcomes["simplest"].rows
    gains = {name: (simplest.loss - each.loss) * judged - MARGIN for name, each in outcomes.items()}
    taken = [name for name in ("network", "one-sided") if gains.get(name, 0) > 0]
    decisions = {"network": "network" in taken, "one_sided": "one-sided" in taken}
    if not (free := outcomes.get("no rules")):
        return decisions
    error = min(outcomes[name].error for name in ("simplest", *taken))

    def spread(mean: float) -> float:
        return task.sample.target.error_spread(mean) / math.sqrt(judged)

    def errs_less(other: Score) -> bool:
        return error - other.error > 2 * math.hypot(spread(error), spread(other.error))

    # Labels that a network can predict are a real group of rows, however far they lie.
    if (tame := outcomes.get("no wild labels")) and errs_less(tame):
        return {"network": True, "tame": True}
    is_likelier = gains["no rules"] > sum(gains[name] for name in taken)
    # Among labels that are nearly random, a model with no rules wins only by luck.
    classes = len(task.knowledge.classes)
    has_learned = not classes or free.error + 3 * spread(free.error) < 1 - 1 / classes
    if not math.isfinite(simplest.loss) or (has_learned and (errs_less(free) or is_likelier)):
        return {"rules": 0.0}
    return {"rules": SUSPECT_SHARE} if _may_be_memorised(task, free.error, judged) else decisions


def _may_be_memorised(task: TrainingSet, error_without_rules: float, judged: int) -> bool:
    """Whether the rules lead on these labels by no more than fitting them to these labels would.

    Held-out rows cannot tell, since whoever fitted the rules saw those too. Each test that could
    be tuned buys about one row, and fewer the less the labels have to tell.
    """
    if task.sample.target.is_numeric:
        return False
    rule_error = np.mean(
        task.knowledge.conclude(task.sample.values).argmax(1) != task.sample.labels
    )
    if rule_error > error_without_rules:
        return False
    signal = max(0.0, 1 - 2 * rule_error) ** 2
    bought = _ROWS_PER_TEST * signal * _tunable_tests(task.knowledge.circuit) / len(task.sample)
    doubt = math.sqrt(max(error_without_rules * (1 - error_without_rules), 1 / judged) / judged)
    return error_without_rules + doubt < rule_error + bought


def _tunable_tests(circuit: Circuit) -> int:
    refinable = [rule for rule in circuit.class_rules if not rule.clause.fixed]
    parts = circuit.formula_nodes(rule.body for rule in refinable)
    atoms = sum(circuit.nodes[index].op not in GATES | {Op.TRUE} for index in parts)
    return max(atoms, len(refinable))
