"""Output that is redirected, closed or full."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

MAIN = [sys.executable, "-c", "from instil.cli.main import main; main()"]
POSIX = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
FULL = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture
def query(tmp_path):
    (tmp_path / "towns.pl").write_text("town('Łódź').\ntown('東京').", encoding="utf-8")
    return ["query", str(tmp_path / "towns.pl"), "town(X)"]


def redirected(redirection, *arguments):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *MAIN, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("code_page", ["cp1252", "ascii"])
def test_redirected_output_is_utf_8(query, code_page):
    environment = os.environ | {"PYTHONIOENCODING": code_page}
    ran = subprocess.run([*MAIN, *query], env=environment, capture_output=True)
    assert ran.stdout.decode().splitlines() == ["X = Łódź", "X = 東京"]
    ran = subprocess.run([*MAIN, "check", "東京.csv"], env=environment, capture_output=True)
    assert (ran.returncode, "東京" in ran.stderr.decode()) == (2, True)


@POSIX
@pytest.mark.parametrize("redirection", [">&-", pytest.param(">/dev/full", marks=FULL)])
@pytest.mark.parametrize("arguments", ["--version", "--help", "check iris"])
def test_output_that_cannot_be_written_is_one_error(redirection, arguments):
    ran = redirected(redirection, *arguments.split())
    assert ran.returncode == 2
    (line,) = ran.stderr.splitlines()
    assert line.startswith("Error: Cannot write to standard output")


@POSIX
def test_a_reader_that_has_left_is_not_reported():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        ran = subprocess.run([*MAIN, "--version"], stdout=pipe, stderr=subprocess.PIPE)
    assert (ran.returncode, ran.stderr) == (1, b"")


@POSIX
@pytest.mark.parametrize("redirection", ["2>&-", pytest.param("2>/dev/full", marks=FULL)])
def test_a_mistake_exits_2_without_standard_error(redirection):
    ran = redirected(redirection, "query")
    assert (ran.returncode, ran.stdout) == (2, "")


def test_an_export_prints_nothing_on_standard_error(instil):
    instil("fit", "iris", "--method", "rules", "--out", "model")
    ran = subprocess.run([*MAIN, "export", "model", "--out", "model.onnx"], capture_output=True)
    assert (ran.returncode, ran.stderr) == (0, b"")
