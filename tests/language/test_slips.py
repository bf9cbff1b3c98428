import unicodedata

import pandas as pd
import pytest
from support import bind, complaint, holds

from instil import InstilError, RuleClassifier, Theory, load
from instil.knowledge.compiler import clauses

LOANS = pd.DataFrame(
    {"debt": [5, 20, 1], "age": [70, 70, 30], "debt-age": [0, 1, 2], "job": ["5%", "1-2", "x"]}
)
SLIPS = [
    ("hit :- debt < 10%, age > 60\n ; debt < 2.", "10% is not a percentage"),
    ("hit :- debt < 10 %, age > 60\n ; debt < 2.", "10% is not a percentage"),
    ("hit :- debt < 1.5\u202f%\n, age > 60.", "1.5% is not a percentage"),
    ("hit :- debt < 10 % of age\n.", "not a percentage"),
    ("hit :- debt < 10 % * age\n.", "not a percentage"),
    ("hit :- debt < 10 % APR, age > 60\n; debt < 2.", "not a percentage"),
    ("hit :- 1 < debt % 3 < 2\n; age > 3.", "not the remainder operator"),
    ("hit :- 1 < debt% < 9\n; age > 3.", "needs single quotes"),
    ("hit :- debt in [1,000, 2,000].", "no comma"),
    ("hit :- debt in [1,5, 2,5].", "no comma"),
    ("hit :- debt in [50,000].", "no comma"),
    ("hit :- age > max(debt, 1,500).", "no comma"),
    ("cap(x, 1,500). cap('5%', 9). hit :- cap(job, C), debt > C.", "no comma"),
    ("hit :- debt > 1,000 < age.", "no comma"),
    ("hit :- debt > 50.000.", "Write 50000 or 50."),
    ("hit :- debt >= 2024-01-31.", "date in quotes"),
    ("hit :- debt >= 31/01/2024.", "date in quotes"),
    ("hit :- debt >= 1/31/24.", "date in quotes"),
    ("hit :- debt >= 2024-06.", "date in quotes"),
    ("hit :- age = 18-65.", "between(18, 65, x)"),
    ("hit :- age in [18-65, 70].", "between(18, 65, x)"),
    ("old :- age > 60. hit :- debt > 3. old.", "put a comma"),
    ("hit :- debt > 3. job.", "put a comma"),
    ("hit :- debt-age > 1.", "quote the name: 'debt-age'"),
]


@pytest.mark.parametrize(("rules", "words"), SLIPS)
def test_text_that_would_mean_something_else_is_refused(rules, words):
    assert words in complaint(rules, LOANS)


@pytest.mark.parametrize("rules", [rules for rules, _ in SLIPS])
@pytest.mark.filterwarnings("ignore::instil.InstilNotice")
def test_a_model_that_was_saved_with_such_text_still_loads(rules, tmp_path, monkeypatch):
    with monkeypatch.context() as released:
        released.setattr(clauses, "refuse_misreadings", lambda *_: None)
        model = RuleClassifier(rules, method="rules").fit(LOANS, ["hit", "miss", "miss"])
        model.save(tmp_path / "old.instil")
    loaded = load(tmp_path / "old.instil")
    assert loaded.theory.clauses == Theory.parse(rules).clauses
    assert (loaded.predict_proba(LOANS) == model.predict_proba(LOANS)).all()


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("hit :- debt < 10%.\nmiss :- age > 3.", "<rules>:1:15: '%' starts a comment"),
        ("hit :- debt < 10 %.\n", "not a percentage"),
        ("hit :- debt > 50,000.", "no comma"),
        ("hit :- debt > $50.", "Write the number alone"),
        ("hit :- debt > 50 €.", "Write the number alone"),
        ("hit :- debt > 50 000.", "like 50000"),
        ("hit :- debt > 31.01.2024.", 'dates like "2024-01-31"'),
        ("hit :- debt > 1.000.000.", "like 1000000"),
        ("hit :- debt > 50k.", "in full"),
        ("hit :- debt > 9:30.", "time in quotes"),
    ],
)
def test_other_ways_to_write_a_number_get_their_mend(rules, words):
    assert words in complaint(rules, LOANS)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("age > 60 % years\n, debt < 10  % of income, so < 10%\n", [1, 0, 0]),
        ("age > 60, % 10%, 2024-01-31 and 1,000\n debt < 10 /* 10% */", [1, 0, 0]),
        ('job in ["5%", "1-2"]', [1, 1, 0]),
        ("debt in [1,5,100,200]", [1, 0, 1]),
        ("between(10,100, debt)", [0, 1, 0]),
        ("debt > 1,18 < age", [1, 1, 0]),
        ("debt < 10-2, debt > 1-2*age, debt > 1/2", [1, 0, 1]),
        ("debt < 5.000, age > 0.125", [0, 0, 1]),
        ("debt - age < -60", [1, 0, 0]),
    ],
)
def test_honest_lookalikes_are_read(body, expected):
    assert holds(body, LOANS) == expected


@pytest.mark.parametrize(
    "text",
    [
        "w(Age, a) :- '>'(Age, 55.5). w(Age, b) :- true",
        "w(Age, a) :- '>'(Age, 55.5)",
        "a :- x > 1.\nb :- x < 1,\n  y > 2\n",
    ],
)
def test_a_whole_last_clause_needs_no_full_stop(text):
    assert Theory.parse(text).clauses == Theory.parse(f"{text}.").clauses


@pytest.mark.parametrize(
    "text",
    [
        "a :- x > 5",
        "a :- smok",
        "a :- x > 1.\nw(Age, b)",
        "a :- x > 1,\n",
        "a :- x > 1\n  ; y > 2\n",
        "w(Age, a) :- '>'(Age, 55",
        ":- class(a)",
    ],
)
def test_text_that_may_have_been_cut_short_is_refused(text):
    with pytest.raises(InstilError, match="the text ends inside a clause"):
        Theory.parse(text)


def test_fold_rules_get_one_error_that_names_their_form():
    rules = "label(X,'hit') :- age(X,N0), N0>70.0, not ab1(X).\nab1(X) :- job(X,'x')."
    message = complaint(rules, LOANS)
    assert len(message.splitlines()) == 3
    assert "column(X, Value), the form of FOLD-RM" in message


@pytest.mark.parametrize("in_rules", ["NFC", "NFD"])
@pytest.mark.parametrize("in_table", ["NFC", "NFD"])
def test_unicode_forms_mean_the_same(in_rules, in_table):
    size, city = (unicodedata.normalize(in_table, word) for word in ("größe", "Zürich"))
    rules = unicodedata.normalize(
        in_rules, "âgé :- größe ≠ 1. hit :- âgé, 'größe' < 3, c = zürich."
    )
    X = pd.DataFrame({size: [1, 2, 2], "c": [city, city, "Bern"]})
    assert bind(rules, X).truth(X)["hit"].tolist() == [0, 1, 0]
