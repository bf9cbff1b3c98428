"""What a study found."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from instil.errors import InstilError, look_up
from instil.io.writing import write_atomically, write_csv
from instil.report.findings import Findings
from instil.report.latex import latex_tables
from instil.report.page import write_report
from instil.robustness.costs import cost_table, learning_curves
from instil.robustness.metrics import Metric
from instil.robustness.rows_worth import rows_worth
from instil.robustness.rule_worth import rule_worth
from instil.robustness.scores import score
from instil.studies.store.description import describe
from instil.studies.store.folder import (
    CHUNK_FILES,
    CHUNKS,
    MEND,
    differences,
    merged,
    save_settings,
    saved_settings,
    writing_to,
)
from instil.studies.store.identity import in_current_format
from instil.studies.store.ownership import check_replaceable, check_unused, own_results, register

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    """The runs, scores and verdict of a robustness study.

    `study` returns it, so there is no need to call the class. Each method is compared with
    its baseline: the same model without the rules, which for most methods is ``plain``.

    Parameters
    ----------
    findings : Findings
        The tables and notes from which the report is made.
    settings : dict
        The study's settings, which `save` writes to ``study.json``.

    Attributes
    ----------
    verdict : str
        Whether each method is better than its baseline under each degradation, worse, or unclear,
        with any caveats. Read this first.
    runs : DataFrame
        A row for each trained model. The columns are ``dataset``, ``degradation``, ``level``,
        ``method``, ``repeat``, ``magnitude``, and one for each metric. If the theory states
        directions, ``against_directions`` is the share of test rows on which one is broken.
    scores : DataFrame
        A row for each data set, degradation and method. ``clean`` is the metric after training on
        clean rows, and ``mean`` is its average over the levels. ``difference`` is ``mean`` minus
        that of ``baseline``, and ``p_value`` is its Holm-corrected p-value. ``robustness`` and
        ``gain`` measure how much of the clean score is retained. The columns that end in ``_low``
        and ``_high`` bound 95% intervals.
    costs : DataFrame or None
        A row for each method, with its parameters, operations, latency, training time and other
        costs. Each column ``<cost>_saved`` is the cost of ``plain`` minus the method's. It is None
        for runs that were made elsewhere.
    curves : DataFrame or None
        The learning curves, in the columns ``against`` ("rows" or "steps"), ``method``, ``amount``
        and ``score``. It is None for runs that were made elsewhere.
    rows_worth : DataFrame or None
        How many labelled rows the rules replace. For each ``method`` and number of training
        ``rows``, ``rows_without`` is how many rows the same model needs to do as well without the
        rules, with its 95% interval. 0 means fewer than were tried, and infinity more than there
        are. It is None unless the study has ``drop`` and a method with a "-no-rules" version.
    rule_worth : DataFrame or None
        A row for each ``rule`` and direction, the most useful first. ``worth`` is how much worse
        the metric is without it, and ``advice`` is "keep", "mend or drop", "unclear" or "no
        effect". It is None if no rule was left out.

    See Also
    --------
    study : Run a robustness study.

    Examples
    --------
    >>> import instil
    >>> X, y, theory = instil.load_dataset("iris")
    >>> result = instil.study(
    ...     X, y, theory, methods=["rules"], degrade={"flip": [0.3]},
    ...     repeats=2, epochs=2, jobs=1, progress=False,
    ... )
    >>> result.scores[["degradation", "method"]]
      degradation method
    0        flip  plain
    1        flip  rules
    >>> len(result.runs)  # two methods, on clean and on flipped labels, twice
    8
    """

    findings: Findings
    settings: dict

    @classmethod
    def of(cls, runs: pd.DataFrame, metric: Metric, settings: dict[str, Any]) -> "StudyResult":
        """Score runs. Of the settings, only `test_to_train` is needed."""
        ratio = settings["test_to_train"]
        costs = curves = None
        data, left_out = settings.get("data", {}), settings.get("left_out")
        rows, counted = data.get("training_rows"), data.get("rows_after_drop", ())
        if measured := settings.get("costs"):
            curves = learning_curves(runs, measured, rows, metric, counted)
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
            calibration=settings.get("calibration"),
            rows_worth=rows_worth(runs, metric, rows, ratio, counted) if rows else None,
            rule_worth=rule_worth(runs, left_out, metric, ratio) if left_out else None,
        )
        scored_by = {"name": metric.name, "higher_is_better": metric.higher_is_better}
        return cls(findings, settings | {"metric": scored_by})

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each trained model, with its degradation, level, repeat and metrics."""
        return self.findings.runs

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each data set, degradation and method, which compares it with its baseline."""
        return self.findings.scores

    @property
    def costs(self) -> pd.DataFrame | None:
        """A row for each method, with its costs. None for runs that were made elsewhere."""
        return self.findings.costs

    @property
    def curves(self) -> pd.DataFrame | None:
        """The metric against training rows and steps. None for runs that were made elsewhere."""
        return self.findings.curves

    @property
    def rows_worth(self) -> pd.DataFrame | None:
        """How many labelled rows the rules replace. It needs ``drop`` and a "-no-rules" method."""
        return self.findings.rows_worth

    @property
    def rule_worth(self) -> pd.DataFrame | None:
        """What leaving out each rule and direction costs, ranked. None if none was left out."""
        return self.findings.rule_worth

    @property
    def verdict(self) -> str:
        """Whether each method is better than its baseline, worse, or unclear, with any caveats."""
        return "\n\n".join([str(self.findings.verdict), *self.findings.notes])

    def figures(self) -> "dict[str, Figure]":
        """Draw the report's figures with Matplotlib, to restyle or to save in any format.

        Each call makes new figures. They are not registered with pyplot, so they need no closing,
        and your backend and settings stay as they are.

        Returns
        -------
        dict of str to matplotlib.figure.Figure
            The figures, by the names of their files without the ending, such as
            ``"data-drop-metric"`` and ``"calibration"``.
        """
        # Matplotlib is slow to import, and the workers of a study never need it.
        from instil.report.canvas import settled
        from instil.report.pictures import Pictures

        return {each.name: settled(each.draw()) for each in Pictures.of(self.findings).all()}

    def to_latex(self, table: Literal["scores", "gains"] = "scores") -> str:
        """Give a table as LaTeX, which needs the package booktabs.

        Parameters
        ----------
        table : {"scores", "gains"}, default="scores"
            "scores" has each method's scores, and its difference from its baseline with the
            interval and the p-value. "gains" has the gains in robustness.

        Returns
        -------
        str
            A ``tabular``, after comments that say how to read it. It is empty if you ask for the
            gains of a study that has none.
        """
        return look_up("table", table, latex_tables(self.findings))

    def save(
        self, folder: str | os.PathLike[str], *, overwrite: bool = False, pdf: bool = False
    ) -> Path:
        """Write the report, with the study's tables, figures and settings, to a folder.

        Parameters
        ----------
        folder : str or path-like
            Where to write. The folder is made if it does not exist.
        overwrite : bool, default=False
            Whether to replace the results that Instil wrote there. Other files, edited results
            and a study's chunks are never replaced.
        pdf : bool, default=False
            Whether to write each figure as PDF, as well as SVG.

        Returns
        -------
        pathlib.Path
            The path of ``report.html``, which opens offline.

        Raises
        ------
        InstilError
            If the folder holds results and `overwrite` is False, another study's chunks, or a file
            of your own under the name of a result; or if a study is writing to it.
        """
        return self.save_to(folder, overwrite=overwrite, keep_runs=False, pdf=pdf)

    def save_to(
        self, folder: str | os.PathLike[str], *, overwrite: bool, keep_runs: bool, pdf: bool
    ) -> Path:
        """Like `save`. With `keep_runs`, the folder's `runs.csv` is left as it is."""
        with writing_to(folder) as path:
            settings = self.settings
            if any(path.glob(CHUNK_FILES)):
                theirs, own = saved_settings(path).get("identity"), settings.get("identity")
                if not (theirs and own) or differences(*map(in_current_format, (theirs, own))):
                    raise InstilError(
                        f"The folder {str(path)!r} holds another study, whose runs would be lost. "
                        f"Choose another folder, or delete {str(path / CHUNKS)!r} first."
                    )
                settings = settings | {"identity": merged(theirs, own)}
            if not overwrite:
                check_unused(path, MEND)
            return replace(self, settings=settings).write(path, keep_runs, pdf)

    def write(self, folder: Path, keep_runs: bool = False, pdf: bool = False) -> Path:
        """Like `save`, for a caller that already holds the folder's lock."""
        kept = {"runs.csv"} if keep_runs else set()
        files = {name: data for name, data in self._files(pdf).items() if name not in kept}
        check_replaceable(folder, files)
        register(folder, files)
        save_settings(folder, self.settings)
        for name in own_results(folder).keys() - files.keys() - kept:
            (folder / name).unlink()
        for name, data in files.items():
            write_atomically(folder / name, data, make_folder=True)
        return folder / "report.html"

    def _files(self, pdf: bool) -> dict[str, bytes]:
        """Render every result file in a temporary folder, to learn their names before saving."""
        tables = {"runs": self.runs, "scores": self.scores}
        if self.costs is not None:
            tables |= {"costs": self.costs, "curves": self.curves}
        worth = {"rows_worth": self.rows_worth, "rule_worth": self.rule_worth}
        tables |= {name: table for name, table in worth.items() if table is not None}
        with TemporaryDirectory() as staging:
            for name, table in tables.items():
                write_csv(table, Path(staging, f"{name}.csv"))
            write_report(self.findings, staging, pdf)
            files = sorted(Path(staging).rglob("*.*"))
            return {file.relative_to(staging).as_posix(): file.read_bytes() for file in files}

    def _repr_html_(self) -> str:
        from instil.report.notebook import study_html

        return study_html(self.findings)

    def __repr__(self) -> str:
        return f"<StudyResult of {len(self.runs):,} runs>\n{self.verdict}"
