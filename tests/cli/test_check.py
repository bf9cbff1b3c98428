import json
from pathlib import Path

import pandas as pd
import pytest

CHECK = "check", "table.csv", "--rules", "rules.pl"


@pytest.mark.parametrize("target", [(), ("--target", "absent"), ("--target", "label")])
def test_a_table_with_no_labels_is_checked(instil, target):
    Path("rules.pl").write_text("p :- a > 0.\nq :- b > 0.\nq :- a > 99.")
    table = pd.read_csv("table.csv").assign(label=None)
    table.to_csv("table.csv", index=False)
    found = json.loads(instil(*CHECK, *target, "--json")[1])
    assert found["conflicts"] == ((table.a > 0) & (table.b > 0)).sum()
    assert found["uncovered"] == ((table.a <= 0) & (table.b <= 0)).sum()
    code, out, _ = instil(*CHECK, *target)
    assert code == 0 and "dead: never fires" in out and "accurate" not in out


def test_a_misspelt_target_is_pointed_out(instil):
    assert "Did you mean 'label'" in instil(*CHECK, "--target", "labl")[2]


def test_classes_can_be_listed(instil):
    assert json.loads(instil(*CHECK, "--classes", "p,q", "--json")[1])["uncovered"] == 0


def test_risks_directions_and_base_rates_are_printed(instil):
    Path("rules.pl").write_text(":- decreases(a, p).\n0.05 :: p :- c ≥ 1.")
    out = instil(*CHECK, "--target", "label")[1]
    for words in (
        "c ≥ 1.",
        "stated 5.0%",
        "higher risk",
        "contradicted",
        "Always guessing",
        "lift",
    ):
        assert words in out
