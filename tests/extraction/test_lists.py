import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import TWO_BOXES, descend, mlp, two_boxes

import instil
from instil import InstilError, InstilNotice, RuleClassifier, RuleRegressor, Theory


class Oracle:
    """A model that is a known function of the table."""

    def __init__(self, function):
        self.predict = function

    def fit(self, X, y):
        return self


def mixed(rows, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "Age (years)": random.integers(18, 90, rows).astype(float),
            "job": random.choice(["miner", "a'b", 'c"d', "=1+1", "x\ny", "Clerk"], rows),
            "smoker": random.random(rows) < 0.4,
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(90, size=rows), "D"),
            "dose": random.normal(0, 1e-4, rows),
        }
    )
    X.loc[random.random(rows) < 0.1, "Age (years)"] = np.nan
    X.loc[random.random(rows) < 0.1, "job"] = None
    return X


def parsed_again(found, X, y, kind=RuleClassifier):
    return kind(Theory.parse(str(found)), method="rules").fit(X, y)


@pytest.mark.parametrize(
    ("truth", "body"),
    [
        (lambda X: X["Age (years)"] > 60, "'Age (years)' > 60, \\+ missing('Age (years)')"),
        (lambda X: X["Age (years)"].isna() & X.smoker, "missing('Age (years)'), smoker"),
        (lambda X: X.joined > "2020-03-10", 'joined > "2020-03-10"'),
        (lambda X: X.job.isin(["x\ny", 'c"d']), 'job in ["c\\"d", "x\\ny"], \\+ missing(job)'),
    ],
)
def test_a_known_rule_comes_back_in_raw_units(truth, body):
    model = Oracle(lambda X: np.where(truth(X), "<b>\n", "no"))
    found, other = instil.extract(model, mixed(600)), mixed(2000, seed=1)
    assert (found.rules, found.fidelity) == (2, 1)
    assert (found.predict(other) == model.predict(other)).all()
    expected = Theory.parse(f'class("<b>") :- {body}.').bind(other, ["<b>", "no"] * 1000)
    assert (expected.truth(other)["<b>"] == truth(other)).all()


@pytest.mark.parametrize("seed", range(6))
def test_parsed_again_the_rules_predict_as_reported(seed):
    X, random = mixed(300, seed), np.random.default_rng(seed)
    noisy = X["Age (years)"].fillna(50) / 20 + X.smoker + X.job.isna() + random.normal(size=300)
    y = pd.cut(noisy, 3, labels=[[2, 7, 11], ["no", "Yes", "in"], [0.5, -1.0, 3.0]][seed % 3])
    y = y.astype(str if seed % 3 == 2 else object).infer_objects()
    encoding = make_column_transformer(
        (OneHotEncoder(), ["job"]), ("drop", ["joined"]), remainder="passthrough"
    )
    model = make_pipeline(encoding, HistGradientBoostingClassifier(max_iter=10)).fit(X, y)
    found = instil.extract(model, X[X.columns[::-1]].assign(extra=1), max_rules=1 + 2 * seed)
    # With other labels too, since the list leaves no row to the commonest.
    for labels in (y, y.where(y.index > 200, y.value_counts().idxmin())):
        agrees = parsed_again(found, X, labels).predict(X) == model.predict(X)
        assert agrees[list(found.held_out)].mean() == found.fidelity
        assert f"{found.fidelity:.3f} on 75 held-out rows, and {agrees.mean():.3f} on" in str(found)
    assert len(found.clauses) == found.rules <= 1 + 2 * seed


def test_held_out_rows_do_not_shape_the_rules():
    X, y = two_boxes(200)
    model = LogisticRegression().fit(X, y)
    found, changed = instil.extract(model, X), X.copy()
    changed.iloc[list(found.held_out)] *= -3
    assert instil.extract(model, changed).clauses == found.clauses
    assert instil.extract(model, X, random_state=1).held_out != found.held_out


def test_made_up_rows_recover_a_model_from_few_real_ones():
    X, y = two_boxes(3000)
    model = RuleClassifier(TWO_BOXES, method="rules").fit(X, y)
    tree = DecisionTreeClassifier(random_state=0).fit(X[:60], y[:60])
    found = instil.extract(model, X[:60])
    assert np.mean(found.predict(X) != y) < (1 - tree.score(X, y)) / 2


