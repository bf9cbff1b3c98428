"""What makes two studies the same, so that the runs of one may count in the other."""

from typing import Any

from instil.methods.catalogue import method_class
from instil.methods.interface import Method
from instil.studies.plan.plan import Plan
from instil.studies.store.fingerprints import fingerprint
from instil.studies.store.folder import Identity

ROBUST = "handling of outliers and copied rows"
PARTING = "groups, times or test rows"
_TRAINING = ("hidden", "learning_rate", "batch_size", "epochs", "network")


def identify(plan: Plan) -> Identity:
    """Fingerprint a plan. The device is left out, since it changes only the rounding."""
    sample = plan.sample
    settings = {
        "data": (sample.values.tobytes(), sample.labels.tobytes(), sample.schema, sample.target),
        "rules": str(plan.theory),
        "seed": int(plan.seed),
        "split": plan.fresh_splits,
        ROBUST: plan.robust,
        PARTING: _parting(plan),
        **{name: getattr(plan.settings, name) for name in _TRAINING},
        # A method may behave differently when the user sets one of these explicitly.
        "choice of training settings": sorted(set(plan.settings.explicit) & set(_TRAINING)),
    }
    groups: dict[str, Any] = {
        "setting": settings,
        "method": {name: _as_first_stored(method) for name, method in plan.methods.items()},
        "degradation": plan.degradations,
        "metric": plan.metrics,
    }
    return {
        group: {name: fingerprint(each) for name, each in named.items()}
        for group, named in groups.items()
    }


def in_current_format(identity: Identity) -> Identity:
    """Fill in the settings that older folders lack.

    Format 1 scaled and split as the paper preset still does. A folder that records no groups, times
    or test rows was split row by row.
    """
    settings, earlier = identity.get("setting"), {ROBUST: False, PARTING: None}
    implied = {name: fingerprint(value) for name, value in earlier.items()}
    return identity | {"setting": implied | settings} if settings else identity


def is_split_by_rows(identity: Identity) -> bool:
    return in_current_format(identity).get("setting", {}).get(PARTING) == fingerprint(None)


def _parting(plan: Plan) -> list[Any] | None:
    sample, design = plan.sample, plan.design
    sides = [side for split in (design.pools or (), *design.listed) for side in split]
    parts = [sample.groups, sample.times, *sides]
    if all(each is None for each in parts):
        return None
    return [each if each is None else each.astype(float).tobytes() for each in parts]


def is_robust(identity: Identity) -> bool:
    return in_current_format(identity).get("setting", {}).get(ROBUST) != fingerprint(False)


def _as_first_stored(method: Method) -> Method:
    """Wrap an injector in `OwnInjector`, as stored fingerprints do even for built-in ones."""
    wrapper = method_class("OwnInjector")
    return wrapper(method) if hasattr(method, "inject") and type(method) is not wrapper else method
