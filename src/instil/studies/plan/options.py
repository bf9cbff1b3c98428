"""Turns a user's options into a plan, and reports all their mistakes in one error."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from instil.data.sample import Sample
from instil.data.splits import TEST_SHARE
from instil.data.target import Target
from instil.engine.settings import Settings
from instil.errors import InstilError, check_whole, look_up
from instil.knowledge.knowledge import Knowledge
from instil.knowledge.theory import Theory
from instil.methods.catalogue import as_method, check_supports
from instil.methods.interface import Method, TrainingSet
from instil.robustness.degradations import Confuse, Custom, Degradation, Flip
from instil.robustness.metrics import FIRST_METRICS, Metric
from instil.robustness.runs import BASELINE, CLEAN, TWIN
from instil.studies.plan.plan import Plan
from instil.studies.plan.presets import DEFAULT_DEGRADATIONS, PRESETS, Preset
from instil.studies.plan.scoring import as_metric, built_in_metrics
from instil.studies.plan.splitting import Splitting

_RANKING = ("auc", "average_precision", "roc_auc", "roc_auc_score")


@dataclass(frozen=True)
class Options:
    """The options of `study`, which documents them."""

    methods: Any
    degrade: Any
    repeats: int | None
    metric: Any
    preset: str
    split: Any
    logic: Any
    seed: int
    training: Mapping[str, Any]
    splitting: Splitting


def make_plan(
    theory: Theory, knowledge: Knowledge, sample: Sample, options: Options
) -> tuple[Plan, Metric | None]:
    """The plan, and the metric that the user chose."""
    preset = look_up("preset", options.preset, PRESETS)
    splitter = None if isinstance(options.split, str | None) else options.split
    splitting = options.splitting if preset.robust else replace(options.splitting, may_guess=False)
    knowledge, sample, design = splitting.design(knowledge, sample, splitter, options.seed)
    usual = len(design.listed) or preset.repeats
    repeats = usual if options.repeats is None else options.repeats
    complaints: list[str] = []

    @contextmanager
    def collecting() -> Iterator[None]:
        try:
            yield
        except InstilError as error:
            complaints.append(str(error))

    with collecting():
        sample.target.check_splittable(sample.labels)
    with collecting():
        knowledge.constraints.limits(sample.values)
    with collecting():
        methods = _methods(options, preset, sample.target)
    with collecting():
        degradations, levels = _degradations(options.degrade, preset, sample.target)
    with collecting():
        metric = None if options.metric is None else as_metric(options.metric, sample)
    with collecting():
        split = "fresh" if design.listed else options.split or preset.split
        fresh = look_up("split", split, {"fresh": True, "fixed": False})
    with collecting():
        check_whole("repeats", repeats, least=1)
        if design.listed and repeats > usual:
            raise InstilError(
                f"The splitter gives {usual} splits, so repeats can be at most {usual}."
            )
    with collecting():
        check_whole("seed", options.seed, least=0)
    with collecting():
        settings = Settings.suited_to(round(len(sample) * (1 - TEST_SHARE)))
        settings = settings.changed(options.training).with_defaults(preset.settings)
    if complaints:
        raise InstilError("\n".join(complaints))
    whole = TrainingSet(sample, knowledge, seed=0)
    metrics = built_in_metrics(sample)
    metrics = {
        name: each for name, each in metrics.items() if preset.robust or name in FIRST_METRICS
    }
    plan = Plan(
        sample,
        theory,
        knowledge,
        methods,
        {name: method.workload(whole, settings) for name, method in methods.items()},
        degradations,
        levels,
        metrics | ({metric.name: metric} if metric else {}),
        settings,
        repeats,
        fresh,
        options.seed,
        preset.robust,
        design,
    )
    if metric and metric.name in _RANKING and not plan.always_tests_two_classes:
        raise InstilError(
            f"In one repeat all the test rows have the same class, so {metric.name} is undefined. "
            "Use the metric brier or log_loss, or add rows of the rare class."
        )
    return plan, metric


def _several(given: Any) -> Any:
    is_many = isinstance(given, Sequence | Mapping) and not isinstance(given, str)
    return given if is_many else [given]


def _methods(options: Options, preset: Preset, target: Target) -> dict[str, Method]:
    """The study's methods by name, with `plain` first and each method's twin after it."""
    wanted = preset.methods if options.methods is None else _several(options.methods)
    named = wanted.items() if isinstance(wanted, Mapping) else [(_name(m), m) for m in wanted]
    published = {} if target.is_numeric else preset.method_options
    chosen: dict[str, Method] = {}
    for name, given in named:
        own = published.get(given, {}) if isinstance(given, str) else {}
        method = as_method(given, options.logic, **own)
        if options.methods is None and not method.supports(target):
            continue
        check_supports(method, target)
        if chosen.setdefault(name, method) != method:
            raise InstilError(
                f"Two methods are called {name!r}. Name each: methods={{'a': ..., 'b': ...}}."
            )
    methods = {BASELINE: as_method(BASELINE, options.logic)}
    for name, method in chosen.items():
        methods[name] = method
        if twin := method.without_rules():
            methods.setdefault(name + TWIN, twin)
    return methods


def _name(method: Any) -> str:
    if isinstance(method, str):
        return method
    return str(getattr(method, "name", type(method).__name__.lower()))


def _degradations(
    wanted: Any, preset: Preset, target: Target
) -> tuple[dict[str, Degradation], dict[str, tuple[float, ...]]]:
    usual = [name for name in DEFAULT_DEGRADATIONS if not (target.is_numeric and name == "flip")]
    wanted = usual if wanted is None else _several(wanted)
    pairs = wanted.items() if isinstance(wanted, Mapping) else [(each, None) for each in wanted]
    degradations, levels = {}, {}
    for given, chosen in pairs:
        if given == CLEAN:
            continue
        is_name = isinstance(given, str)
        degradation: Degradation
        if is_name:
            degradation = look_up("degradation", given, preset.degradations)
        else:
            degradation = given if isinstance(given, Confuse) else Custom(given)
        name = degradation.name
        if isinstance(degradation, Flip | Confuse) and target.is_numeric:
            raise InstilError(f"{name} changes classes, and a regression has none. Use another.")
        if name in degradations:
            raise InstilError(f"The degradation {name!r} is given twice. List its levels once.")
        if chosen is None:
            chosen = (preset.levels if is_name else {}).get(name, degradation.levels)
        if not (chosen := np.atleast_1d(chosen).tolist()):
            raise InstilError(f"The degradation {name!r} has no levels. Give it at least one.")
        for level in chosen:
            degradation.check(level)
        degradations[name], levels[name] = degradation, tuple(sorted(set(map(float, chosen))))
    return degradations, levels
