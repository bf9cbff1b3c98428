import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import instil
from instil import Theory
from instil.knowledge.compiler.clauses import compile_program
from instil.robustness.breaches import share_against
from instil.robustness.wrong_rules import WrongRules

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(120, 3)), columns=[*"abc"])
Y = pd.Series(np.where(RANDOM.random(120) < expit(3 * X.a - 3 * X.b), "ill", "well"), name="state")
RULES = ":- increases(a, ill).\n:- decreases(a, well).\n0.7 :: ill :- a > 0.\nwell :- b > 1."
QUICK = {"repeats": 2, "epochs": 2, "jobs": 1, "progress": False, "degrade": {"rules": [1]}}


@pytest.mark.parametrize("rules", [RULES, ":- increases(a, ill)."], ids=["rules", "directive"])
def test_every_method_runs_and_is_measured(rules, tmp_path):
    methods = ["rules", "kins", "kill", "kbann", "anchor", "logistic"]
    result = instil.study(X, Y, Theory.parse(rules), methods=methods, out=tmp_path, **QUICK)
    runs, page = pd.read_csv(tmp_path / "runs.csv"), (tmp_path / "report.html").read_text()
    assert runs["accuracy"].notna().all() and runs["against_directions"].between(0, 1).all()
    for text in (result.verdict, page):
        assert "breaks a stated direction" in text
        assert ("plain rule by KINS, KILL and KBANN," in text) == (rules == RULES)


def test_a_model_that_follows_the_data_breaks_a_wrong_direction():
    theory = Theory.parse(":- increases(b, ill).")
    result = instil.study(X, Y, theory, methods=["logistic", "rules"], **QUICK)
    shares = result.runs.groupby("method")["against_directions"].mean()
    assert (shares["logistic"], shares["rules"]) == (1, 0)
    assert "100.0% for the linear model" in result.verdict


def test_a_theory_with_no_direction_has_no_such_column():
    result = instil.study(X, Y, Theory.parse("ill :- a > 0."), methods=["rules"], **QUICK)
    assert "against_directions" not in result.runs and "stated" not in result.verdict


def test_the_share_is_of_rows_and_skips_those_that_nothing_is_allowed_for():
    rules = ":- increases(a, y).\n:- y(Y), Y > 99.\n:- y(Y), Y < 100, a > 1, c > 1."
    knowledge, sample = Theory.parse(rules).bind_rows(X, X.a * X.b)

    def outputs(values):
        return knowledge.constraints.enforce(values[:, :1] * values[:, 1:2], values)

    assert share_against(knowledge, outputs, sample.values) == (X.b < 0).mean()


def test_spoilt_directions_and_risks_still_compile():
    theory, risks = Theory.parse(RULES), set()
    knowledge, sample = theory.bind_rows(X, Y)
    for seed in range(30):
        random = np.random.default_rng(seed)
        program = WrongRules().corrupt(theory.program, knowledge.circuit, sample, 1, random)
        circuit = compile_program(program, theory.source, sample.schema, sample.target)
        assert [each.sign for each in circuit.directions] == [-1, 1]
        assert all(new != old for new, old in zip(program.clauses, theory.clauses, strict=True))
        risks.add(circuit.rules[0].risk)
    assert sorted(risks) == pytest.approx([7 / 16, 0.7, 7 / 8])
