"""Trains every task's candidates together, and then each task's choice among them."""

from collections.abc import Sequence

from instil.engine.settings import Recipe
from instil.engine.trainer import Member, train
from instil.methods.anchor.anchored import AnchorNetwork
from instil.methods.anchor.annealing import Annealing
from instil.methods.injector import Task
from instil.methods.network_predictor import Course, NetworkPredictor
from instil.methods.tuning import Stopping


def fit(tasks: Sequence[Task], recipe: Recipe) -> list[NetworkPredictor | None]:
    """Each task's module, now trained, or None if it diverged. They have one shape."""
    regime = Annealing(recipe) if isinstance(tasks[0].module, AnchorNetwork) else Stopping(recipe)
    trials = [regime.candidates(task) for task in tasks]
    members = [member for candidates in trials for folds in candidates.values() for member in folds]
    outcomes = dict(zip(members, train(members, regime.schedule), strict=True))
    final = [regime.final(task, each, outcomes) for task, each in zip(tasks, trials, strict=True)]
    untrained = [member for member in final if member not in outcomes]
    outcomes.update(zip(untrained, train(untrained, regime.schedule), strict=True))

    def predictor(task: Task, member: Member) -> NetworkPredictor | None:
        if (outcome := outcomes[member]).diverged:
            return None
        course = Course(outcome.steps, regime.schedule.batch_size, outcome.trail)
        return NetworkPredictor(task.knowledge, outcome.load(member.module), course=course)

    return list(map(predictor, tasks, final))
