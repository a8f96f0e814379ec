PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 2 --dist worksteal
UI := npm --prefix annotator_ui
UI_SOURCES := $(shell find annotator_ui -name node_modules -prune -o -name dist -prune -o -type f -print)
# Without bytecode files, each of the tests' hundreds of subprocesses would recompile its modules.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow lint lint-python lint-ui api-types lock system-packages

run: .venv/installed annotator_ui/dist/index.html
	$(BIN)/maskloop demo $(ARGS)

test: system-packages .venv/installed-dev annotator_ui/dist/index.html
	$(UI) test
	$(PYTEST) -m 'not slow' $(ARGS)

test-slow: system-packages .venv/installed-dev annotator_ui/dist/index.html
	$(PYTEST) -m slow --timeout 3600 $(ARGS)

lint: lint-python lint-ui

lint-python: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lint-ui: annotator_ui/node_modules/.package-lock.json
	$(UI) run check

api-types: .venv/installed annotator_ui/node_modules/.package-lock.json
	PATH="$(CURDIR)/$(BIN):$$PATH" $(UI) run api

LOCK_ARGS ?= --upgrade
lock: | $(BIN)/python
	$(BIN)/pip install --upgrade uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 $(LOCK_ARGS) \
		--no-annotate --custom-compile-command 'make lock' --quiet --output-file constraints.txt

system-packages:
	sh tests/install-system-packages.sh

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Maskloop needs Python 3.11 or newer")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@# Compiling gigabytes of modules takes longer than installing them, and the tests import few.
	$(BIN)/pip install --constraint constraints.txt --no-compile --editable '.[dev]'
	touch $@ .venv/installed

annotator_ui/node_modules/.package-lock.json: annotator_ui/package-lock.json
	$(UI) ci --no-audit --no-fund

annotator_ui/dist/index.html: annotator_ui/node_modules/.package-lock.json $(UI_SOURCES)
	$(UI) run build
