PYTHON ?= python3
BIN := .venv/bin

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

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable .
	touch $@

.venv/.dev: .venv/.installed
	$(BIN)/pip install --editable '.[dev]'
	touch $@
