"""What a notebook shows, and what goes into a paper."""

import io
import sys
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import two_boxes

import instil
from instil import InstilError, StudyResult, Theory
from instil.robustness.metrics import METRICS

MARKUP = "<i>$5&$"


class Shown(HTMLParser):
    def __init__(self, thing):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(thing._repr_html_())
        # Nothing that would style the rest of a notebook, and none of the user's markup.
        assert not {"style", "link", "script", "i"} & set(self.tags)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, text):
        self.texts.append(text.strip())


@pytest.fixture(scope="module")
def problem():
    X, y = two_boxes(200)
    X = X[["a", "b"]].assign(
        job=np.where(X.c > 0, MARKUP, "clerk"), day=pd.date_range("2024-01-01", periods=len(X))
    )
    return X, y, Theory.parse(f':- increases(a, p).\np :- a > 0.3, job == "{MARKUP}".', name=MARKUP)


@pytest.fixture(scope="module")
def result():
    """The second method is 0.1 better, give or take 0.001."""
    runs = pd.DataFrame(
        ("data", name, level, method, repeat, np.nan, 0.7 + lead * (0.1 + 0.001 * (repeat - 2)))
        for name, level in (("none", 0.0), ("flip", 0.2))
        for lead, method in enumerate(["plain", MARKUP])
        for repeat in range(5)
    ).set_axis(["dataset", "degradation", "level", "method", "repeat", "magnitude", "r2"], axis=1)
    links = [[["column", MARKUP], ["class", "p"], True]]
    return StudyResult.of(runs, METRICS["r2"], {"test_to_train": 0.5, "structure": links})


def test_a_theory_is_a_table_of_its_statements(problem):
    texts = Shown(problem[2]).texts
    assert {"1", ":- increases(a, p).", "2", f'p :- a > 0.3, job == "{MARKUP}".'} <= set(texts)
    long = Shown(Theory.parse("\n".join(f"p :- a > {n}." for n in range(203))))
    assert long.tags.count("code") == 200
    assert "3 more clauses are not shown. print(theory) gives them all." in long.texts


def test_a_check_shows_what_it_could_measure(problem):
    X, y, theory = problem
    found = theory.check(X, y)
    expected = {"Precision (95%)", f"{found.rules.coverage[0]:.1%}", found.directions.finding[0]}
    assert expected <= set(Shown(found).texts)
    assert "Precision (95%)" not in Shown(theory.check(X, classes=["p", "q"])).texts
    assert "RMSE" in Shown(Theory.parse("b(B) :- B is a.").check(X[["a"]], X.b)).texts


def test_a_comparison_puts_its_shifts_first(problem):
    X, y, _ = problem
    theory = Theory.parse(f'p :- a > 0.3, job == "{MARKUP}", day > "2024-02-01".')
    found = instil.RuleClassifier(theory, method="rules").fit(X, y).check(X.assign(b=X.b + 9), y)
    texts = [text for text in Shown(found).texts if text]
    assert found.shifts[0] in texts and texts[texts.index("Finding") + 1] == "b"
    assert "Observed" in texts and any(text.startswith("2024-") for text in texts)


def test_a_result_shows_its_verdict_figures_and_scores(result):
    shown = Shown(result)
    assert {result.findings.verdict.conclusions[0].headline, MARKUP, "better"} <= set(shown.texts)
    assert shown.tags.count("img") == 1


def test_the_scores_as_latex(result):
    lines = result.to_latex().splitlines()
    assert r"\multicolumn{7}{l}{\emph{data, flip: R\textsuperscript{2}}} \\" in lines
    assert r"plain &  & $0.700$ & $0.700$ & -- & -- & -- \\" in lines
    assert (
        r"\textless{}i\textgreater{}\$5\&\$ & plain & $0.800$ & $0.800$ & $\mathbf{+0.100}$ & "
        r"$[+0.096, +0.104]$ & $<0.001$ \\"
    ) in lines
    assert result.to_latex("gains") == ""
    with pytest.raises(InstilError, match="Unknown table"):
        result.to_latex("runs")


def test_figures_neither_read_nor_change_the_users_settings(result):
    with matplotlib.rc_context({"font.size": 30, "text.parse_math": True, "grid.color": "red"}):
        before = _settings()
        figures = result.figures()
        assert _settings() == before
        for figure in figures.values():
            assert isinstance(figure, Figure) and figure.canvas.manager is None
            figure.savefig(io.BytesIO(), format="png")
        axes = figures["data-flip-metric"].axes[0]
        assert {label.get_size() for label in axes.get_yticklabels()} == {10}
        assert "red" not in {line.get_color() for line in axes.get_ygridlines()}
    assert axes.lines[1].get_ydata() == pytest.approx([0.8, 0.8])
    assert [text.get_text() for text in figures["structure"].axes[0].texts] == [MARKUP, "p"]
    assert figures["structure"]._repr_png_().startswith(b"\x89PNG")


def _settings():
    # Reading the backend would choose one.
    others = {name: matplotlib.rcParams[name] for name in matplotlib.rcParams if name != "backend"}
    return others, matplotlib.get_backend(auto_select=False), "matplotlib.pyplot" in sys.modules


def test_pdfs_are_written_on_request_and_never_left_stale(result, tmp_path):
    result.save(tmp_path, pdf=True)
    assert (tmp_path / "scores.tex").read_text() == result.to_latex()
    for kind in ("pdf", "svg"):
        assert {file.stem for file in tmp_path.glob(f"figures/*.{kind}")} == set(result.figures())
    data = (tmp_path / "figures/data-flip-metric.pdf").read_bytes()
    assert data.startswith(b"%PDF") and b"/Type3" not in data and b"/CreationDate" not in data
    (tmp_path / "figures/structure.pdf").write_bytes(b"edited")
    result.save(tmp_path, overwrite=True)
    assert [file.name for file in tmp_path.glob("figures/*.pdf")] == ["structure.pdf"]
    with pytest.raises(InstilError, match="needs a folder"):
        instil.study(*instil.load_dataset("iris"), pdf=True)
