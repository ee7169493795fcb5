PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/uv pip install --python $(BIN)/python

.PHONY: run test lint weights

run: weights  ## Open the dashboard on ./inbox.
	$(BIN)/hearsay --inbox inbox

test: .venv/.dev weights
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

weights: .venv/.installed
	$(BIN)/hearsay weights

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile uv

.venv/.installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

# torch comes through pip, which takes a CPU-only build of this release wherever it is set up to find one.
.venv/.dev: .venv/.installed
	$(BIN)/pip install --no-compile torch==2.13.0
	$(INSTALL) --editable '.[dev]'
	touch $@
