"""Everything that a report shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from instil.robustness.metrics import Metric
from instil.robustness.verdict import Verdict, verdict


@dataclass(frozen=True, eq=False)
class Findings:
    runs: pd.DataFrame
    scores: pd.DataFrame
    metric: Metric
    test_to_train: float
    """As given to `score`."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """Labels and their text."""
    notes: Sequence[str] = ()
    """Caveats to show beside the verdict."""
    rules: pd.DataFrame | None = None
    """A row per clause, as in `Check.rules`."""
    audit: Mapping[str, Any] | None = None
    """What Anchor made of the whole table: wrong_share, suspect_rows, suspects and trust."""
    structure: Sequence[Sequence[Any]] = ()
    """The theory's links, as `knowledge.structure` gives them."""
    costs: pd.DataFrame | None = None
    curves: pd.DataFrame | None = None
    """As `robustness.costs` gives them."""

    @cached_property
    def verdict(self) -> Verdict:
        return verdict(self.runs, self.scores, self.metric, self.test_to_train)
