# Needs Python 3.11 or newer; `make PYTHON=python3.12 demo` picks one.
PYTHON ?= python3
BIN := .venv/bin
# The install compiles nothing, so with this set every process would compile torch and Ray anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick lint bytecode install

demo: install
	$(BIN)/sdsp demo

test: install
	$(BIN)/pytest --numprocesses 2

quick: install
	$(BIN)/pytest --numprocesses 2 -m "not slow"

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# Or each of the tests' first processes compiles these for itself.
bytecode: install
	MLFLOW_DISABLE_TELEMETRY=true $(BIN)/python -c \
		"import sdsp.api.sweep, sdsp.cluster.runner, sdsp.tracking.writer, sklearn.ensemble, torch._dynamo"

install: .venv/installed

# Without compat, a clone named sdsp hides the package from a script that is saved beside it.
.venv/installed: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]" \
		--no-compile --config-settings editable_mode=compat
	touch $@
