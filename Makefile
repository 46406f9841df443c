# Each target sets up what it needs in .venv. It takes Python 3.11 or newer, and no compiler.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --prefer-binary

.PHONY: demo test lint

demo: $(VENV)/installed
	$(BIN)/sceneshape demo -o out

test: $(VENV)/installed-test
	$(BIN)/python -m pytest

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "sceneshape needs Python 3.11 or newer: run make PYTHON=/path/to/it")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(VENV)/pyvenv.cfg
	$(INSTALL) -e .
	touch $@

# Some platforms have no wheels of the outside readers. Their tests then show as skipped.
$(VENV)/installed-test: $(VENV)/installed
	$(INSTALL) -e '.[test]'
	-$(INSTALL) --only-binary :all: -e '.[readers]'
	touch $@

$(VENV)/installed-lint: $(VENV)/installed
	$(INSTALL) -e '.[lint]'
	touch $@
