"""A study's findings, as a notebook shows them: the verdict and the evidence for it."""

from collections.abc import Iterator

from instil.io import html
from instil.report.captions import caption
from instil.report.findings import Findings, ScoreRow, score_rows
from instil.report.pictures import Pictures
from instil.report.worth import size_rows, statement_rows
from instil.robustness.runs import BASELINE
from instil.robustness.wording import metric_words


def study_html(findings: Findings) -> str:
    return html.fragment(*_verdict(findings), *_worth(findings), *_scores(findings))


def _verdict(findings: Findings) -> Iterator[str]:
    verdict = findings.verdict
    for each in verdict.conclusions:
        yield html.heading(f"{each.dataset}: " * (len(verdict.conclusions) > 1) + each.headline)
        yield html.paragraphs(*each.paragraphs)
    yield html.paragraphs(*verdict.caveats, *findings.notes)


def _worth(findings: Findings) -> Iterator[str]:
    for method, sizes in size_rows(findings).items():
        yield html.heading(f"How many labelled rows {method} needs")
        names = "With the rules", "Without them", "95% interval"
        yield html.table(dict(zip(names, row, strict=True)) for row in sizes)
    if statements := statement_rows(findings):
        yield html.heading("Which rules to keep, mend or drop")
        yield html.table(
            {
                "Rule or direction": html.code(row.rule) if row.line else row.rule,
                f"Worth in {metric_words(findings.metric)}": row.worth,
                "95% interval": row.interval,
                "Advice": row.advice,
            }
            for row in statements
        )


def _scores(findings: Findings) -> Iterator[str]:
    pictures, several = Pictures.of(findings), len(findings.verdict.conclusions) > 1
    for (dataset, degradation), rows in score_rows(findings).items():
        title = f"{caption(degradation).title}, by {metric_words(findings.metric)}"
        yield html.heading(f"{dataset}: " * several + title)
        for picture in pictures.degraded[dataset, degradation][:1]:
            yield html.image(picture.address, picture.caption)
        yield html.table(map(_score, rows))
    for picture in pictures.calibration:
        yield html.heading("Calibration of the probabilities")
        yield html.image(picture.address, picture.caption)


def _score(row: ScoreRow) -> dict[str, str]:
    return {
        "Method": row.method,
        "Clean": row.clean,
        "Mean": row.mean,
        "Baseline": "" if row.method == BASELINE else row.baseline,
        "Difference": row.difference,
        "95% interval": row.difference_interval,
        "p, corrected": row.p_value,
        "Outcome": row.outcome,
    }
