import json
import re
from pathlib import Path

import pytest

FIT = ("fit", "table.csv", "--rules", "rules.pl", "--target", "label", "--out", "m.instil")


def test_a_draft_checks_as_accurate_as_it_says(instil):
    code, out, _ = instil("extract", "table.csv", "--target", "label", "--out", "draft.pl")
    assert code == 0
    report = instil("check", "table.csv", "--rules", "draft.pl", "--target", "label", "--json")[1]
    assert f"{json.loads(report)['accuracy']:.3f} on all 90" in out
    assert instil("extract", "table.csv", "--target", "label")[1] == Path("draft.pl").read_text()


def test_a_models_rules_go_into_another(instil):
    instil(*FIT)
    code, out, _ = instil("extract", "m.instil", "table.csv", "--max-rules", 3)
    assert (code, len(re.findall("^class", out, re.M)) <= 3) == (0, True)
    assert "+% trust" in instil("extract", "m.instil", "table.csv", "--diff")[1]
    Path("rules.pl").write_text(out)
    assert instil(*FIT)[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("table.csv", "needs --target"),
        ("m.instil", "instil extract MODEL DATA"),
        ("table.csv m.instil", "not an Instil model"),
        ("table.csv --target label --out table.csv", "would replace an input"),
        ("table.csv --target lable", "Did you mean 'label'"),
    ],
)
def test_mistakes(instil, arguments, message):
    code, _, errors = instil("extract", *arguments.split())
    assert (code, message in errors) == (2, True)
