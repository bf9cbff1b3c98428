import numpy as np
import pandas as pd
import pytest
from support import bind, complaint, holds

from instil import InstilNotice, Theory

PEOPLE = pd.DataFrame(
    {
        "age": [10, 18, 40, None],
        "bmi": [29.9, 30.1, 20.0, 35.0],
        "job": ["miner", "Fire-fighter", "clerk", None],
        "smoker": [True, False, True, False],
        "insured": ["yes", "no", "no", "yes"],
        "flag": [0, 1, 0, 1],
        "petal length (cm)": [1, 2, 3, 4],
        "joined": pd.to_datetime(["2020-01-01", "2021-06-01", "2022-01-01", None]),
    }
)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("age >= 18", [0, 1, 1, 0]),
        ("\\+ age >= 18", [1, 0, 0, 0]),
        ("age >= 18 ; bmi > 30", [0, 1, 1, 1]),
        ("\\+ (age >= 18, bmi < 30)", [1, 1, 0, 1]),
        ("missing(age), missing(job), \\+ missing(bmi)", [0, 0, 0, 1]),
        ("bmi > 29.9", [0, 1, 0, 1]),
        ("bmi = 29.9", [1, 0, 0, 0]),
        ("10 < age =< 40", [0, 1, 1, 0]),
        ("between(10, 18, age)", [1, 1, 0, 0]),
        ("age in [10, 40.0]", [1, 0, 1, 0]),
        ('job in [miner, "Fire-fighter"]', [1, 1, 0, 0]),
        ("job = fire_fighter", [0, 1, 0, 0]),
        ("Job \\= Miner", [0, 1, 1, 0]),
        ("Job_fire_fighter", [0, 1, 0, 0]),
        ("job_clerk > 0", [0, 0, 1, 0]),
        ("smoker", [1, 0, 1, 0]),
        ("smoker = false", [0, 1, 0, 1]),
        ("insured, flag", [0, 0, 0, 1]),
        ("insured = smoker", [1, 1, 0, 0]),
        ("flag = true", [0, 1, 0, 1]),
        ("'petal length (cm)' > 3", [0, 0, 0, 1]),
        ("2 of (smoker, bmi > 30, age > 15)", [0, 1, 1, 0]),
        ("\\+ 3 of (smoker, bmi > 30, age > 15)", [1, 1, 1, 1]),
        ("smoker + (bmi > 30) + flag >= 2", [0, 1, 0, 1]),
        ("(smoker => age > 18)", [0, 1, 1, 1]),
        ("(smoker <=> age < 18)", [1, 1, 0, 0]),
        ("abs(age - 20) < max(3, min(bmi, 11))", [1, 1, 0, 0]),
        ("Half * 2 = 40, Half is age / 2", [0, 0, 1, 0]),
        ("Bmi is age + 1, Bmi = 11", [1, 0, 0, 0]),
        ("bmi / flag > 0 ; bmi / flag =< 0", [0, 1, 0, 1]),
        ('joined >= "2021-06-01"', [0, 1, 1, 0]),
        ('"2022-01-01" - joined > 365', [1, 0, 0, 0]),
        ("true", [1, 1, 1, 1]),
        ("false", [0, 0, 0, 0]),
    ],
)
def test_bodies(body, expected):
    assert holds(body, PEOPLE) == expected


MINIMUM = "minimum(A, B, M) :- A =< B, M is A.  minimum(A, B, M) :- B =< A, M is B."


