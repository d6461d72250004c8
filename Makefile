# Every target sets up what it needs in .venv. The machine needs only git and Python 3.11 or later.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# uv compiles nothing as it installs, so under this variable every command would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE
# As pip does, trust the certificates that a company's proxy has put on the machine.
export UV_SYSTEM_CERTS ?= 1

.PHONY: demo test lint install

demo: $(VENV)/.product
	$(BIN)/swe-eval demo

test: $(VENV)/.dev
	PATH="$(abspath $(BIN)):$$PATH" pytest -n auto --dist loadfile $(PYTEST_ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.product

$(VENV)/.product: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[dev]'
	@touch $@ $(VENV)/.product

# Debian and Ubuntu ship the part of venv that installs pip apart; the system's own pip then stands in.
$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV) || $(PYTHON) -m venv --without-pip $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv \
		|| $(PYTHON) -m pip --python $(BIN)/python install --quiet uv
