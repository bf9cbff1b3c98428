import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import instil
from instil import InstilError, InstilNotice, Theory
from instil.data.parting import named_like_subjects, shaped_like_subjects
from instil.data.splits import StratifiedFolds, tuning_folds
from instil.methods.anchor.rows import Rows

RNG = np.random.default_rng(0)
WHO = np.arange(360) % 60
X = pd.DataFrame(RNG.normal(size=(60, 3))[WHO] + RNG.normal(0, 0.01, (360, 3)), columns=[*"abc"])
Y = pd.Series(RNG.permutation(np.arange(60) % 2)[WHO], name="y")
"""A subject's rows are alike and share a label, which has nothing to do with their cells."""
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(100, size=360), "D")
THEORY = Theory.parse("class(1) :- a > 1.")


class Spy(instil.Method):
    """Keeps its training rows, and the rows that it is first asked about."""

    def __init__(self):
        self.trained, self.tested = [], []

    def fit(self, training_sets, settings):
        for training in training_sets:
            self.trained.append(training.sample)
            yield Asked(training.knowledge, self.tested)


class Asked(instil.Predictor):
    def __init__(self, knowledge, tested):
        super().__init__(knowledge)
        self.tested = tested

    def unconstrained(self, values):
        self.tested.append(values)
        self.tested = []
        return np.zeros((len(values), 2))


def study(X=X, y=Y, **options):
    quick = {"methods": ["rules"], "degrade": "none", "repeats": 2, "epochs": 1}
    return instil.study(X, y, THEORY, **{"jobs": 1, "progress": False, **quick, **options})


def places(values):
    return pd.Index(X["a"]).get_indexer(values[:, 0])


def seen(X=X, y=Y, **options):
    """The places in the whole table of each repeat's training and test rows."""
    study(X, y, methods={"spy": (spy := Spy())}, **options)
    pairs = zip(spy.trained, spy.tested, strict=True)
    return [(places(sample.values), places(values)) for sample, values in pairs]


def test_subjects_with_unrelated_labels_give_chance_unless_they_are_split_by_row():
    def accuracy(**options):
        methods = {"memory": KNeighborsClassifier(1)}
        result = study(X.assign(patient_id=WHO), methods=methods, repeats=6, **options)
        return result.scores["mean"].iloc[-1], result.verdict

    with pytest.warns(InstilNotice, match="--group patient_id"):
        guessed, verdict = accuracy()
    assert "'patient_id' looks like the id of a subject" in verdict
    assert accuracy(groups="patient_id")[0] == guessed == pytest.approx(0.5, abs=0.12)
    assert accuracy(groups=False)[0] > 0.95


def test_a_time_split_trains_on_no_later_row():
    for training, test in seen(X.assign(day=DAYS), time="day"):
        assert DAYS[training].max() < DAYS[test].min()


def test_a_pair_of_repeats_tests_on_each_given_row_once():
    (one, first), (other, second) = seen(X[:300], Y[:300], test=(X[300:], Y[300:]))
    assert max(*one, *other) < 300
    assert sorted([*first, *second]) == list(range(300, 360))


def test_given_test_rows_of_known_subjects_are_left_out():
    table, known = X.assign(who=WHO), (WHO < 40) & (np.arange(360) < 300)
    test = table[~known], Y[~known]
    ((_, tested),) = seen(table[known], Y[known], test=test, groups="who", split="fixed", repeats=1)
    assert sorted(tested) == np.flatnonzero(WHO >= 40).tolist()


def test_a_splitter_gives_the_scores_of_cross_validation():
    model, splitter = KNeighborsClassifier(1), GroupKFold(3)
    options = {"methods": {"near": model}, "repeats": None, "scale": False}
    runs = study(split=splitter, groups=WHO, **options).runs.query("method == 'near'")
    expected = cross_val_score(model, X, Y, groups=WHO, cv=splitter, scoring="roc_auc")
    np.testing.assert_allclose(runs["auc"], expected)


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"groups": "aa"}, "Did you mean 'a'"),
        ({"groups": WHO[:9]}, "each of the 360 rows"),
        ({"groups": WHO % 3}, "too few groups: 3"),
        ({"groups": WHO, "time": DAYS}, "also have training rows"),
        ({"groups": WHO, "split": KFold(2)}, "both sides"),
        ({"time": DAYS, "split": KFold(2)}, "later than its test rows"),
        ({"time": DAYS.day_name()}, "no order in time"),
        ({"time": DAYS.where(WHO != 4)}, "Row 5 has no"),
        ({"split": KFold(2), "repeats": 3}, "gives 2 splits"),
        ({"test": (X[["a"]], Y)}, "lack the column 'b', 'c'"),
        ({"time": Y, "metric": "auc"}, "have the same class"),
    ],
)
def test_a_split_that_would_mislead_is_refused(options, words):
    with pytest.raises(InstilError, match=words):
        study(**options)


