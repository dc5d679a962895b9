PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: run test lint docs minimums

run: .venv/installed
	$(BIN)/python -m benchmarks.run --models all $(ARGS)

test: .venv/installed-dev
	$(BIN)/python -m pytest -q -n 2 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/installed
	$(BIN)/python -m benchmarks.studies.docs

# Runs every model, on each task, with the oldest libraries that pyproject.toml allows.
OLDEST ?= .venv/oldest
minimums:
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/python -m pip install -q uv
	$(OLDEST)/bin/uv pip install -q --python $(OLDEST) --resolution lowest-direct -e '.[dask]'
	$(OLDEST)/bin/python tests/minimums.py

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/installed: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install -q -e '.[dev]'
	touch $@
