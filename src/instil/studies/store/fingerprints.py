"""A hash of a setting that stays the same across Python processes and releases of Instil.

Pickle knows a user's function or class only by its name, so a study would resume after an edit
to it, and mix the runs of two methods. The source text cannot be had in every interpreter, so
this file, and no other, reads their bytecode.
"""

import dataclasses
import dis
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from joblib.hashing import NumpyHasher

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))

# Stored fingerprints hold the names that Instil's classes had when they were first released.
_FIRST_NAMES = {
    "ClassTarget": "Target",
    "NumberTarget": "Target",
    "OwnInjector": "Network",
    "ScikitLearn": "Rival",
    "WrongRules": "SpoilRules",
}
_FIRST_MODULES = {
    b"instil.data.columns": b"instil.tables.schema",
    b"instil.io.tables": b"instil.tables.reading",
    b"instil.knowledge.circuit.logics": b"instil.fuzzy.logics",
    b"instil.methods.anchor.method": b"instil.injectors.anchor",
    b"instil.methods.concepts": b"instil.injectors.concepts",
    b"instil.methods.kbann.network": b"instil.injectors.kbann",
    b"instil.methods.kill": b"instil.injectors.kill",
    b"instil.methods.kins": b"instil.injectors.kins",
}
_LATER_OPTIONS = ("estimator", "threshold", "costs")
"""Options that the estimators gained later. If unset, they do not change a fingerprint."""


def fingerprint(thing: object) -> str:
    return _Fingerprinter().hash(thing)


class _Fingerprinter(NumpyHasher):
    def __init__(self) -> None:
        super().__init__()
        write = self.stream.write

        def write_first_module(data: bytes) -> int:
            """Pickle names a class or function as `c<module>\\n<name>\\n`."""
            module, newline, name = bytes(data[1:]).partition(b"\n")
            first = _FIRST_MODULES.get(module) if data[:1] == b"c" else None
            return write(b"c" + first + newline + name if first else data)

        self.write = write_first_module

    def reducer_override(self, thing: Any) -> Any:
        if type(thing).__name__ in ("RuleClassifier", "RuleRegressor"):
            make, arguments, state, *_ = thing.__reduce_ex__(self.proto)
            kept = {k: v for k, v in state.items() if k not in _LATER_OPTIONS or v is not None}
            return make, arguments, kept
        parts = _parts(thing)
        return NotImplemented if parts is None else (list, (), None, iter(parts))


def _parts(thing: Any) -> list[Any] | None:
    if (torch := sys.modules.get("torch")) and isinstance(thing, torch.Tensor):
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
        used += _from_own_modules([*used, *_imported(thing.__code__)], _names(thing.__code__))
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, *filter(_pickles, used)]
    if isinstance(thing, type):
        if not _is_known_by_code(thing):
            return None
        return [*thing.__bases__, *(pair for pair in vars(thing).items() if _is_written(*pair))]
    if isinstance(thing, staticmethod | classmethod):
        return [thing.__func__]
    if isinstance(thing, property):
        return [thing.fget]
    is_ours = type(thing).__module__.startswith("instil.")
    # An estimator is known as scikit-learn's are, by all its attributes.
    if is_ours and dataclasses.is_dataclass(thing) and not hasattr(thing, "get_params"):
        # A later release may move the class, or give it a new option.
        values = [(field, getattr(thing, field.name)) for field in dataclasses.fields(thing)]
        chosen = [(f.name, value) for f, value in values if repr(value) != repr(f.default)]
        name = type(thing).__name__
        return [_FIRST_NAMES.get(name, name), *chosen]
    return None


def _is_known_by_code(thing: Any) -> bool:
    return "<" in thing.__qualname__ or _is_own(thing.__module__ or "")


def _is_own(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    is_installed = module.partition(".")[0] in {"instil", *sys.stdlib_module_names}
    return not (is_installed or file.startswith(_LIBRARIES))


def _from_own_modules(things: list[Any], names: list[str]) -> list[Any]:
    """What code with these names may take from the user's modules, as in `helpers.scale(X)`."""
    modules = [each for each in things if isinstance(each, ModuleType)]
    taken = []
    for module in (each for each in modules if _is_own(each.__name__)):
        taken += (found := [vars(module)[name] for name in names if name in vars(module)])
        modules += [each for each in found if isinstance(each, ModuleType) and each not in modules]
    return taken


def _imported(code: CodeType) -> Iterator[ModuleType]:
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            with suppress(ImportError, ValueError):
                yield import_module(instruction.argval)
        elif isinstance(instruction.argval, CodeType):
            yield from _imported(instruction.argval)


def _names(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def _is_written(name: str, value: Any) -> bool:
    """Whether a class attribute was written by the user, and not added by Python."""
    is_special = name.startswith(("__", "_abc_"))
    return name in ("__init__", "__call__") or (not is_special and _pickles(value))


def _pickles(thing: Any) -> bool:
    """Whether it can be pickled. An open file or a lock cannot, and does not define a method."""
    try:
        cloudpickle.dumps(thing)
    except TypeError, cloudpickle.pickle.PicklingError:
        return False
    return True
