# The tests need onnxruntime, which has no build for Python 3.15 yet.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/.ready
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-slow lint bench reproduce

demo: $(READY)
	$(BIN)/instil demo

test: $(READY)
	$(PYTEST) -m "not slow"

test-slow: $(READY)
	$(PYTEST) -m slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python benchmarks/trainer.py
	$(BIN)/python benchmarks/wrappers.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/estimators.py
	$(BIN)/python benchmarks/extraction.py
	$(BIN)/python benchmarks/programs.py
	$(BIN)/python benchmarks/worth.py
	$(BIN)/pip install --quiet catboost pysdd klaycircuits
	$(BIN)/python benchmarks/everyday.py
	$(BIN)/python benchmarks/probability.py

reproduce: $(READY)
	$(BIN)/python reproduction/robustness.py
	$(BIN)/python reproduction/splice.py
	$(BIN)/python reproduction/promoters.py
	$(BIN)/python reproduction/poker.py

$(READY): pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@
