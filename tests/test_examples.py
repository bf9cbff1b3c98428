import runpy
from pathlib import Path

import pytest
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


@pytest.mark.slow
def test_a_pupil_does_better_with_its_teachers_rule_file():
    accuracies = run("teaching.py")["accuracies"]
    assert len(accuracies) == 10
    test = ttest_rel(accuracies["with rules"], accuracies["without rules"], alternative="greater")
    assert test.pvalue < 0.05


def test_sums_of_15_digits_teach_single_digits():
    assert run("long_addition.py")["digit_accuracy"] >= 0.95


def test_joined_corners_teach_the_lines():
    found = run("path_finder.py")
    assert min(found["line_accuracy"], found["path_accuracy"]) > 0.95


def test_no_answer_through_the_layer_breaks_the_hierarchy():
    found = run("label_hierarchy.py")
    assert found["broken"]["through the layer"] == 0 < found["broken"]["alone"]
    assert found["right"]["through the layer"] >= found["right"]["alone"]
