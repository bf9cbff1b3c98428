"""The choices that a study makes unless it is told otherwise."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from instil.robustness.degradations import DEGRADATIONS, Degradation, Noise
from instil.robustness.wrong_rules import WrongRules


@dataclass(frozen=True)
class Preset:
    methods: tuple[str, ...]
    repeats: int
    split: str
    robust: bool
    """Whether scaling ignores outliers, splits keep duplicate rows and subjects together, and
    probabilities are scored.
    """
    degradations: Mapping[str, Degradation]
    levels: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """The levels to use in place of a degradation's default ones."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    method_options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Options for the methods that are given by name. They apply only in classification."""


def _multiples(step: float, count: int) -> tuple[float, ...]:
    return tuple(round(step * number, 2) for number in range(1, count + 1))


_DEGRADATIONS: dict[str, Degradation] = DEGRADATIONS | {WrongRules.name: WrongRules()}

PRESETS = {
    "default": Preset(
        methods=("plain", "rules", "kins", "kill", "kbann", "anchor"),
        repeats=8,
        split="fresh",
        robust=True,
        degradations=_DEGRADATIONS,
    ),
    "paper": Preset(
        methods=("plain", "kins", "kill", "kbann"),
        repeats=30,
        split="fixed",
        robust=False,
        method_options={"kill": {"form": "lambda"}},
        degradations=_DEGRADATIONS | {"noise": Noise(raw_units=True)},
        levels={
            "drop": _multiples(0.05, 19),
            "noise": _multiples(0.1, 10),
            "flip": _multiples(0.09, 10),
        },
        settings={"learning_rate": 0.001, "batch_size": 32, "epochs": 100},
    ),
}
DEFAULT_DEGRADATIONS = ("drop", "noise", "flip")
