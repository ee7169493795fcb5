PYTHON ?= python$(file < .python-version)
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

.venv/.dev: .venv/.installed
	$(INSTALL) --editable '.[dev]'
	touch $@
