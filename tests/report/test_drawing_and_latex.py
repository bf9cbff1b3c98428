import re
from xml.etree import ElementTree

import pandas as pd
import pytest
from robustness.made_up import ACCURACY, runs_of
from support import bind

from instil.knowledge.analysis.structure import structure
from instil.report.findings import Findings
from instil.report.latex import gains_table
from instil.report.page import write_report
from instil.robustness.scores import score

pytestmark = pytest.mark.filterwarnings("ignore::instil.InstilNotice")

X = pd.DataFrame({"age": [10, 70], "<b>&": [1.0, 2.0], "unread": [0, 3]})
RULES = """
old :- age > 60.
above(V, N) :- V > N.
frail :- old, above('<b>&', 1).
hit :- \\+ frail, age > 5.
miss :- \\+ hit.
:- hit, age < 3.
"""


def drawn(rules, folder, table=X):
    runs, links = runs_of({"plain": 0.8}), structure(bind(rules, table))
    write_report(Findings(runs, score(runs, ACCURACY, 0.5), ACCURACY, 0.5, structure=links), folder)
    svg = ElementTree.parse(folder / "figures/structure.svg")
    return {text.text: float(text.get("x")) for text in svg.findall("{*}text")}


def test_the_links_are_those_that_the_rules_write():
    assert {(a[1], b[1], negated) for a, b, negated in structure(bind(RULES, X))} == {
        ("age", "old", False),
        ("old", "frail", False),
        ("<b>&", "above", False),
        ("above", "frail", False),
        ("frail", "hit", True),
        ("age", "hit", False),
        ("hit", "miss", True),
        ("age", "constraint, line 7", False),
    }


def test_each_box_stands_right_of_what_it_rests_on_and_names_stay_text(tmp_path):
    across = drawn(RULES, tmp_path)
    assert across["<b>&"] == across["age"] < across["old"] < across["frail"] < across["hit"]
    assert across["hit"] < across["miss"]
    assert "unread" not in across


def test_a_large_theory_is_drawn_in_part(tmp_path):
    table = pd.DataFrame({f"c{n}": [0.0, 1.0] for n in range(100)})
    chain = " ".join(f"h{n + 1} :- h{n}, c{n} > 0.5." for n in range(100))
    across = drawn(f"h0 :- c0 < 2. {chain} hit :- h100.", tmp_path, table)
    assert {"77 more", "98 more", "h0", "h100", "hit"} <= across.keys()
    assert len(across) == 24 + 5


def test_the_table_of_gains():
    scores = pd.DataFrame(
        [
            ("[a]_1", "drop", "plain", 1, 1, 1),
            ("[a]_1", "drop", "\\input{x} & 5%", 1.25, 1.2, 1.3),
            ("[a]_1", "flip", "kins", 0.9, None, None),
        ],
        columns=["dataset", "degradation", "method", "gain", "gain_low", "gain_high"],
    )
    assert re.findall(r"^(.*) \\\\$", gains_table(scores), re.M) == [
        r"Data & Degradation & \textbackslash{}input\{x\} \& 5\% & kins",
        r"{[}a]\_1 & drop & $\mathbf{1.250} \pm 0.050$ & --",
        r"{[}a]\_1 & flip & -- & $0.900$",
    ]
    assert gains_table(scores[:1]) == ""
