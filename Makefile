PYTHON ?= python3
CONSTRAINTS ?= constraints.txt
BIN := .venv/bin
READY := .venv/ready
# nbgrader calls `alembic` by name.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: lab test test-gpu lint install notebooks

lab: $(READY)
	$(BIN)/autograder start my-work --lesson 1 --lab-args="$(LAB_ARGS)"

test: $(READY)
	$(BIN)/pytest --nbval -n 2 --dist loadfile --no-loadscope-reorder

test-gpu: $(READY)
	$(BIN)/pytest -m cuda --require-cuda tests

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: $(READY)

notebooks: $(READY)
	$(BIN)/python -m autograder.authoring $(LESSONS)

$(READY): pyproject.toml $(CONSTRAINTS)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint $(CONSTRAINTS) --editable '.[test]'
	touch $@
