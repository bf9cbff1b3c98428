"""What makes two studies the same, so that the runs of one may count in the other."""

import dataclasses
import sys
import sysconfig
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import torch
from joblib.hashing import NumpyHasher

from instil.studies.plan import Plan

Identity = dict[str, dict[str, str]]
"""A fingerprint for each name, in each group. Groups may gain names, but a name keeps its own."""

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_TRAINING = ("hidden", "learning_rate", "batch_size", "epochs", "network")


def identify(plan: Plan) -> Identity:
    """The device is left out, since it changes only the rounding."""
    sample = plan.sample
    settings = {
        "data": (sample.values.tobytes(), sample.labels.tobytes(), sample.schema, sample.target),
        "rules": str(plan.theory),
        "seed": int(plan.seed),
        "split": plan.fresh_splits,
        **{name: getattr(plan.recipe, name) for name in _TRAINING},
        # Anchor follows these only where the user chose them.
        "choice of training settings": sorted(set(plan.recipe.explicit) & set(_TRAINING)),
    }
    groups: dict[str, Any] = {
        "setting": settings,
        "method": plan.methods,
        "degradation": plan.degradations,
        "metric": plan.metrics,
    }
    return {
        group: {name: _Fingerprinter().hash(each) for name, each in named.items()}
        for group, named in groups.items()
    }


def differences(saved: Identity, wanted: Identity) -> list[str]:
    return [
        name if group == "setting" else f"the {group} {name!r}"
        for group, named in wanted.items()
        for name, fingerprint in named.items()
        if saved.get(group, {}).get(name, fingerprint) != fingerprint
    ]


def merged(saved: Identity, wanted: Identity) -> Identity:
    return {group: saved.get(group, {}) | named for group, named in wanted.items()}


class _Fingerprinter(NumpyHasher):
    """Knows a user's functions and classes by their code, where pickle knows only their names."""

    def reducer_override(self, thing: Any) -> Any:
        parts = _parts(thing)
        return NotImplemented if parts is None else (list, (), None, iter(parts))


def _parts(thing: Any) -> list[Any] | None:
    if isinstance(thing, torch.Tensor):
        return [thing.detach().cpu().double().numpy(), thing.requires_grad]
    if isinstance(thing, frozenset):  # joblib puts only a set in order.
        return [set(thing)]
    if isinstance(thing, ModuleType):
        return [thing.__name__]
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_consts, thing.co_names]
    if isinstance(thing, FunctionType) and _is_known_by_code(thing):
        used = [thing.__globals__.get(name) for name in _names(thing.__code__)]
        used += [cell.cell_contents for cell in thing.__closure__ or ()]
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, *filter(_pickles, used)]
    if isinstance(thing, type):
        if not _is_known_by_code(thing):
            return None
        return [*thing.__bases__, *(pair for pair in vars(thing).items() if _is_written(*pair))]
    if isinstance(thing, staticmethod | classmethod):
        return [thing.__func__]
    if isinstance(thing, property):
        return [thing.fget]
    if dataclasses.is_dataclass(thing) and type(thing).__module__.startswith("instil."):
        # A later release may move the class, or give it a new option.
        values = [(field, getattr(thing, field.name)) for field in dataclasses.fields(thing)]
        chosen = [(f.name, value) for f, value in values if repr(value) != repr(f.default)]
        return [type(thing).__name__, *chosen]
    return None


def _is_known_by_code(thing: Any) -> bool:
    module = thing.__module__ or ""
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    is_installed = module.partition(".")[0] in {"instil", *sys.stdlib_module_names}
    return "<" in thing.__qualname__ or not (is_installed or file.startswith(_LIBRARIES))


def _names(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def _is_written(name: str, value: Any) -> bool:
    """As against what Python adds to a class."""
    is_special = name.startswith(("__", "_abc_"))
    return name in ("__init__", "__call__") or (not is_special and _pickles(value))


def _pickles(thing: Any) -> bool:
    """An open file or a lock does not, and says nothing about a method."""
    try:
        cloudpickle.dumps(thing)
    except (TypeError, cloudpickle.pickle.PicklingError):
        return False
    return True
