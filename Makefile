PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/uv pip install --python $(BIN)/python

.PHONY: run test lint weights

run: weights  ## Open the dashboard on ./inbox.
	$(BIN)/hearsay --inbox inbox

# The tests start hundreds of processes, which must not each compile Python afresh, and often wait on a clock.
test: .venv/.dev weights
	env -u PYTHONDONTWRITEBYTECODE $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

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
