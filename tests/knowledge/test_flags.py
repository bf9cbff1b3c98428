import pandas as pd
import pytest
from support import bind

from instil import RuleClassifier

pytestmark = pytest.mark.filterwarnings("ignore::instil.errors.InstilNotice")

TRAINING = pd.DataFrame({"insured": [0, 1] * 10})
LATER = pd.DataFrame({"insured": [0, 1, 2, -999, 0.5]})


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("insured", [0, 1, 0, 0, 0]),
        ("\\+ insured", [1, 0, 0, 0, 0]),
        ("insured > 1", [0, 0, 1, 0, 0]),
    ],
)
def test_only_0_and_1_are_truths(body, expected):
    assert bind(f"hit :- {body}.", TRAINING).truth(LATER)["hit"].tolist() == expected


def test_a_constraint_fails_closed_on_any_other_number():
    model = RuleClassifier("approve :- true.\n:- approve, \\+ insured.", method="rules")
    model.fit(TRAINING, ["refuse", "approve"] * 10)
    assert model.predict(LATER).tolist() == ["refuse", "approve", "refuse", "refuse", "refuse"]
