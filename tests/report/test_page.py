import base64
import re
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from robustness.made_up import ACCURACY, RMSE, failing, runs_of

from instil.errors import InstilError
from instil.report.findings import Findings
from instil.report.page import write_report
from instil.report.palette import looks
from instil.robustness.scores import score

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

DROP = {"drop": (0.5, 0.9)}
RUNS = runs_of({"plain": 0.8, "kins": 0.9}, levels=DROP, spread=0)
RULES = pd.DataFrame(
    [
        (1, "big :- x > 5.", None, 12_000, 0.4, np.nan, ""),
        (2, "class(0) :- big, y < 2.", 0, 3, 0.0001, 2 / 3, ""),
        (4, "class('<b>x</b>') :- x < 0.", "<b>x</b>", 0, 0, np.nan, "never fires"),
    ],
    columns=["line", "rule", "label", "fires", "coverage", "precision", "remark"],
).assign(kind=["helper", "rule", "rule"], rmse=np.nan)


def report(runs, folder, metric=ACCURACY, **extras):
    findings = Findings(runs, score(runs, metric, 0.5), metric, 0.5, **extras)
    return write_report(findings, folder).read_text(encoding="utf-8")


def visible(page):
    return " ".join(re.sub(r"<[^>]*>", " ", page.partition("<body>")[2]).split())


def figures(folder):
    return {path.name: path.read_bytes() for path in (folder / "figures").iterdir()}


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_the_page_gives_the_verdict_then_the_evidence(tmp_path):
    page = report(RUNS, tmp_path, settings={"Seed": "7"}, notes=["Same data."], rules=RULES)
    in_order = [
        "The rules help KINS when training rows are few.",
        "Same data.",
        "Level 0.9 carries 64% of the weight",
        "kins better 0.900 0.900 +0.100 +0.100 to +0.100 0.002 7.000 1.000 1.000 to 1.000",
        "Line 1 · helper 12,000 40.0% –",
        "Line 2 · class 0 3 &lt;0.1% 66.7%",
        "never fires 0 0.0% –",
        "Seed 7",
    ]
    assert re.search(".*".join(map(re.escape, in_order)), visible(page))


def test_the_page_holds_its_figures_and_needs_nothing_else(tmp_path):
    page, saved = report(RUNS, tmp_path), figures(tmp_path)
    assert saved.keys() == {"toy-drop-metric.svg", "toy-drop-magnitude.svg"}
    embedded = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page)
    assert set(map(base64.b64decode, embedded)) == set(saved.values())
    assert not re.search(r'<script|@import|url\(|(src|href)="(?!data:|#)', page)
    assert {"plain", "kins", "Test accuracy"} <= set(texts(saved["toy-drop-metric.svg"]))


def test_users_text_stays_text(tmp_path):
    names = ["$x$", "_a", "<b>x</b>", "規則"]
    runs = runs_of(
        dict.fromkeys(["plain", *names], 0.9), levels={"$\\no$\x01": (1,)}, dataset="<b>x</b>"
    )
    page = report(runs, tmp_path, settings={names[2]: names[2]}, notes=names, rules=RULES)
    assert "<b>x" not in page
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert {*names, "<b>x</b>: $\\no$ "} <= set(texts(figures(tmp_path)["b-x-b-no-metric.svg"]))


def test_file_names_are_safe_and_distinct(tmp_path):
    runs = runs_of({"plain": 0.9}, levels={"A/b": (1,), "a b": (1,), "é": (1,)}, dataset="../..")
    report(runs.assign(magnitude=np.nan), tmp_path)
    assert figures(tmp_path).keys() == {
        "dataset-a-b-metric.svg",
        "dataset-a-b-2-metric.svg",
        "dataset-degradation-metric.svg",
    }


def test_the_bytes_neither_depend_on_nor_change_matplotlibs_settings(tmp_path):
    first = report(RUNS, tmp_path)
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "red"}):
        assert report(RUNS, tmp_path) == first
        assert matplotlib.rcParams["font.size"] == 30
        assert matplotlib.rcParams["svg.hashsalt"] is None


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (RUNS.query("repeat == 0"), "One repeat gives no interval"),
        (RUNS.query("degradation == 'none'"), "The rules help KINS when the data is clean"),
        (failing(RUNS, "method == 'kins'"), "kins failed – – – – – –"),
        (failing(RUNS, "repeat >= 0"), "60 of 60 runs failed"),
    ],
)
def test_thin_studies_still_get_a_report(runs, expected, tmp_path):
    text = visible(report(runs, tmp_path))
    assert expected in text
    assert not re.search(r"\bnan\b", text)


def test_axes_follow_the_metric_and_the_magnitude(tmp_path):
    runs = runs_of({"plain": 500, "kins": 400}, levels={"drop": (0.001, 0.9)}, metric=RMSE)
    assert "negative is better" in visible(report(runs, tmp_path, RMSE))
    saved = figures(tmp_path)
    assert {"400", "500"} <= set(texts(saved["toy-drop-metric.svg"]))
    assert {"0.1", "Magnitude Ψ (log scale)"} <= set(texts(saved["toy-drop-magnitude.svg"]))


def test_a_folder_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InstilError, match=r"Cannot write the report .* Choose another folder"):
        report(RUNS.query("degradation == 'none'"), tmp_path / "file")


def test_methods_keep_their_colours_and_never_share_one():
    together = looks(["plain", "rules", "kins", "kill", "kbann", *"abcde"])
    assert len({look.colour for look in together.values()}) == 10
    assert looks(["kill", "a"]) == {name: together[name] for name in ("kill", "a")}


def test_importing_the_report_loads_no_slow_library():
    code = "import sys, instil.report.page, instil.report.terminal; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "torch", "sklearn", "scipy.stats"} & set(loaded)
