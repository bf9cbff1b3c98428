"""Workers on other systems, and clusters with other software."""

import os
import subprocess
import sys
from contextlib import contextmanager
from importlib.metadata import version

import pytest
from distributed import Client, LocalCluster
from support import TWO_BOXES, two_boxes

import instil
from instil import InstilError
from instil.studies.run import cluster

LOCAL = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}


def study(scheduler):
    options = {"methods": ["rules"], "degrade": {"flip": [0.2]}, "repeats": 2, "progress": False}
    theory = instil.Theory.parse(TWO_BOXES)
    return instil.study(*two_boxes(120), theory, scheduler=scheduler, **options)


@contextmanager
def python(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as ran:
        try:
            yield ran
        finally:
            ran.kill()


def test_a_worker_ends_with_its_study_though_its_parents_id_stays():
    worker = """
import os, sys
from instil.studies.run.executors import _end_with
os.getppid = lambda: int(sys.argv[1])  # as on Windows
_end_with(os.getppid())
print("watching", flush=True)
while True:
    print(input(), flush=True)
"""
    with python("input()") as parent, python(worker, parent.pid) as child:
        assert child.stdout.readline() == "watching\n"
        print("alive", file=child.stdin, flush=True)
        assert child.stdout.readline() == "alive\n"
        parent.kill()
        assert child.wait(timeout=120) == 1


def test_a_scheduler_without_instil_is_named():
    scheduler = f"""
import sys, distributed
sys.modules["instil"] = None
with distributed.LocalCluster(n_workers=0, scheduler_port=0, **{LOCAL}) as cluster:
    print(cluster.scheduler_address, flush=True)
    input()
"""
    with python(scheduler) as ran, pytest.raises(InstilError, match="scheduler cannot import"):
        study(ran.stdout.readline().strip())


def test_a_worker_with_another_version_of_a_library_is_named(tmp_path):
    (metadata := tmp_path / "scikit_learn-0.1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: scikit-learn\nVersion: 0.1\n")
    with LocalCluster(n_workers=1, **LOCAL) as local, Client(local) as client:
        assert client.run(os.getpid).popitem()[1] != os.getpid()
        client.run(exec, f"import sys; sys.path.insert(0, {str(tmp_path)!r})", {})
        mend = f"has scikit-learn 0.1, .* Install scikit-learn {version('scikit-learn')} on every"
        with pytest.raises(InstilError, match=mend):
            study(client)


def test_a_worker_that_joins_late_is_checked_too():
    with pytest.raises(InstilError, match=r"this machine has 1\.0\.0\. Install numpy 1\.0\.0"):
        cluster._run(cluster._versions() | {"numpy": "1.0.0"}, b"", None)


def test_builds_of_torch_and_patch_releases_of_python_may_mix():
    cluster._check_version("torch", "2.13.0+cpu", "2.13.0+cu130")
    cluster._check_version("python", "3.14.1", "3.14.2")
    with pytest.raises(InstilError, match=r"Install python 3\.14 on"):
        cluster._check_version("python", "3.13.2", "3.14.2")
