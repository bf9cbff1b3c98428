"""What each rule is worth. The method is the rules alone, so that the answers are known."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import TimeSeriesSplit
from support import two_boxes

import instil
from instil import InstilError, Theory
from instil.methods.catalogue import as_method
from instil.robustness.metrics import METRICS
from instil.robustness.omissions import omissions
from instil.studies.run import executors
from instil.studies.run.chunks import Work

pytestmark = pytest.mark.usefixtures("blank_figures")

X, Y = two_boxes(300)
THEORY = Theory.parse(""":- ordered.
p :- a < 0, j > 0.
p :- a > 0.3, b < 0.8.
p :- c > 1, d > -0.5.
p :- e > 99.
q :- true.
""")


@dataclass(frozen=True)
class Obedient(instil.Method):
    def fit(self, training_sets, settings):
        return as_method("rules").fit(training_sets, settings)

    def without_rules(self):
        return as_method("rules")


def study(theory=THEORY, y=Y, **options):
    quick = {"methods": {"plain": "rules", "mine": Obedient()}, "degrade": {"drop": [0.5]}}
    return instil.study(X, y, theory, **{"jobs": 1, "progress": False, **quick, **options})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("worth")


@pytest.fixture(scope="module")
def result(folder):
    return study(out=folder)


def test_a_planted_harmful_rule_is_ranked_last(result, folder):
    table = result.rule_worth
    assert table["line"].iloc[[0, -1]].tolist() == [3, 2]
    advice = table.set_index("line")["advice"]
    assert advice[[3, 5, 2]].tolist() == ["keep", "no effect", "mend or drop"]
    assert "does better without the rule on line 2, so mend or drop that." in result.verdict
    pd.testing.assert_frame_equal(pd.read_csv(folder / "rule_worth.csv"), table, check_dtype=False)
    assert (folder / "rows_worth.csv").exists()
    page = (folder / "report.html").read_text().partition("Which rules to keep")[2]
    assert "<code>p :- a &lt; 0, j &gt; 0.</code>" in page.partition("</section>")[0]


def test_the_extra_runs_leave_the_others_alone(result):
    without = study(leave_out=0)
    assert without.rule_worth is None
    pd.testing.assert_frame_equal(without.runs, result.runs, check_exact=True)
    pd.testing.assert_frame_equal(without.scores, result.scores, check_exact=True)


def test_they_are_resumed(result, folder, monkeypatch):
    monkeypatch.setattr(executors, "run_chunk", None)
    with pytest.warns(instil.InstilNotice) as notices:
        again = study(out=folder)
    assert [str(each.message) for each in notices] == ["The folder has 48 of the 48 runs."]
    pd.testing.assert_frame_equal(again.rule_worth, result.rule_worth, check_exact=True)


def test_they_are_scored_again_by_another_metric(result, folder):
    saved, runs = json.loads((folder / "study.json").read_text()), pd.read_csv(folder / "runs.csv")
    table = instil.StudyResult.of(runs, METRICS["macro_f1"], saved).rule_worth
    assert table["line"].iloc[-1] == 2 and not table["worth"].equals(result.rule_worth["worth"])
    bare = instil.StudyResult.of(runs, METRICS["accuracy"], {"test_to_train": 0.5})
    assert bare.rule_worth is None and bare.rows_worth is None


def test_hundreds_of_rules_take_no_more_turns():
    theory = Theory.parse("\n".join(f"p :- a > {n}." for n in reversed(range(200))))
    table = study(theory, leave_out=3, repeats=2).rule_worth
    assert set(table["rule"]) == {"p :- a > 0.", "p :- a > 1.", "198 rules and directions together"}
    with pytest.raises(InstilError, match="leave_out"):
        study(leave_out=-1)


def test_the_directions_on_a_column_go_together():
    theory = Theory.parse(":- increases(a, p).\n:- decreases(a, q).\n:- increases(c, p).")
    knowledge, sample = theory.bind_rows(X, Y)
    found = omissions(theory.program, knowledge, sample.values, 10)
    assert [each.apply(theory.program).directives for each, _ in found] == [
        [":- increases(c, p)."],
        [":- increases(a, p).", ":- decreases(a, q)."],
    ]


def test_anchor_suffers_from_a_wrong_direction_where_lower_is_better():
    theory = Theory.parse("y(Y) :- Y is 2 * a.\n:- decreases(b, y).")
    y = (2 * X.a + 3 * X.b).rename("y")
    methods = {"plain": "rules", "anchor": "anchor"}
    table = study(theory, y, methods=methods, metric="rmse", repeats=2).rule_worth
    assert table["rule"].iloc[-1] == ":- decreases(b, y)." and table["worth"].iloc[-1] < -1


SPLITS = {
    "groups": ({"groups": np.sqrt(np.arange(len(X))).astype(int)}, "auc"),
    "time": ({"time": np.arange(len(X))}, "log_loss"),
    "test": ({"test": two_boxes(90, seed=1)}, "auc"),
    "splitter": ({"split": TimeSeriesSplit(4)}, "log_loss"),
}


@pytest.mark.parametrize("split", SPLITS)
def test_worth_under_each_split_has_its_variance_and_its_true_rows(split, monkeypatch):
    (options, metric), sizes, plans = SPLITS[split], {}, []
    training_set = Work.training_set

    def spy(work, cell):
        found = training_set(work, cell)
        sizes.setdefault(cell.level, {})[cell.repeat] = len(found.sample)
        plans.append(work._plan)
        return found

    monkeypatch.setattr(Work, "training_set", spy)
    result = study(metric=metric, repeats=4, leave_out=3, **options)
    few, whole = (list(sizes[level].values()) for level in (0.5, 0))
    rows = [round(np.mean(few)), round(np.mean(whole))]
    assert result.rows_worth["rows"].tolist() == rows
    assert sorted(set(result.curves.query("against == 'rows'")["amount"])) == rows
    assert set(result.rule_worth["rows"]) == {rows[0]}
    is_uneven = f"from {min(whole)} to {max(whole)} training rows" in result.verdict
    assert is_uneven == (split in ("groups", "splitter"))

    alone = result.settings["left_out"]["statements"][1]
    with_it = result.runs.query("method == 'mine' and level == 0.5")[metric]
    gaps = (with_it - alone["scores"][metric]) * (-1 if metric == "log_loss" else 1)
    margin = stats.t.ppf(0.975, 3) * gaps.std() * np.sqrt(1 / 4 + plans[0].test_to_train)
    row = result.rule_worth.set_index("rule").loc[alone["rule"]]
    assert margin > 0
    assert [row.worth, row.worth_high] == pytest.approx([gaps.mean(), gaps.mean() + margin])
