import runpy
from pathlib import Path


def run(name):
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / name))


def test_labels_on_ancestor_recover_the_hidden_parent():
    assert list(run("family.py")["recovered"]) == ["parent(isaac, jacob)"]


def test_digits_are_learned_from_sums_and_answer_for_differences():
    found = run("digit_sums.py")
    assert found["digit_accuracy"] >= 0.95
    assert found["difference_accuracy"] >= 0.9


def test_a_graph_improves_a_tabular_model():
    accuracies = run("entity_features.py")["accuracies"]
    assert accuracies["graph"] > accuracies["one-hot"] + 0.2