@pytest.mark.filterwarnings("ignore::instil.InstilNotice")
def test_a_folder_never_mixes_splits(tmp_path):
    table = X.assign(patient=WHO / 1)
    study(table, groups=False, out=tmp_path, repeats=1)
    for other in ({"groups": WHO + 1}, {"time": DAYS}, {"split": KFold(2)}):
        with pytest.raises(InstilError, match="groups, times or test rows"):
            study(table, out=tmp_path, **other)
    with pytest.warns(InstilNotice) as notices:
        assert "far better than on new subjects" in study(table, out=tmp_path, repeats=1).verdict
    assert any("has 2 of the 2 runs" in str(each.message) for each in notices)


def test_ids_are_told_from_categories():
    names = [f"P{each}" for each in WHO]
    table = X.assign(row_id=range(360), sex_id=WHO % 2, paid=WHO, store_id=WHO % 12, who=names)
    assert named_like_subjects(table.assign(**{"subject#": WHO})) == ["subject#", "store_id"]
    assert shaped_like_subjects(table) == ["who"]
    assert shaped_like_subjects(X.assign(town=names)) == []


def test_inner_folds_respect_subjects_and_times_after_a_degradation_too():
    def halved(X, y, level, rng):
        return X[::-2], y[::-2]

    for options in ({"groups": WHO}, {"time": DAYS}):
        study(methods={"spy": (spy := Spy())}, degrade={halved: [1]}, repeats=1, **options)
        for sample in spy.trained:
            rows = places(sample.values)
            for training, held in tuning_folds(sample, StratifiedFolds(), 0):
                if "groups" in options:
                    assert not set(WHO[rows[training]]) & set(WHO[rows[held]])
                else:
                    assert DAYS[rows[training]].max() < DAYS[rows[held]].min()
            if "time" in options:
                anchors = Rows.of(sample)
                by_day = anchors.periods[DAYS[places(anchors.values)].argsort()]
                assert (np.diff(by_day) >= 0).all()


@pytest.mark.parametrize("options", [{"groups": WHO}, {"time": DAYS}])
def test_every_kind_of_method_tunes_on_subjects_and_times(options):
    methods = ["anchor", "logistic", "boosting"]
    runs = study(methods=methods, repeats=1, epochs=None, hidden=(2,), **options).runs
    assert runs["log_loss"].notna().all()


def test_a_model_that_knows_its_subjects_claims_nothing_about_new_ones():
    new = pd.DataFrame(np.random.default_rng(1).normal(size=(200, 3)), columns=[*"abc"])
    model = instil.RuleClassifier(random_state=0)
    with pytest.warns(InstilNotice, match="--group patient"):
        model.fit(X.assign(patient=WHO), Y)
    # The log loss to expect on labels that are a coin's toss. It is 0.69 at best.
    assert -np.log(model.predict_proba(new.assign(patient=0))).mean() > 1.5
    model.fit(X.assign(patient=WHO), Y, 1 + np.arange(360) // 180, groups="patient")
    assert -np.log(model.predict_proba(new)).mean() < 0.8


def test_test_rows_that_copy_training_rows_are_left_out():
    result = study(X[:200], Y[:200], test=(X[150:], Y[150:]))
    assert "50 of the 210 test rows are left out, since they are copies" in str(result.verdict)
    with pytest.raises(InstilError, match="they are copies of training rows"):
        study(X, Y, test=(X, Y))


def test_a_test_file_of_new_subjects_gets_no_warning():
    table, is_new = X.assign(patient=WHO), WHO >= 40
    result = study(table[~is_new], Y[~is_new], test=(table[is_new], Y[is_new]))
    assert "patient" not in str(result.verdict)


@pytest.mark.parametrize("name", ["patient", "MRN"])
def test_a_subjects_number_that_no_row_shares_is_no_feature(name):
    with pytest.warns(InstilNotice, match=name):
        _, sample = THEORY.bind_rows(X.assign(**{name: np.arange(360) * 7}), Y)
    assert [each.name for each in sample.schema.columns if each.is_input] == [*"abc"]