def test_numbers_arrays_and_a_target_that_gets_its_name_later():
    cells = np.random.default_rng(0).integers(10, size=(400, 3))
    y = np.select([cells[:, 0] > 6, cells[:, 2] > 3], [30.0, 20.0], 10.0)
    found = instil.extract(DecisionTreeRegressor().fit(cells, y), cells)
    assert (found.rules, found.fidelity) == (3, 1)
    again = RuleRegressor(found, method="rules").fit(cells, pd.Series(y, name="price"))
    assert again.predict(cells).tolist() == y.tolist() == found.predict(cells).tolist()

    line = LinearRegression().fit(cells, cells[:, 1] * 1e-6)
    steps = instil.extract(line, cells, max_rules=5)
    # Five even steps over ten values leave a variance of 0.25 in 8.25.
    assert steps.fidelity == pytest.approx(1 - 0.25 / 8.25, abs=0.02)


def test_helpers_and_constraints_of_the_models_theory_carry_over():
    X, _ = two_boxes(400)
    rules = """
    spare :- j > 0, i > 0.
    big(V) :- V > 0.
    many :- 3 of (big(a), big(b), big(c), big(d), big(e)).
    low ::- f < -1.
    p :- many.
    p :- spare, false.
    q :- \\+ p.
    :- p, low.
    """
    model = RuleClassifier(rules, method="rules").fit(X, ["p", "q"] * 200)
    found = instil.extract(model, X)
    assert found.fidelity == 1
    assert [str(c.head) for c in found.clauses[:3]] == ["big(V)", "many", "low"]
    assert str(found.clauses[-1]) == ":- p, low."
    pupil = RuleClassifier(found, epochs=2).fit(X, model.predict(X))
    assert set(pupil.predict(X.assign(f=-2))) == {"q"}


def test_a_helper_with_arguments_is_not_named_without_them():
    X, y = two_boxes(400)
    model = RuleClassifier(
        "both(U, V) :- U > 0, V > 0. p :- both(a, b). q :- \\+ p.", method="rules"
    )
    assert instil.extract(model.fit(X, y), X).fidelity > 0.97


def test_made_up_rows_that_no_class_may_have_are_left_out():
    X = pd.DataFrame({"a": [0, 1] * 20, "b": [1, 0] * 20})
    model = RuleClassifier(":- p, a. :- q, b.", method="rules").fit(X, ["p", "q"] * 20)
    assert instil.extract(model, X).fidelity == 1


def test_an_educated_module_from_ones_own_loop():
    X, y = two_boxes(300)
    knowledge = Theory.parse(TWO_BOXES).bind(X, y)
    educated = instil.KINS().inject(mlp(10, 8, 2), knowledge)
    rows = knowledge.inputs(X), knowledge.labels(y), knowledge.encode(X)
    descend(educated, *rows)
    said = np.array(knowledge.classes)[educated(rows[0], rows[2]).argmax(1)]
    assert np.mean(instil.extract(educated, X).predict(X) == said) > 0.9
    assert educated.training


def test_a_draft_finds_the_rules_behind_noisy_labels_and_nothing_in_noise():
    (X, y), (X_test, y_test) = two_boxes(1000), two_boxes(3000, seed=1)
    random = np.random.default_rng(0)
    noisy = y.where(random.random(1000) > 0.1, y.map({"p": "q", "q": "p"}))
    with pytest.warns(InstilNotice, match="'id'"):
        found = instil.draft(X.assign(id=y.argsort().argsort()), noisy.where(y.index > 20))
    assert found.rules <= 4
    assert np.mean(found.predict(X_test) == y_test) > 0.96
    assert found.fidelity == pytest.approx(0.88, abs=0.05)
    assert np.median([instil.draft(X, random.permutation(y)).rules for _ in range(3)]) == 1


def test_a_draft_reads_dna():
    letters = np.random.default_rng(0).choice([*"ACGT"], (600, 12))
    X = pd.DataFrame({"gene": ["".join(row) for row in letters]})
    found = instil.draft(X, X.gene.str[3:5] == "GT")
    assert "class(\"True\") :- @4 'GT'." in str(found)


def test_a_column_named_like_a_class_is_left_out_with_a_notice():
    X, y = two_boxes(100)
    with pytest.warns(InstilNotice, match="column 'p' from the class"):
        found = instil.draft(X.assign(p=y == "p"), y)
    assert found.clauses == instil.draft(X, y).clauses