@pytest.mark.parametrize(
    ("helpers", "body", "expected"),
    [
        ("older(A, B) :- A > B.", "older(bmi, age)", [1, 1, 0, 0]),
        (MINIMUM, "minimum(age, bmi, Least), Least > 15", [0, 1, 1, 0]),
        (MINIMUM, "Flag > 15, minimum(age, bmi, Flag)", [0, 1, 1, 0]),
        (MINIMUM, "minimum(age, bmi, 20)", [0, 0, 1, 0]),
        ("risky(miner). risky(clerk).", "risky(Job)", [1, 0, 1, 0]),
        ("limit(miner, 5). limit(clerk, 50).", "limit(job, L), age > L", [1, 0, 0, 0]),
        ("limit(miner, 5). limit(clerk, 50).", "\\+ limit(job, _)", [0, 1, 0, 0]),
        ("band(A, young) :- A < 20. band(A, old) :- A >= 20.", "band(age, old)", [0, 0, 1, 0]),
        ("band(A, kid) :- A < 20. band(A, old) :- A >= 20.", "band(age, B), B = kid", [1, 1, 0, 0]),
        ("size(S) :- S is age. size(S) :- S is bmi.", "size(S), 15 < S < 25", [0, 1, 1, 0]),
        ("size(S) :- S is age. size(S) :- S is bmi.", "size(S), \\+ S > 19", [1, 1, 0, 0]),
        ("miner :- job = miner.", "miner", [1, 0, 0, 0]),
        ("first :- second. second :- smoker.", "first", [1, 0, 1, 0]),
        ("between(A, B, C) :- A + B = C.", "between(8, 10, age)", [0, 1, 0, 0]),
    ],
)
def test_helpers(helpers, body, expected):
    assert holds(body, PEOPLE, helpers) == expected


@pytest.mark.parametrize(
    ("helper", "values"),
    [
        (
            "f(X, Y) :- X < 0, Y is 0. f(X, Y) :- X > 1, Y is 1. f(X, Y) :- 0 =< X =< 1, Y is X.",
            lambda x: x.clip(0, 1),
        ),
        (
            "f(X, Y) :- X > 0, Y is 1. f(X, Y) :- X > 1, Y is 2. f(_, 0).",
            lambda x: (x > 0) * 1 + (x > 1),
        ),
    ],
)
def test_ten_calls_of_a_three_clause_helper_stay_small(helper, values):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 10)), columns=[*"abcdefghij"])
    calls = ", ".join(f"f({name}, Y{name})" for name in X)
    knowledge = bind(f"{helper} hit :- {calls}, {' + '.join(f'Y{n}' for n in X)} > 4.5.", X)
    assert len(knowledge.circuit.nodes) < 1000
    assert knowledge.truth(X)["hit"].tolist() == (values(X).sum(axis=1) > 4.5).tolist()


def test_a_long_chain_of_helpers_compiles():
    chain = " ".join(f"h{n} :- \\+ h{n + 1}, age > 0." for n in range(1500))
    assert holds("h0", PEOPLE, f"{chain} h1500 :- age > 15.") == [0, 1, 1, 0]


@pytest.mark.parametrize("head", ["virginica", "class(virginica)", "Species('Virginica')"])
def test_ways_to_name_a_class(head):
    X, y = pd.DataFrame({"x": [1, 2]}), pd.Series(["setosa", "Virginica"], name="species")
    truth = Theory.parse(f"{head} :- x > 1.").bind(X, y).truth(X)
    assert truth.to_dict("list") == {"Virginica": [0, 1], "setosa": [0, 0]}


def test_number_labels_and_categories_match_by_value():
    X = pd.DataFrame({"grade": pd.Categorical(["1.0", "2.0"])})
    truth = (
        Theory.parse("class(2) :- grade = 1. class(7.0) :- grade > 1.").bind(X, [2.0, 7.0]).truth(X)
    )
    assert truth.to_dict("list") == {2.0: [1, 0], 7.0: [0, 1]}


def test_two_text_columns_compare_by_their_text():
    X = {"home": ["b", "c", "d", None], "work": ["b", "a", "c", "a"]}
    assert holds("home = work", X) == [1, 0, 0, 0]
    assert holds("home \\= work", X) == [0, 1, 1, 0]


def test_a_float32_cell_equals_the_threshold_that_it_prints_as():
    assert holds("x >= 29.9", {"x": np.array([29.9, 29.8], dtype="float32")}) == [1, 0]


def test_sequences():
    X = {"dna": ["caGGt", "AAGGT", "CAGTT", "CANGT"]}
    declared = ":- sequence(dna, -3)."
    assert holds("@-3 'MAGG'", X, declared) == [1, 1, 0, 0]
    assert holds("@1 'GT'", X, declared) == [1, 1, 0, 1]
    assert holds("\\+ @-1 'G'", X, declared) == [0, 0, 0, 0]
    assert holds("3 of (@-3 'YYYYY')", X, declared) == [0, 0, 1, 0]


