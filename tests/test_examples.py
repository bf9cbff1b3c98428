import runpy
from pathlib import Path

from scipy.stats import ttest_rel


def run(name):
    return runpy.run_path(str(Path(__file__).parents[1] / "examples" / name))


def test_labels_on_ancestor_recover_the_hidden_parent():
    assert list(run("family.py")["recovered"]) == ["parent(isaac, jacob)"]


def test_digits_are_learned_from_sums_and_answer_for_differences():
    found = run("digit_sums.py")
    assert found["digit_accuracy"] >= 0.95
    assert found["difference_accuracy"] >= 0.9


def test_a_graph_improves_a_tabular_model():
    accuracies = run("entity_features.py")["accuracies"]
    assert accuracies["graph"] > accuracies["one-hot"] + 0.2


def test_correcting_one_extracted_rule_mends_the_next_model():
    found = run("loop.py")
    assert "age" in str(found["found"].clauses[0])
    *others, corrected = found["accuracies"].values()
    assert corrected > max(others) + 0.02


def test_a_pupil_does_better_with_its_teachers_rule_file():
    accuracies = run("teaching.py")["accuracies"]
    assert len(accuracies) == 10
    test = ttest_rel(accuracies["with rules"], accuracies["without rules"], alternative="greater")
    assert test.pvalue < 0.05
