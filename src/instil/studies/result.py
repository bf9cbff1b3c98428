"""What a study found."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from instil.io.writing import write_csv
from instil.report.findings import Findings
from instil.report.page import write_report
from instil.robustness.costs import cost_table, learning_curves
from instil.robustness.metrics import Metric
from instil.robustness.scores import score
from instil.studies.store.description import describe
from instil.studies.store.folder import (
    CHUNK_FILES,
    OPTIONAL_FILES,
    check_unused,
    differences,
    merged,
    remove,
    save_settings,
    saved_settings,
    writing_to,
)


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    findings: Findings
    settings: dict[str, Any]

    @classmethod
    def of(cls, runs: pd.DataFrame, metric: Metric, settings: dict[str, Any]) -> "StudyResult":
        """Score runs. Of the settings, only `test_to_train` is needed."""
        ratio = settings["test_to_train"]
        costs = curves = None
        if measured := settings.get("costs"):
            curves = learning_curves(runs, measured, settings["data"]["training_rows"], metric)
            costs = cost_table(runs, measured, curves, metric)
        findings = Findings(
            runs,
            score(runs, metric, ratio),
            metric,
            ratio,
            describe(settings) if "data" in settings else {},
            settings.get("notes", ()),
            pd.DataFrame(settings["rule_checks"]) if settings.get("rule_checks") else None,
            settings.get("audit"),
            settings.get("structure", ()),
            costs,
            curves,
        )
        scored_by = {"name": metric.name, "higher_is_better": metric.higher_is_better}
        return cls(findings, settings | {"metric": scored_by})

    @property
    def runs(self) -> pd.DataFrame:
        return self.findings.runs

    @property
    def scores(self) -> pd.DataFrame:
        return self.findings.scores

    @property
    def costs(self) -> pd.DataFrame | None:
        """A row per method. None for runs that were made elsewhere, as is `curves`."""
        return self.findings.costs

    @property
    def curves(self) -> pd.DataFrame | None:
        return self.findings.curves

    @property
    def verdict(self) -> str:
        return "\n\n".join([str(self.findings.verdict), *self.findings.notes])

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the runs, scores, settings, figures and report. Returns the report's path."""
        with writing_to(folder) as path:
            if not overwrite:
                check_unused(path)
            theirs = saved_settings(path).get("identity") if any(path.glob(CHUNK_FILES)) else None
            if theirs and (own := self.settings.get("identity")) and not differences(theirs, own):
                settings = self.settings | {"identity": merged(theirs, own)}
                return replace(self, settings=settings).write(path)
            remove(path, CHUNK_FILES)
            return self.write(path)

    def write(self, folder: Path) -> Path:
        """`save`, for a caller that holds the folder."""
        save_settings(folder, self.settings)
        write_csv(self.runs, folder / "runs.csv")
        write_csv(self.scores, folder / "scores.csv")
        remove(folder, *OPTIONAL_FILES)
        if self.costs is not None:
            write_csv(self.costs, folder / "costs.csv")
            write_csv(self.curves, folder / "curves.csv")
        return write_report(self.findings, folder)

    def __repr__(self) -> str:
        return f"<StudyResult of {len(self.runs):,} runs>\n{self.verdict}"
