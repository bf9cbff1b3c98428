from dataclasses import dataclass
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

import instil
from instil import Theory

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(300, 2)), columns=[*"ab"]).assign(job=["x", "y"] * 150)
Y = pd.Series(np.where(X.a + X.b / 4 > 1, "ill", "well"), name="state")
DIRECTIVES = ":- increases(a, ill).\n:- increases(b, ill).\n:- categories(job, [x, y, z]).\n"


@dataclass(frozen=True)
class Lenient(instil.Anchor):
    def unmet(self, knowledge, settings):
        return []


def fitted(rules):
    theory = Theory.parse(DIRECTIVES + rules)
    return instil.RuleClassifier(theory, method=Lenient(), random_state=0).fit(X, Y)


@pytest.mark.parametrize("rules", ["", "0.3 :: ill :- a > 0."])
def test_a_list_keeps_the_directives_and_binds_again(rules):
    found = Theory.parse(str(instil.extract(fitted(rules), X, max_rules=2)))
    assert DIRECTIVES in str(found) and "::" not in str(found)
    assert len(found.bind(X, Y).circuit.directions) == 2


@pytest.mark.parametrize("rules", ["0.3 :: ill :- a > 0.", "high :- a > 0.\n0.3 :: ill :- high."])
def test_refined_rules_keep_a_risk_with_the_rows_that_it_was_stated_of(rules):
    found = instil.extract(fitted(rules), X, method="refined")
    assert Theory.parse(str(found)).program == Theory.parse(DIRECTIVES + rules).program


def test_a_direction_that_the_new_rules_cannot_bind_with_is_left_out(monkeypatch):
    module = import_module("instil.extraction.extract")

    def against_b(knowledge, _values):
        return [d for d in knowledge.circuit.directions if d.declaration.column.text == "b"]

    monkeypatch.setattr(module, "contradictions", against_b)
    found = instil.extract(fitted(""), X, max_rules=2)
    assert [each.column.text for each in found.program.declarations] == ["a", "job"]
    assert "% Left out, since a rule below goes against it: :- increases(b, ill)." in str(found)