def test_an_ordered_theory_is_a_decision_list():
    rules = "hit :- age > 30. miss :- age > 15. hit :- true."
    truth = bind(rules, PEOPLE, ordered=True).truth(PEOPLE)
    assert truth.to_dict("list") == {"hit": [1, 0, 1, 0], "miss": [0, 1, 0, 0]}
    assert bind(f":- ordered. {rules}", PEOPLE).truth(PEOPLE).equals(truth)


def test_a_long_decision_list_gives_the_first_rule_that_fires():
    X = pd.DataFrame({"x": np.arange(700)})
    rules = " ".join(f"class({n % 3}) :- x =< {n}." for n in range(700))
    truth = bind(rules, X, classes=(0, 1, 2), ordered=True).truth(X)
    assert (truth.to_numpy() == np.eye(3)[X.x % 3]).all()


def test_as_a_predictor_the_first_fired_class_wins_else_the_commonest():
    X, y = pd.DataFrame({"x": [1, 2, 3, 0]}), ["c", "c", "a", "b"]
    knowledge, sample = Theory.parse("b :- x > 2. a :- x > 1.").bind_rows(X, y)
    assert [knowledge.classes[code] for code in knowledge.conclude(sample.values).argmax(1)] == [
        *"cabc"
    ]


def test_psyki_heads_bind_by_name_and_ignore_unused_variables():
    rules = """
    kind(Unused, Bmi, Age, hit) :- Age > 15, in(Bmi, [20, 30]).
    kind(Unused, Bmi, Age, miss) :- \\+ kind(Unused, Bmi, Age, hit), not_in(Bmi, [0, 30]).
    """
    truth = bind(rules, PEOPLE).truth(PEOPLE)
    assert truth.to_dict("list") == {"hit": [0, 0, 1, 0], "miss": [0, 1, 0, 1]}


def test_a_helper_whose_heads_end_in_labels_stays_a_helper():
    rules = "big(X, 1) :- X > 20. big(X, 0) :- X =< 20. class(0) :- big(age, 1)."
    assert bind(rules, PEOPLE, classes=(0, 1)).truth(PEOPLE)[0].tolist() == [0, 0, 1, 0]


def test_columns_are_found_by_name_and_an_unseen_category_equals_none():
    knowledge = bind("hit :- job \\= miner, age > 5.", PEOPLE)
    other = PEOPLE.assign(job="pilot", extra=1).iloc[:, ::-1]
    with pytest.warns(InstilNotice, match="new category of 'job'"):
        assert knowledge.truth(other)["hit"].tolist() == [1, 1, 1, 0]
    assert knowledge.inputs(other).isfinite().all()


def test_yes_and_no_keep_their_meaning_however_they_are_spelt():
    knowledge = bind("hit :- insured. miss :- smoker = no.", PEOPLE)
    other = PEOPLE.assign(insured=["Yes", False, "0", True], smoker=["y", "NO", 1, "false"])
    assert knowledge.truth(other).equals(knowledge.truth(PEOPLE))


def test_dates_that_are_still_text_are_dates():
    assert holds('joined > "2020-06-01"', {"joined": ["2020-01-01", "2021-06-01", ""]}) == [0, 1, 0]


def test_helpers_are_reported_on_request():
    truth = bind("adult :- age >= 18. hit :- adult.", PEOPLE).truth(PEOPLE, helpers=True)
    assert truth["adult"].tolist() == [0, 1, 1, 0]


