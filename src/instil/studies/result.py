"""What a study found, and the folder that holds it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from instil.errors import InstilError, listed
from instil.report.findings import Findings
from instil.report.page import write_report
from instil.robustness.metrics import Metric
from instil.robustness.scores import score
from instil.studies.description import describe
from instil.tables.writing import write_atomically, write_csv

FORMAT = 1
SETTINGS_FILE = "study.json"
_FILES = (SETTINGS_FILE, "runs.csv", "scores.csv", "report.html", "figures")


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    findings: Findings
    settings: dict[str, Any]

    @classmethod
    def of(cls, runs: pd.DataFrame, metric: Metric, settings: dict[str, Any]) -> "StudyResult":
        """Score runs. Of the settings, only `test_to_train` is needed."""
        ratio = settings["test_to_train"]
        findings = Findings(
            runs,
            score(runs, metric, ratio),
            metric,
            ratio,
            describe(settings) if "data" in settings else {},
            settings.get("notes", ()),
            pd.DataFrame(settings["rule_checks"]) if settings.get("rule_checks") else None,
            settings.get("audit"),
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
    def verdict(self) -> str:
        return "\n\n".join([str(self.findings.verdict), *self.findings.notes])

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the runs, scores, settings, figures and report. Returns the report's path."""
        folder = check_folder(folder, overwrite=overwrite)
        folder.mkdir(parents=True, exist_ok=True)
        settings = json.dumps({"format": FORMAT, **self.settings}, indent=2, ensure_ascii=False)
        write_atomically(folder / SETTINGS_FILE, f"{settings}\n".encode())
        write_csv(self.runs, folder / "runs.csv")
        write_csv(self.scores, folder / "scores.csv")
        for stale in ("*-metric.svg", "*-magnitude.svg"):
            for figure in (folder / "figures").glob(stale):
                figure.unlink()
        return write_report(self.findings, folder)

    def __repr__(self) -> str:
        return f"<StudyResult of {len(self.runs):,} runs>\n{self.verdict}"


def check_folder(folder: str | os.PathLike[str], *, overwrite: bool) -> Path:
    """Make sure that results can go there, and would replace nothing unasked."""
    path = Path(folder).expanduser()
    existing = next(each for each in (path, *path.absolute().parents) if each.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        cause = "read-only" if existing.is_dir() else "a file"
        raise InstilError(
            f"Results cannot go in {str(existing)!r}: it is {cause}. Choose another folder."
        )
    if not overwrite and (present := [name for name in _FILES if (path / name).exists()]):
        raise InstilError(
            f"The folder {str(path)!r} already holds {listed(present)}. Choose another, or "
            "replace them with --overwrite (in Python, overwrite=True)."
        )
    return path


def saved_settings(folder: Path) -> dict[str, Any]:
    """The settings of the study in a folder; empty if there is none."""
    file = folder / SETTINGS_FILE
    if not file.is_file():
        return {}
    try:
        settings = json.loads(file.read_bytes())
        is_newer = settings["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        raise InstilError(f"{str(file)!r} is not a study's settings. Move it away.") from None
    if is_newer:
        raise InstilError(f"{str(file)!r} was written by a newer Instil. Upgrade to read it.")
    return settings
