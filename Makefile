PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
PIP := $(BIN)/python -m pip install --quiet
# pip does this for every package but an editable one, and Python may be told not to.
BYTECODE := $(BIN)/python -m compileall -q pdfunc

.PHONY: demo test validate lint bench lock

demo: $(INSTALLED)  ## fit the toy and plot it
	@set -e; output=$$($(BIN)/pdfunc fit configs/toy.yaml); echo "$$output"; \
	$(BIN)/pdfunc plot "$$(echo "$$output" | tail -n 1)"

test: $(INSTALLED)
	$(BIN)/pytest -q -n 2 -m "not outside"

validate: $(INSTALLED)  ## the tests on other people's files; a skip is a failure
	$(BIN)/pytest -q -n 2 -m outside --no-skips

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy pdfunc
	$(BIN)/lint-imports --no-logo

bench: $(INSTALLED)  ## pdfunc beside its peers; ONLY="replicas samplers" picks some
	$(PIP) --constraint requirements.lock --group bench
	$(BYTECODE)
	$(BIN)/python -m benchmarks $(ONLY)

lock: $(INSTALLED)  ## record the versions now installed
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock

$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(PIP) "pip>=25.1"
	$(PIP) --constraint requirements.lock --editable ".[qcd,cluster]" --group dev
	$(BYTECODE)
	touch $@

include $(wildcard make/*.mk)