def test_an_unused_helper_gets_a_notice():
    with pytest.warns(InstilNotice, match="nothing uses the helper 'spare'"):
        bind("spare :- smoker. hit :- flag.", PEOPLE)


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("hit :- agee > 3.", "Unknown column or helper 'agee'. Did you mean 'age'?"),
        ("hit :- Agee = 3.", "Did you mean 'age'?"),
        ("hit :- Jbo = miner ; Jbo = clerk.", "'Jbo'"),
        ("hit :- jbo = miner.", "Did you mean 'job'?"),
        ("risky(miner). hit :- risky(Jbo).", "Did you mean 'job'?"),
        ("risky(J) :- J = miner. hit :- risky(job), risky(jbo).", "Did you mean 'job'?"),
        ("band(A, old) :- A > 9. hit :- band(age, B), B = odl.", "'odl'"),
        ("hit :- job = minor.", "no category 'minor'. Did you mean 'miner'?"),
        ("hit :- job in [miner, 3].", "no category '3'"),
        ("hit :- job = 'Miner'.", "no category 'Miner'"),
        ("hit :- job_minor.", "Did you mean 'job_miner'"),
        ("class(hitt) :- smoker.", "Unknown class 'hitt'. Did you mean 'hit'?"),
        ("hitt :- smoker. miss :- flag.", "Did you mean 'hit'?"),
        ("kind(Age, hit) :- Age > 1. kind(Age, mis) :- Age < 1.", "Unknown class 'mis'"),
        ("hit :- betwen(1, 2, age).", "Unknown predicate 'betwen'. Did you mean 'between'?"),
        ("f(A) :- A > 1. hit :- f(age, 2).", "takes 1 arguments, but gets 2"),
        ("hit :- age => 18.", "age is not true or false"),
        ("hit :- age > 1,000.", "no comma"),
        ("hit :- age > 0,1.", "no comma"),
        ("hit :- joined >= 2021-01-31.", "compares a date with a number"),
        ("hit :- joined - 30 > 2021.", "compares a date with a number"),
        ("hit :- between(age, 0, 17).", "between(Low, High, x)"),
        ("hit :- job = Fire-fighter.", "quote the name: 'Fire-fighter'"),
        ("hit :- age = NaN.", "missing(x)"),
        ("hit :- \\+ class(miss).", "has no rule"),
        ("hit :- job > 3.", "holds text"),
        ("hit :- label = miss.", "is the target"),
        ("hit :- 3 of (smoker, flag).", "whole number up to 2"),
        ("hit :- in(age, [1, 2]).", "only in PSyKE's clauses"),
        ("hit :- @1 'A'.", "needs a sequence column"),
        ("flag :- age > 3. hit :- flag.", "the helper flag or the column 'flag'"),
        ("a :- b. b :- \\+ hit. hit :- a.", "recursive: "),
        ("f(X) :- f(X). hit :- smoker.", "recursive: f → f"),
        ("g(T) :- T. a :- g(a). hit :- a.", "recursive: a → a"),
        ("other :- smoker.", "No rule concludes a class"),
    ],
)
def test_mistakes_name_their_cause(rules, words):
    assert words in complaint(rules, PEOPLE)


def test_a_files_mistakes_come_together_with_carets():
    message = complaint("hit :- agee > 3, job = minor.\nclass(mis) :- smoker.", PEOPLE)
    assert [line[:12] for line in message.splitlines()[::3]] == [
        "<rules>:1:8:",
        "<rules>:1:24",
        "<rules>:2:7:",
    ]
    assert message.splitlines()[2] == " " * 11 + "^^^^"


def test_loose_matches_must_be_unique_and_keep_signs_and_digits():
    X = {"a b": [1, 2], "a_b": [2, 1], "X_3a": [0, 1], "blood": ["A+", "B"], "B": [1, 1]}
    assert holds("a_b > 1", X) == [1, 0]
    assert holds("'a b' > 1", X) == [0, 1]
    assert holds('blood = "B"', X) == [0, 1]
    assert "could be the column 'a b' or the column 'a_b'" in complaint("hit :- AB > 1.", X)
    assert "Unknown column" in complaint("hit :- X3a.", X)
    assert "no category 'a'" in complaint("hit :- blood = a.", X)
    assert "both a column and a category" in complaint("hit :- blood = 'B'.", X)


def test_a_hyphenated_column_gets_its_mend():
    assert "quote the name: 'hours-week'" in complaint(
        "hit :- hours-week > 1.", {"hours-week": [1]}
    )


def test_runaway_expansion_is_refused():
    X = {name: [1.0, 2.0] for name in "abcdefghijklmnopqrst"}
    calls = ", ".join(f"f({name}, Y{name})" for name in X)
    rules = f"f(X, X). f(X, Y) :- Y is -X. hit :- {calls}, {' + '.join(f'Y{n}' for n in X)} = 0."
    assert "more than 10,000 combinations" in complaint(rules, X)
    nested = " ".join(f"f{n}(X) :- f{n + 1}(X + 1)." for n in range(300))
    assert "nest more than 100" in complaint(f"{nested} f300(X) :- X > 0. hit :- f0(a).", X)
