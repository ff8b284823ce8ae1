PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
# One thread each, since the tests run in parallel.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest

.PHONY: install demo test-quick test test-services test-vllm test-cluster lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/autoprompt demo

test-quick: $(INSTALLED)
	$(PYTEST) -n 2 --dist loadfile -m "not slow and not services and not vllm and not cluster and not training"

test: $(INSTALLED)
	$(PYTEST) -n 2 --dist loadfile

# Needs PostgreSQL and Chromium.
test-services: $(INSTALLED)
	$(PYTEST) -m services

test-vllm: $(INSTALLED)
	PATH="$(abspath $(BIN)):$$PATH" bash .ci/vllm

# Needs Linux, unshare and ip.
test-cluster: $(INSTALLED)
	PATH="$(abspath $(BIN)):$$PATH" bash .ci/cluster

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
