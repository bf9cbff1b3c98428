"""The built-in methods by name. Each is imported when it is asked for, since most need torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from instil.data.target import Target
from instil.errors import InstilError, look_up
from instil.knowledge.circuit.logics import Logic, as_logic
from instil.methods.interface import Method

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator
    from torch import nn

    from instil.knowledge.knowledge import Knowledge


class Injects(Protocol):
    def inject(self, network: "nn.Module", knowledge: "Knowledge") -> "nn.Module": ...


type MethodLike = str | Method | Injects | BaseEstimator

MODULES = {
    "Anchor": "anchor.method",
    "Concepts": "concepts",
    "KBANN": "kbann.network",
    "KILL": "kill",
    "KINS": "kins",
    "OwnInjector": "injector",
    "Plain": "plain",
    "RulesAlone": "rules",
    "ScikitLearn": "scikit_learn",
}


class _Entry(NamedTuple):
    class_name: str
    takes_logic: bool = False
    options: dict[str, Any] = {}  # noqa: RUF012


_BUILT_IN = {
    "plain": _Entry("Plain"),
    "rules": _Entry("RulesAlone"),
    "kins": _Entry("KINS", True),
    "kill": _Entry("KILL", True),
    "kbann": _Entry("KBANN"),
    "anchor": _Entry("Anchor", True),
    "anchor-no-rules": _Entry("Anchor", True, {"use_rules": False}),
    "anchor-denoising": _Entry("Anchor", True, {"denoise": True}),
    "anchor-trusting": _Entry("Anchor", True, {"trust": "rules"}),
    "logistic": _Entry("ScikitLearn", options={"estimator": "logistic"}),
    "boosting": _Entry("ScikitLearn", options={"estimator": "boosting"}),
}


def method_class(name: str) -> Any:
    return getattr(import_module(f"instil.methods.{look_up('method', name, MODULES)}"), name)


def as_method(given: MethodLike, logic: str | Logic = "godel", **options: Any) -> Method:
    """Turn a name, injector or estimator into a `Method`. `logic` and `options` apply to a name."""
    as_logic(logic)
    if isinstance(given, str):
        entry = look_up("method", given, _BUILT_IN)
        options |= entry.options | ({"logic": logic} if entry.takes_logic else {})
        return method_class(entry.class_name)(**options)
    if isinstance(given, Method):
        return given
    if not isinstance(given, type):
        if hasattr(given, "inject"):
            return method_class("OwnInjector")(given)
        if hasattr(given, "fit") and hasattr(given, "get_params"):
            return method_class("ScikitLearn")(given)
    raise InstilError(
        f"{given!r} is not a method. Pass a name, or an object such as instil.KINS()."
    )


def check_supports(method: Method, target: Target) -> None:
    if not method.supports(target):
        name = type(
            own if (own := getattr(method, "estimator", None)) is not None else method
        ).__name__
        task = "regression" if target.is_numeric else f"classification with {target}"
        raise InstilError(f"{name} cannot do {task}. Choose another method.")
