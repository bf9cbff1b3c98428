"""Methods and degradations as the verdict says them, for a reader who knows none by name."""

from collections.abc import Collection, Iterator

from instil.robustness.runs import BASELINE, CLEAN, TWIN
from instil.robustness.wording import joined

INJECTORS = ("kins", "kill", "kbann")
"""Their baseline is their own network, so a difference from it is down to the rules."""

_METHODS = {
    BASELINE: "the network without rules",
    "rules": "the rule set on its own",
    "anchor": "Anchor",
    "anchor-denoising": "label-doubting Anchor",
    "anchor-trusting": "rule-trusting Anchor",
    "logistic": "the linear model",
    "boosting": "the boosted-tree model",
    **{name: name.upper() for name in INJECTORS},
}
_CONDITIONS = {
    CLEAN: "clean data",
    "drop": "few training rows",
    "noise": "noisy measurements",
    "flip": "wrong labels",
    "confuse": "one class mislabelled as another",
    "missing": "missing cells",
    "outliers": "junk rows",
    "rules": "mistakes in the rules",
}


def method_words(name: str) -> str:
    """
    >>> method_words("anchor-no-rules"), method_words("mine")
    ('Anchor without the rules', 'mine')
    """
    if name.endswith(TWIN):
        return f"{method_words(name.removesuffix(TWIN))} without the rules"
    return _METHODS.get(name, name)


def condition_words(degradation: str) -> str:
    return f"with {_CONDITIONS.get(degradation, f'data changed by {degradation}')}"


def capitalised(sentence: str) -> str:
    """A user's own name for a method stays as it is."""
    is_ours = sentence.startswith((*_METHODS.values(), "with ", "in every "))
    return sentence[0].upper() + sentence[1:] if is_ours else sentence


def introductions(methods: Collection[str]) -> Iterator[str]:
    """What the methods are that the verdict calls by name."""
    if any(name.startswith("anchor") and name in _METHODS for name in methods):
        yield "Anchor is a model that starts from the rules, and lets the data correct them."
    if names := [method_words(name) for name in INJECTORS if name in methods]:
        ways = "are ways" if len(names) > 1 else "is a way"
        yield f"{joined(names)} {ways} to put the rules into a neural network."
