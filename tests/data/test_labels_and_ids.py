"""No class and no column is lost, or made up, by a guess."""

import numpy as np
import pandas as pd
import pytest

from instil import InstilError, InstilNotice, RuleClassifier, RuleRegressor

X = pd.DataFrame({"x": np.arange(60.0) % 7})


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([">50K", ">50K", ">50K.", "<=50K"], ["<=50K", ">50K"]),
        (["yes", "yes", "Yes", "no"], ["no", "yes"]),
        (["no", "no", "ｎｏ", "yes"], ["no", "yes"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
    ],
)
def test_spellings_of_one_label_are_one_class_with_a_notice(labels, classes):
    with pytest.warns(InstilNotice, match="label"):
        model = RuleClassifier(method="rules").fit(X, np.resize(labels, 60))
    assert model.classes_.tolist() == classes


@pytest.mark.parametrize("name", ["year", "price index"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_sorted_column_is_no_id(name, step):
    table = X.assign(**{name: np.arange(1960, 2020)})[::step]
    assert (
        RuleRegressor(random_state=0)
        .fit(table, table[name].rename("y") * 2.0)
        .score(table, table[name] * 2.0)
        > 0.99
    )


def test_a_target_of_very_many_classes_is_refused():
    labels = [f"label {row}" for row in range(20_000)] * 2
    with pytest.raises(InstilError, match="20,000"):
        RuleClassifier().fit(pd.DataFrame({"x": np.arange(40_000) % 9}), labels)
