"""What every injector promises."""

import copy
import io

import numpy as np
import pandas as pd
import pytest
import torch
from support import TWO_BOXES, bind, descend, mlp, two_boxes

from instil import KBANN, KILL, KINS, Anchor, InstilError, Theory

INJECTORS = [
    KINS(),
    KINS(at="2", logic="product", helpers=True),
    KINS(logic="lukasiewicz"),
    KINS(logic="graded", trainable=False),
    KILL(),
    KILL(direction="both", logic="product"),
    KILL(form="lambda"),
    Anchor(),
    Anchor(trust="rules", logic="product"),
    KBANN(),
    KBANN(hidden={1: 8, 2: 6}),
]
pytestmark = pytest.mark.parametrize("injector", INJECTORS, ids=repr)


def educate(injector, X, y, rules=TWO_BOXES, classes=None):
    knowledge = Theory.parse(rules).bind(X, y, classes=classes)
    host = mlp(knowledge.encoder.width, 16, len(knowledge.classes))
    educated = injector.inject(None if isinstance(injector, KBANN) else host, knowledge)
    return educated, knowledge.inputs(X), knowledge.labels(y), knowledge.encode(X)


def test_it_learns_in_a_users_own_loop_despite_missing_cells_and_labels(injector):
    X, y = two_boxes(300)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.03)
    educated, x, labels, facts = educate(injector, X, y)
    partial = labels.masked_fill(torch.arange(300) % 10 == 0, -1)
    before = educated.loss(x, partial, facts).item()
    descend(educated, x, partial, facts)
    assert educated.loss(x, partial, facts) < before
    probabilities = educated.predict_proba(x, facts)
    torch.testing.assert_close(probabilities.sum(1), torch.ones(300))
    assert (probabilities.argmax(1) == labels).float().mean() > 0.9


def test_a_row_alone_gets_the_prediction_that_it_gets_in_a_batch(injector):
    educated, x, labels, facts = educate(injector, *two_boxes(60))
    descend(educated, x, labels, facts, steps=5)
    alone = torch.cat([educated(x[[row]], facts[[row]]) for row in range(60)])
    torch.testing.assert_close(alone, educated(x, facts), atol=1e-4, rtol=1e-4)


def test_dead_rules_absent_classes_and_unlabelled_batches_give_finite_gradients(injector):
    X, y = two_boxes(40)
    educated, x, labels, facts = educate(injector, X, y, "p :- a > 99. r :- b > 0.", [*"pqr"])
    for batch in (labels, torch.full_like(labels, -1)):
        loss = educated.loss(x, batch, facts)
        gradients = torch.autograd.grad(loss, [p for p in educated.parameters() if p.requires_grad])
        assert all(each.isfinite().all() for each in (loss, *gradients))


def test_classes_with_no_rule_are_learned_from_the_data(injector):
    X, _ = two_boxes(300)
    y = np.where((X.a > 0.5) & (X.c > -1), "p", np.where(X.b > 0, "q", "r"))
    educated, x, labels, facts = educate(injector, X, y, "p :- a > 0.5, c > -1 ; a > 9.")
    descend(educated, x, labels, facts, steps=150)
    assert (educated(x, facts).argmax(1) == labels).float().mean() > 0.93


def test_training_a_copy_leaves_the_original_and_state_round_trips(injector):
    educated, x, labels, facts = educate(injector, *two_boxes(60))
    before, trained = educated(x, facts), copy.deepcopy(educated)
    descend(trained, x, labels, facts, steps=5)
    assert torch.equal(educated(x, facts), before)
    torch.save(trained.state_dict(), file := io.BytesIO())
    educated.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    assert torch.equal(educated(x, facts), trained(x, facts))


def test_rules_read_raw_units_and_outputs_follow_the_classes(injector):
    X = pd.DataFrame({"bmi": np.random.default_rng(0).uniform(20, 40, 400)})
    knowledge = bind("miss :- \\+ bmi < 29.9. hit :- bmi < 29.9.", X)
    y = torch.tensor((X.bmi >= 29.9).to_numpy()).long()
    educated = injector.inject(None if isinstance(injector, KBANN) else mlp(1, 8, 2), knowledge)
    # Only KILL's network must see the column; the others get it from the rules alone.
    x = knowledge.inputs(X) * isinstance(injector, KILL)
    descend(educated, x, y, knowledge.encode(X), steps=100)
    assert (educated(x, knowledge.encode(X)).argmax(1) == y).float().mean() > 0.97


def test_wrong_facts_and_labels_are_refused(injector):
    educated, x, labels, facts = educate(injector, *two_boxes(20))
    with pytest.raises(InstilError, match=r"knowledge\.encode"):
        educated.loss(x, labels, x[:, :3])
    with pytest.raises(InstilError, match=r"knowledge\.labels"):
        educated.loss(x, labels + 5, facts)
