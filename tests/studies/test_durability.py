import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import ModuleType

import pandas as pd
import pytest
import torch
from distributed import Client, LocalCluster
from support import TWO_BOXES, two_boxes

import instil
from instil import InstilError, InstilNotice, Theory
from instil.studies.run import executors
from instil.studies.store.folder import writing_to

pytestmark = [
    pytest.mark.filterwarnings("ignore:The folder"),
    pytest.mark.usefixtures("blank_figures"),
]

X, Y = two_boxes(120)
THEORY = Theory.parse(TWO_BOXES)
QUICK = {"methods": ["rules", "kins"], "degrade": {"flip": [0.2]}, "repeats": 2, "epochs": 3}
COMMAND = (
    "study table.csv --rules rules.pl --target label --methods kins,kill,kbann --preset paper "
    "--degrade drop=0.5,noise=0.5:1,flip=0.2 --repeats 7"
)


def study(X=X, y=Y, theory=THEORY, **options):
    return instil.study(X, y, theory, **{"jobs": 1, "progress": False, **QUICK, **options})


def chunks_in(folder):
    return sorted(Path(folder).glob("chunks/*.json"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.*") if path.name != ".lock"}


@pytest.fixture
def done(monkeypatch):
    """The (method, repeat) of each run that this process makes."""
    runs, run_chunk = [], executors.run_chunk

    def recording(plan, chunk):
        runs.extend((chunk.method, cell.repeat) for cell in chunk.cells if chunk.method)
        return run_chunk(plan, chunk)

    monkeypatch.setattr(executors, "run_chunk", recording)
    return runs


def start(folder, *options):
    # A shell's background job, as pytest may be, passes on that Ctrl-C is ignored.
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "from instil.cli.main import main; main()"
    )
    command = [sys.executable, "-c", script, *COMMAND.split()]
    return subprocess.Popen(
        [*command, *options], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )


def finish(process):
    errors = process.communicate(timeout=200)[1].decode()
    return process.returncode, errors


def wait_for_chunks(folder, count, process):
    while len(chunks_in(folder)) < count:
        assert process.poll() is None, finish(process)
        time.sleep(0.01)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A folder with a table, its rules, and in `whole` an unbroken study on one worker."""
    folder = tmp_path_factory.mktemp("desk")
    X.assign(label=Y).to_csv(folder / "table.csv", index=False)
    (folder / "rules.pl").write_text(TWO_BOXES)
    assert finish(start(folder, "--out", "whole", "--jobs", "1"))[0] == 0
    return folder


def has_the_same_runs(folder):
    return (folder / "runs.csv").read_bytes() == (folder.parent / "whole/runs.csv").read_bytes()


def test_a_study_that_is_interrupted_then_killed_resumes_to_the_same_runs(desk):
    folder, options = desk / "broken", ("--out", "broken", "--jobs", "2")
    wait_for_chunks(folder, 1, process := start(desk, *options))
    process.send_signal(signal.SIGINT)
    code, errors = finish(process)
    assert (code, "The same command resumes" in errors, "Traceback" in errors) == (130, True, False)

    wait_for_chunks(folder, len(chunks_in(folder)) + 1, process := start(desk, *options))
    process.kill()
    finish(process)
    kept = {path: path.stat().st_mtime_ns for path in chunks_in(folder)}
    assert not (folder / "runs.csv").exists()

    code, errors = finish(start(desk, *options))
    assert (code, "of the 140 runs" in errors) == (0, True)
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert has_the_same_runs(folder)


def test_dask_gives_the_same_runs_though_a_worker_is_killed(desk):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        address, victim = client.run(os.getpid).popitem()
        process = start(desk, "--out", "dask", "--scheduler", cluster.scheduler_address)
        wait_for_chunks(desk / "dask", 1, process)
        assert client.processing()[address]
        os.kill(victim, signal.SIGKILL)
        assert finish(process)[0] == 0
        assert has_the_same_runs(desk / "dask")

        def halve(X, y, level, rng):
            return X[::2], y[::2]

        there = study(degrade={halve: [1]}, jobs=None, scheduler=client).runs
        pd.testing.assert_frame_equal(there, study(degrade={halve: [1]}).runs, check_exact=True)
        assert client.status == "running"


def test_a_full_disk_loses_only_the_chunk_in_flight(tmp_path, monkeypatch, done):
    def fsync(_):
        if len(chunks_in(tmp_path)) == 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(InstilError, match="No space left"):
            study(out=tmp_path)
    assert not list(tmp_path.rglob("*.tmp"))
    done.clear()
    resumed = study(out=tmp_path).runs
    assert {method for method, _ in done} == {"rules"}
    pd.testing.assert_frame_equal(resumed, study().runs, check_exact=True)


def test_more_repeats_and_methods_train_only_what_is_new(tmp_path, done):
    study(out=tmp_path)
    done.clear()
    more = {"repeats": 3, "methods": ["rules", "kins", "kill"]}
    with pytest.warns(InstilNotice, match="has 12 of the 24 runs"):
        grown = study(out=tmp_path, **more).runs
    assert set(done) == {("plain", 2), ("rules", 2), ("kins", 2), *(("kill", n) for n in range(3))}
    pd.testing.assert_frame_equal(grown, study(**more).runs, check_exact=True)


def test_asking_for_less_loses_nothing(tmp_path, done):
    whole = study(out=tmp_path).runs
    done.clear()
    with pytest.warns(InstilNotice, match="keeps 6 more runs"):
        assert len(study(out=tmp_path, repeats=1).runs) == 6
    pd.testing.assert_frame_equal(study(out=tmp_path).runs, whole, check_exact=True)
    assert not done


def test_a_damaged_chunk_is_done_again(tmp_path):
    whole = study(out=tmp_path).runs
    for file in chunks_in(tmp_path):
        file.write_text(file.read_text().replace('"accuracy": 0.', '"accuracy": 7.'))
    with pytest.warns(InstilNotice, match="is damaged"):
        pd.testing.assert_frame_equal(study(out=tmp_path).runs, whole, check_exact=True)


def scaling(factor):
    def scale(X, y, level, rng):
        return X * factor, y

    return {scale: [1]}


@pytest.fixture(scope="module")
def taken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taken")
    study(out=folder, degrade=scaling(2))
    return folder


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"X": X.assign(j=X.j.mask(X.index == 7, 0))}, "data"),
        ({"y": Y.mask(Y.index == Y.eq("q").idxmax(), "p")}, "data"),
        ({"scale": False}, "data"),
        ({"inputs": ["a", "b"]}, "data"),
        ({"theory": Theory.parse(TWO_BOXES.replace("0.3", "0.4"))}, "rules"),
        ({"theory": THEORY.in_order()}, "rules"),
        ({"seed": 1}, "seed"),
        ({"split": "fixed"}, "split"),
        ({"epochs": 4}, "epochs"),
        ({"hidden": (8,)}, "hidden"),
        ({"network": torch.nn.Linear}, "network"),
        ({"logic": "product"}, "the method 'kins'"),
        ({"methods": {"kins": instil.KINS(helpers=True)}}, "the method 'kins'"),
        ({"degrade": scaling(3)}, "the degradation 'scale'"),
    ],
)
def test_a_folder_with_another_study_is_refused_and_untouched(taken, change, named):
    before = contents(taken)
    with pytest.raises(InstilError, match=f"another study, which differs in: {named}"):
        study(out=taken, **{"degrade": scaling(2), **change})
    assert contents(taken) == before


def test_a_users_own_code_is_known_again_in_another_process(tmp_path):
    script = f"""
import instil, sklearn.svm, torch
class Mine:
    def inject(self, network, knowledge):
        return instil.KINS().inject(network, knowledge)
def blank(X, y, level, rng):
    return X.assign(**{{name: 0 for name in {{"sepal_length", "sepal_width"}}}}), y
torch.manual_seed(0)
network = torch.nn.Sequential(torch.nn.Linear(4, 3))
instil.study(
    *instil.load_dataset("iris"), methods=[Mine(), sklearn.svm.SVC()], degrade={{blank: [1]}},
    metric=lambda a, b: (a == b).mean(), network=network, repeats=1, epochs=1, jobs=1,
    out={str(tmp_path)!r},
)
"""
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        ran = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert b"has 6 of the 6 runs" in ran.stderr, ran.stderr.decode()


def test_a_second_writer_is_refused(tmp_path):
    with writing_to(tmp_path), pytest.raises(InstilError, match="Another study is writing"):
        study(out=tmp_path, overwrite=True)


def test_saved_results_are_replaced_only_on_request(tmp_path):
    study().save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InstilError, match="no chunks to resume"):
        study(out=tmp_path, repeats=1)
    study(out=tmp_path, repeats=1, overwrite=True)
    assert len(pd.read_csv(tmp_path / "runs.csv")) == 6
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_overwrite_keeps_the_old_results_if_the_new_study_cannot_run(taken):
    before = contents(taken)
    with pytest.raises(ZeroDivisionError):
        study(out=taken, overwrite=True, degrade={lambda *_: 1 / 0: [1]})
    assert contents(taken) == before


def test_chunks_and_runs_from_elsewhere_are_refused(tmp_path, taken):
    runs = study(out=tmp_path, seed=1).runs
    runs.replace({"method": {"kins": "theirs"}}).to_csv(tmp_path / "runs.csv", index=False)
    with pytest.raises(InstilError, match="'theirs', made elsewhere"):
        study(out=tmp_path, seed=1)
    (tmp_path / "runs.csv").unlink()
    shutil.copy(chunks_in(taken)[0], tmp_path / "chunks")
    with pytest.raises(InstilError, match="from another study, which differs in: seed"):
        study(out=tmp_path, seed=1)


def test_chunks_outlast_lost_settings_and_saving_an_earlier_result(tmp_path, done):
    earlier = study(out=tmp_path, methods=["rules"])
    study(out=tmp_path)
    earlier.save(tmp_path, overwrite=True)
    (tmp_path / "study.json").unlink()
    done.clear()
    study(out=tmp_path)
    assert not done


@pytest.mark.parametrize("imports_inside", [False, True])
def test_a_change_in_a_users_helper_module_is_noticed(tmp_path, monkeypatch, imports_inside):
    monkeypatch.setitem(sys.modules, "own_helpers", helpers := ModuleType("own_helpers"))
    names = {} if imports_inside else {"own_helpers": helpers}
    first = "import own_helpers" if imports_inside else "pass"
    exec(f"def scale(X, y, level, rng): {first}; return own_helpers.times(X), y", names)
    exec("def times(X): return 2 * X", vars(helpers))
    study(out=tmp_path, degrade={names["scale"]: [1]})
    exec("def times(X): return 3 * X", vars(helpers))
    with pytest.raises(InstilError, match="the degradation 'scale'"):
        study(out=tmp_path, degrade={names["scale"]: [1]})
