# ONNX Runtime and Ray have no build for Python 3.15.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# The releases that the tests run on. An install with pip alone takes any that pyproject.toml allows.
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

export ORT_DISABLE_TELEMETRY := 1

.PHONY: install serve test lint java shipped-labeler

install: .venv/all.installed java
	@test -f model_store/report-labeler.mar || $(BIN)/befund export

serve: .venv/serve.installed java
	@exec $(BIN)/befund serve $(ARGS)

test: .venv/all.installed java
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/all.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Give RUN a new folder after changing the corpus or the recipe.
RUN ?= runs/shipped-labeler
shipped-labeler: .venv/all.installed
	$(BIN)/python -m export.shipped $(RUN)

java:
	@sh serve/ensure-java.sh

$(BIN)/python:
	@command -v $(PYTHON) >/dev/null || { echo "befund needs $(PYTHON). Install it, or name it: make PYTHON=PATH" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/serve.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing befund for serving. The first time takes some minutes."
	$(PIP_INSTALL) ".[serve]"
	@touch $@

.venv/all.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing befund with every extra. The first time takes some minutes."
	$(PIP_INSTALL) ".[serve,train,ray,dev]"
	@touch $@ .venv/serve.installed