X, Y = two_boxes(40)
FITTED = LogisticRegression().fit(X, Y)


@pytest.mark.parametrize(
    ("model", "rows", "options", "message"),
    [
        (LogisticRegression(), X, {}, "not fitted"),
        (RuleClassifier(), X, {}, "not fitted"),
        (mlp(10, 2), X, {}, "cannot be extracted from a Sequential"),
        (FITTED, X[:5], {}, "of 8 rows"),
        (FITTED, X[:0], {}, "of 8 rows"),
        (FITTED, X.drop(columns="c"), {}, "lacks the column 'c'"),
        (FITTED, X, {"max_rules": 0}, "from 1 up"),
        (FITTED, X, {"max_rules": 10**6}, "at most 200"),
        (FITTED, X, {"method": "lst"}, "Did you mean 'list'"),
        (FITTED, X, {"method": "m-of-n"}, "Only KBANN"),
        (FITTED, X, {"method": "refined"}, "no rules to refine"),
        (LinearRegression().fit(X, X[["a", "b"]]), X, {}, "several outputs"),
    ],
)
def test_mistakes(model, rows, options, message):
    with pytest.raises(InstilError, match=message):
        instil.extract(model, rows, **options)


@pytest.mark.parametrize(
    ("name", "budget", "least"), [("bcw", 12, 0.97), ("splice", 20, 0.93), ("census", 20, 0.93)]
)
def test_fidelity_on_public_data(public_data, name, budget, least):
    X, y, theory = instil.load_dataset(name)
    fidelities = []
    for seed in range(5 if name == "bcw" else 1):
        X_train, X_test, y_train, _ = train_test_split(
            X, y, test_size=1 / 3, random_state=seed, stratify=y
        )
        model = RuleClassifier(theory, random_state=seed).fit(X_train, y_train)
        found = instil.extract(model, X_train, max_rules=budget)
        assert found.rules <= budget
        fidelities.append(
            parsed_again(found, X_train, y_train).score(X_test, model.predict(X_test))
        )
    assert np.mean(fidelities) >= least


def test_the_usual_budget_grows_with_the_classes():
    X = pd.DataFrame(np.random.default_rng(0).integers(6, size=(1500, 2)), columns=[*"ab"])
    found = instil.draft(X, "c" + (6 * X.a + X.b).astype(str))
    assert (found.rules, found.fidelity) == (36, 1)


def test_a_threshold_far_out_in_the_tail():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 4)), columns=[*"abcd"])
    y = np.where(X.a > 2.8, "fraud", "ok")
    for found in (instil.draft(X, y), instil.extract(DecisionTreeClassifier().fit(X, y), X)):
        assert found.rules == 2
        assert (found.predict(X) != y).sum() <= 2


@pytest.mark.parametrize("labels", [["true", "false"], ["false", "true"], ["01", "1"]])
def test_labels_that_look_like_something_else(labels):
    y = np.where(X.a > 0.5, *labels)
    assert np.mean(instil.draft(X, y).predict(X) == y) > 0.9


@pytest.mark.parametrize(("name", "unit"), [("rooms", 1), ("class", 1), ("charge", 1e-19)])
def test_a_regression_says_that_it_is_one_in_any_unit(name, unit):
    X, _ = two_boxes(200)
    y = (X.a.round() * unit).rename(name)
    found = instil.draft(X, y, task="regression")
    assert Theory.parse(str(found)).check(X, y).r2 > 0.9


def test_constraints_survive_a_search_and_are_not_lost_in_silence():
    X, y = two_boxes(90)
    model = RuleClassifier(TWO_BOXES + ":- p, j > 1.", method="rules")
    search = GridSearchCV(make_pipeline(model), {"ruleclassifier__logic": ["godel"]}, cv=2)
    assert str(instil.extract(search.fit(X, y), X).clauses[-1]) == ":- p, j > 1."
    with pytest.warns(InstilNotice, match="constraints inside this Pipeline"):
        instil.extract(make_pipeline(FunctionTransformer(), model).fit(X, y), X)


def test_sparse_rows():
    rows = csr_array(X.to_numpy())
    assert instil.extract(DecisionTreeClassifier(max_depth=1).fit(rows, Y), rows).rules == 2
