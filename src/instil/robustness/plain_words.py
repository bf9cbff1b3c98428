"""The verdict's plain-language names for methods and degradations."""

from collections.abc import Collection, Iterator

from instil.robustness.runs import BASELINE, CLEAN, TWIN
from instil.robustness.wording import joined

INJECTORS = ("kins", "kill", "kbann")
"""The methods whose baseline is their own network, so that any difference is due to the rules."""

_METHODS = {
    BASELINE: "the network without rules",
    "rules": "the rule set on its own",
    "anchor": "Anchor",
    "anchor-denoising": "label-denoising Anchor",
    "anchor-trusting": "rule-trusting Anchor",
    "logistic": "the linear model",
    "boosting": "the boosted-tree model",
    **{name: name.upper() for name in INJECTORS},
}
_CONDITIONS = {
    CLEAN: "the data is clean",
    "drop": "training rows are few",
    "noise": "the features are noisy",
    "flip": "some labels are wrong",
    "confuse": "one class is mislabelled as another",
    "missing": "some cells are missing",
    "outliers": "junk rows are added",
    "rules": "some rules are wrong",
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
    return f"when {_CONDITIONS.get(degradation, f'the data is changed by {degradation}')}"


def capitalised(sentence: str) -> str:
    """Capitalise a sentence, unless it starts with a user's own name for a method."""
    is_ours = sentence.startswith((*_METHODS.values(), "when ", "in every "))
    return sentence[0].upper() + sentence[1:] if is_ours else sentence


def introductions(methods: Collection[str]) -> Iterator[str]:
    """Sentences that introduce the methods that the verdict calls by name."""
    if any(name.startswith("anchor") and name in _METHODS for name in methods):
        yield "Anchor is a model that starts from the rules, and lets the data correct them."
    if names := [method_words(name) for name in INJECTORS if name in methods]:
        ways = "are ways" if len(names) > 1 else "is a way"
        yield f"{joined(names)} {ways} to put the rules into a neural network."
