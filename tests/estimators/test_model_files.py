import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import safetensors.numpy
from support import TWO_BOXES, two_boxes

import instil
from instil import KBANN, KINS, InstilError, RuleClassifier, Theory
from instil.io import archive

X, Y = two_boxes(80)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.instil"
    model = RuleClassifier(TWO_BOXES, method=KINS(at="fc2", logic="product"), epochs=3).fit(X, Y)
    model.save(path)
    return model, path


def test_a_new_process_loads_it_with_pickle_disabled(saved, tmp_path):
    model, path = saved
    X.to_parquet(tmp_path / "X.parquet")
    script = (
        "import pickle, sys, instil, pandas; from instil import load\n"
        "pickle.load = pickle.loads = pickle.Unpickler = None\n"
        "print(load(sys.argv[1]).predict_proba(pandas.read_parquet(sys.argv[2])).tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, path, tmp_path / "X.parquet"])
    assert json.loads(printed) == model.predict_proba(X).tolist()


def test_a_loaded_model_explains_refits_and_saves_again(saved, tmp_path):
    model, path = saved
    loaded = instil.load(path)
    assert loaded.method == model.method
    assert loaded.theory.clauses == Theory.parse(TWO_BOXES).clauses
    pd.testing.assert_frame_equal(loaded.explain(X), model.explain(X))
    loaded.save(tmp_path / "again")
    assert np.array_equal(instil.load(tmp_path / "again").predict_proba(X), model.predict_proba(X))
    assert loaded.fit(X, Y).classes_.tolist() == ["p", "q"]


def test_settings_and_labels_keep_their_types(tmp_path):
    model = RuleClassifier(
        "class(7) :- a > 0.", method=KBANN({1: 2}), class_weight={7: 2}, epochs=1
    )
    model.fit(X, Y.map({"p": 7, "q": 2})).save(tmp_path / "model")
    loaded = instil.load(tmp_path / "model")
    assert (loaded.class_weight, loaded.method) == ({7: 2}, KBANN({1: 2}))
    assert loaded.predict(X).tolist() == model.predict(X).tolist()


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: data[:-10], "cut short or damaged"),
        (lambda data: data[:200], "cut short or damaged"),
        (lambda data: data[:-3] + b"\x01\x02\x03", "cut short or damaged"),
        (lambda data: data.replace(b"a > 0.3", b"a > 0.4"), "cut short or damaged"),
        (lambda data: b"", "not an Instil model"),
        (lambda data: b"a,b\n1,2\n", "not an Instil model"),
        (lambda data: pickle.dumps({"a": 1}), "not an Instil model"),
        (lambda data: safetensors.numpy.save({"w": np.ones(2)}), "not an Instil model"),
    ],
)
def test_a_spoilt_or_foreign_file_is_refused(saved, tmp_path, spoil, words):
    (tmp_path / "bad").write_bytes(spoil(saved[1].read_bytes()))
    with pytest.raises(InstilError, match=words):
        instil.load(tmp_path / "bad")


def test_a_newer_format_is_refused(saved, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT", archive.FORMAT + 1)
        saved[0].save(tmp_path / "new")
    with pytest.raises(InstilError, match="newer Instil"):
        instil.load(tmp_path / "new")


def test_a_fit_killed_while_it_writes_leaves_the_previous_model_whole(saved, tmp_path):
    previous = saved[1].read_bytes()
    (path := tmp_path / "model.instil").write_bytes(previous)
    script = (
        "import os, signal; os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)\n"
        "from instil.cli.main import main; main()"
    )
    arguments = ["fit", "iris", "--method", "rules", "--out", os.fspath(path)]
    assert subprocess.run([sys.executable, "-c", script, *arguments]).returncode == -signal.SIGKILL
    assert path.read_bytes() == previous


@pytest.mark.filterwarnings("ignore::instil.InstilNotice")
def test_onnx_reads_sequences_dates_and_every_operation(tmp_path):
    random = np.random.default_rng(0)
    table = X.assign(
        dna=["".join(random.choice([*"ACGT"], 4)) for _ in X.index],
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 99, 80), "D"),
        ok=X.e > 0,
        name=[f"n{n}" for n in X.index],
        a=X.a.mask(X.index % 9 == 0),
    )
    rules = """
    :- sequence(dna, 1).
    least(A, B, A) :- A < B.  least(A, B, B) :- A >= B.
    p :- 2 of (@1 'RY', ok, day > "2020-02-01"), (b > 0 => c = d).
    q :- least(a, b, M), abs(M) / max(c, 1) - (d > 0) * e > 0.2 ; (missing(a) <=> ok).
    """
    model = RuleClassifier(rules, method="kins", epochs=10, random_state=0).fit(table, Y)
    model.export(tmp_path / "model.onnx")
    inputs = {name: table[name].to_numpy() for name in X} | {
        "dna": np.array([list(each) for each in table.dna], dtype=object),
        "day": ((table.day - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(),
        "ok": table.ok.astype(str).to_numpy(object),
    }
    (probabilities,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, inputs)
    np.testing.assert_allclose(probabilities, model.predict_proba(table), atol=1e-5)
    assert os.fsencode(Path(instil.__file__).parent) not in (tmp_path / "model.onnx").read_bytes()
