"""What the methods and degradations are, for a reader who did not run the study."""

from dataclasses import dataclass

from instil.robustness.runs import CLEAN, TWIN

_METHODS = {
    "plain": "A network trained on the data alone.",
    "rules": "The rules alone, with no network.",
    "kins": "A network that gets the rules' truth values as extra input features.",
    "kill": "A network whose training loss penalises predictions that go against the rules.",
    "kbann": "A network built from the rules, then trained.",
    "anchor": "A model that starts from the rules, and corrects them as far as the data justifies.",
    "anchor-denoising": "Anchor, assuming that some of the training labels are wrong.",
    "anchor-trusting": "Anchor, trusting the rules even if most labels must then be wrong.",
    "logistic": "A tuned linear model, with no rules.",
    "boosting": "Gradient-boosted trees, with no rules.",
}


@dataclass(frozen=True)
class Caption:
    title: str
    level: str
    explanation: str


_BUILT_IN = {
    CLEAN: Caption("Clean data", "", "The training rows were not degraded."),
    "drop": Caption(
        "Scarce data (drop)",
        "Share of training rows removed",
        "The same share of every class is removed from the training rows.",
    ),
    "noise": Caption(
        "Noisy features (noise)",
        "Noise level",
        "Numbers in the training rows get Gaussian noise, and some categories are swapped.",
    ),
    "flip": Caption(
        "Wrong labels (flip)",
        "Share of training labels changed",
        "A share of the training rows is given another class.",
    ),
    "confuse": Caption(
        "One-sided wrong labels (confuse)",
        "Share of one class relabelled",
        "A share of one class, usually the rarest, is labelled as another in the training rows.",
    ),
    "missing": Caption(
        "Missing cells (missing)",
        "Share of training cells blanked",
        "Cells of the training rows are blanked at random.",
    ),
    "outliers": Caption(
        "Junk rows (outliers)",
        "Junk rows per training row",
        "Rows with random cells and random labels are added to the training rows.",
    ),
    "rules": Caption(
        "Wrong rules (rules)",
        "Share of rules made wrong",
        "Some rules are dropped or negated, or have their thresholds shifted. The data is "
        "unchanged, so robustness and gain are not computed.",
    ),
}


def method_caption(method: str) -> str:
    if method.endswith(TWIN):
        return f"The same model as {method.removesuffix(TWIN)}, without the rules."
    return _METHODS.get(method, "")


def caption(degradation: str) -> Caption:
    return _BUILT_IN.get(degradation, Caption(degradation, "Level", ""))


def shortened(text: str, length: int) -> str:
    # XML has no way to write a control character.
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= length else text[: length - 1] + "…"
