"""What a method learned about the labels and the rules."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

CONTRADICTED = "the data contradicts it"
UNINFORMATIVE = "little better than a guess"

_REASONS = {CONTRADICTED: CONTRADICTED, UNINFORMATIVE: f"it is {UNINFORMATIVE}"}


@dataclass(frozen=True, eq=False)
class Audit:
    wrong_share: float
    is_upper_bound: bool
    """True unless the user says that labels are wrong, since random outcomes look like errors."""
    suspects: pd.DataFrame
    """Rows whose label is more likely wrong than right, likeliest first."""
    trust: pd.DataFrame
    """For each rule: line, rule, fires, trust and remark."""
    held_out: np.ndarray | None = None
    """`Predictor.unconstrained` for each row, from a fit without it."""

    def warnings(self) -> Iterator[str]:
        for rule in self.trust[self.trust["remark"] != ""].itertuples():
            reason = _REASONS[rule.remark]
            yield f"The rule on line {rule.line} is doubtful, as {reason}:\n    {rule.rule}"


def share_in_words(wrong_share: float, is_upper_bound: bool) -> str:
    if not is_upper_bound:
        return f"About {wrong_share:.1%} of the labels seem wrong."
    return (
        f"At most {wrong_share:.1%} of the labels are wrong. That is an upper bound, since an "
        "outcome that is partly chance looks the same as a wrong label."
    )
