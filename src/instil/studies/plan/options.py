"""A user's options to a plan, with all that is wrong with them in one error."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from instil.data.sample import Sample
from instil.data.splits import TEST_SHARE
from instil.data.target import Target
from instil.engine.settings import Settings
from instil.errors import InstilError, check_whole, look_up, notify
from instil.knowledge.knowledge import Knowledge
from instil.knowledge.theory import Theory
from instil.methods.catalogue import as_method, check_supports
from instil.methods.interface import Method, TrainingSet
from instil.robustness.degradations import Confuse, Custom, Degradation, Flip
from instil.robustness.metrics import CLASS_METRICS, NUMBER_METRICS, Metric
from instil.robustness.runs import AGAINST, BASELINE, CLEAN, RUN_COLUMNS, TWIN
from instil.studies.plan.plan import Plan
from instil.studies.plan.presets import DEFAULT_DEGRADATIONS, PRESETS, Preset


@dataclass(frozen=True)
class Options:
    """See `study`."""

    methods: Any
    degrade: Any
    repeats: int | None
    metric: Any
    preset: str
    split: str | None
    logic: Any
    seed: int
    training: Mapping[str, Any]


def make_plan(
    theory: Theory, knowledge: Knowledge, sample: Sample, options: Options
) -> tuple[Plan, Metric]:
    """The plan, and the metric that the scores rest on."""
    preset = look_up("preset", options.preset, PRESETS)
    sample = _labelled(sample)
    repeats = preset.repeats if options.repeats is None else options.repeats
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
        metric = _metric(options.metric, sample.target)
    with collecting():
        fresh = look_up("split", options.split or preset.split, {"fresh": True, "fixed": False})
    with collecting():
        check_whole("repeats", repeats, least=1)
    with collecting():
        check_whole("seed", options.seed, least=0)
    with collecting():
        settings = Settings.suited_to(round(len(sample) * (1 - TEST_SHARE)))
        settings = settings.changed(options.training).with_defaults(preset.settings)
    if complaints:
        raise InstilError("\n".join(complaints))
    whole = TrainingSet(sample, knowledge, seed=0)
    return Plan(
        sample,
        theory,
        knowledge,
        methods,
        {name: method.workload(whole, settings) for name, method in methods.items()},
        degradations,
        levels,
        _built_in_metrics(sample.target) | {metric.name: metric},
        settings,
        repeats,
        fresh,
        options.seed,
        preset.robust,
    ), metric


def _labelled(sample: Sample) -> Sample:
    if unlabelled := int((~sample.labelled).sum()):
        notify(f"The study leaves out the rows that have no label: {unlabelled:,} of them.")
        return sample.take(sample.labelled)
    return sample


def _several(given: Any) -> Any:
    is_many = isinstance(given, Sequence | Mapping) and not isinstance(given, str)
    return given if is_many else [given]


def _methods(options: Options, preset: Preset, target: Target) -> dict[str, Method]:
    """By name, with `plain` first, and each method's twin after it."""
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


def _built_in_metrics(target: Target) -> dict[str, Metric]:
    return NUMBER_METRICS if target.is_numeric else CLASS_METRICS


def _metric(given: Any, target: Target) -> Metric:
    built_in = _built_in_metrics(target)
    if given is None:
        return next(iter(built_in.values()))
    if isinstance(given, str):
        return look_up("metric", given.replace("-", "_").lower(), built_in)
    if not isinstance(given, Metric):
        if not callable(given):
            raise InstilError(f"{given!r} is not a metric. Pass a name, or a function (y, guess).")
        given = Metric(getattr(given, "__name__", "metric"), given)
    if given.name in (*RUN_COLUMNS, AGAINST):
        raise InstilError(f"A metric cannot be called {given.name!r}. Rename it.")
    if target.is_numeric:
        return given
    labels, function = target.labels(np.arange(len(target.classes))).to_numpy(), given.function
    return replace(given, function=lambda true, guess: float(function(labels[true], labels[guess])))
