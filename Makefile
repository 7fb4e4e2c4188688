PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
PIP := $(BIN)/python -m pip install --quiet
# pip does this for every package but an editable one, and Python may be told not to.
BYTECODE := $(BIN)/python -m compileall -q pdfunc

.PHONY: help demo test test-slow validate lint test-lowest test-newest test-processors check-install \
	audit bench paper hera global choosing remedies lock

help:  ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-16s %s\n", $$1, $$2}' Makefile

demo: $(INSTALLED)  ## fit the toy and plot it
	@set -e; output=$$($(BIN)/pdfunc fit configs/toy.yaml); echo "$$output"; \
	$(BIN)/pdfunc plot "$$(echo "$$output" | tail -n 1)"

# Checks

test: $(INSTALLED)  ## the tests
	$(BIN)/pytest -q -n 2 -m "not outside and not slow"

test-slow: $(INSTALLED)  ## the tests that start whole processes or long studies
	$(BIN)/pytest -q -n 2 -m "slow and not outside"

LHAPDF_PYTHON := $(abspath $(VENV)-lhapdf)/bin/python
export PDFUNC_LHAPDF_PYTHON ?= $(LHAPDF_PYTHON)

validate: $(INSTALLED) $(PDFUNC_LHAPDF_PYTHON)  ## the tests on other people's files; a skip fails
	$(BIN)/pytest -q -n 2 -m outside --no-skips

lint: $(INSTALLED)  ## ruff, mypy and the import directions
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy pdfunc
	$(BIN)/lint-imports --no-logo

# Between them, these use every dependency but torch.
CORE_TESTS := tests/methods/sampling/test_conformance.py tests/numerics/sampling/test_density.py \
	tests/numerics/compiler/test_program.py tests/formats tests/run/test_cluster.py \
	tests/studies/export/test_export.py tests/report/test_page.py tests/test_cli.py \
	tests/config/test_json_schema.py
CORE := -m pytest -q $(CORE_TESTS) -m "not outside" -k "not network"

test-lowest: $(VENV)-lowest/.installed  ## the core tests on the lowest versions allowed
	$(VENV)-lowest/bin/python $(CORE)

test-newest: $(VENV)-newest/.installed  ## the core tests on the newest versions allowed
	$(VENV)-newest/bin/python $(CORE)

KERNEL_TESTS := $(BIN)/pytest -q -n 2 tests/numerics tests/methods/sampling/test_conformance.py

# x86-64 only. Its `generic` processor has nothing beyond SSE2, which they all have.
# Without AVX-512, `make test` has run the code for AVX2 already.
test-processors: $(INSTALLED)  ## the generated code with AVX2 only, and with no vector extension
	! grep -q avx512f /proc/cpuinfo || NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES= $(KERNEL_TESTS)
	NUMBA_CPU_NAME=generic NUMBA_CPU_FEATURES= $(KERNEL_TESTS)

check-install: $(INSTALLED)  ## install a wheel and a git URL afresh, and use them read-only
	tests/check_install.sh $(BIN)/python

# Studies

audit: $(INSTALLED)  ## each method's intervals against quadrature
	$(BIN)/python -m audit $(ARGS)

bench: $(INSTALLED)  ## pdfunc beside its peers; ONLY="replicas samplers" picks some
	$(PIP) --constraint requirements.lock --group bench
	$(BYTECODE)
	$(BIN)/python -m benchmarks $(ONLY)

# Exit status 3 is expected: the paper also trains networks on too few points.
paper: $(INSTALLED)  ## the paper's figures and numbers, in runs/paper; ARGS=--help for options
	$(BIN)/python -m paper $(ARGS) || test $$? = 3

HERA_COVERAGE := $(BIN)/pdfunc coverage configs/hera_coverage.yaml

# Exit status 3 is expected: docs/hera.md says which results are flagged, and why.
hera: $(INSTALLED)  ## the figures of docs/hera.md
	$(BIN)/pdfunc fit configs/hera_methods.yaml || test $$? = 3
	$(HERA_COVERAGE) --trials 120 || test $$? = 3
	$(HERA_COVERAGE) --trials 100 --set 'methods={hessian: {}, hmc: {}}' || test $$? = 3
	$(HERA_COVERAGE) --trials 40 --set 'methods={hessian: {}, network: {replicas: 20}}' || test $$? = 3
	$(BIN)/pdfunc coverage configs/hera_prior.yaml --trials 50

TABLES ?= ../shared/files/nnpdf_theory
GLOBAL := configs/global.yaml --set theory.tables=$(TABLES)
ONE_START := $(GLOBAL) --set search.starts=1
REPLICAS := --set 'methods={hessian: {}, replicas: {replicas: 30}}'
SPLIT := --set 'methods={hessian: {}, replicas_cv: {method: replicas, replicas: 10, partition_fraction: 0.6}}'
NETWORKS := --set 'methods={hessian: {}, network: {replicas: 16, layers: [25, 20]}}'

# Exit status 3 says that some trials were flagged; they stay in the estimate.
global: $(INSTALLED)  ## the figures of docs/global.md; TABLES=FOLDER
	$(BIN)/pdfunc fit $(ONE_START) --set 'methods={hessian: {}, replicas: {replicas: 1000}, hmc: {}}'
	$(BIN)/pdfunc fit $(ONE_START) --set 'methods={hmc: {}, nested: {}, emcee: {}, metropolis: {}}'
	$(BIN)/pdfunc coverage $(GLOBAL) --trials 100 $(REPLICAS) || test $$? = 3
	$(BIN)/pdfunc coverage $(ONE_START) --trials 40 $(SPLIT) || test $$? = 3
	$(BIN)/pdfunc coverage $(ONE_START) --trials 24 $(NETWORKS) || test $$? = 3

TRUTHS ?= NNPDF40_nnlo_as_01180, CT14nnlo, CJ15nlo_mod.tar.gz, JAM25-PDF_proton_nlo.tar.gz
ACROSS_TRUTHS = --set 'bands={x: [1e-3, 0.6]}' --set 'closure.truths=[$(TRUTHS)]'
DYNAMIC := --set 'methods={hessian: {}, dynamic: {method: hessian, tolerance: dynamic}}'

# Exit status 3 is expected: a form that cannot fit the truth is often flagged.
choosing: $(INSTALLED)  ## the table of docs/choosing.md; TABLES=FOLDER, TRUTHS="SET, SET, ..."
	$(BIN)/pdfunc coverage configs/global_flexible.yaml --set theory.tables=$(TABLES) $(ACROSS_TRUTHS) --trials 60
	$(BIN)/pdfunc coverage $(ONE_START) $(ACROSS_TRUTHS) --trials 60 $(DYNAMIC) || test $$? = 3
	$(BIN)/pdfunc coverage $(ONE_START) $(ACROSS_TRUTHS) --trials 28 $(NETWORKS) || test $$? = 3

REMEDIES := $(BIN)/pdfunc coverage configs/tension.yaml --trials 200

remedies: $(INSTALLED)  ## the coverage of each remedy for tension, as in docs/likelihoods.md
	$(REMEDIES) --set closure.shift.B=0
	$(REMEDIES)
	$(REMEDIES) --set closure.shift.B=0 --set closure.understate.B=0.33

# Environments

lock: $(INSTALLED)  ## record the versions now installed in requirements.lock
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock

$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(PIP) "pip>=25.1"
	$(PIP) --constraint requirements.lock --editable ".[qcd,cluster]" --group dev
	$(BYTECODE)
	touch $@

# LHAPDF itself checks exported sets. It comes from conda-forge, so this needs micromamba.
$(LHAPDF_PYTHON):
	micromamba create --yes --quiet --prefix $(abspath $(VENV)-lhapdf) \
		--override-channels --channel conda-forge lhapdf python=3.12

# A version or a path, for uv.
LOWEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.14
UV := $(VENV)-uv/bin/uv

$(UV):
	$(PYTHON) -m venv $(VENV)-uv
	$(VENV)-uv/bin/python -m pip install --quiet uv

$(VENV)-lowest/.installed: INTERPRETER = $(LOWEST_PYTHON)
$(VENV)-lowest/.installed: RESOLUTION = lowest-direct
$(VENV)-newest/.installed: INTERPRETER = $(NEWEST_PYTHON)
$(VENV)-newest/.installed: RESOLUTION = highest

# Without torch, which is several GB. Remove the folder to pick up new releases.
$(VENV)-lowest/.installed $(VENV)-newest/.installed: pyproject.toml | $(UV)
	$(UV) venv --quiet --clear --python $(INTERPRETER) $(@D)
	echo torch > $(@D)/excluded.txt
	$(UV) pip install --quiet --python $(@D) --resolution $(RESOLUTION) \
		--excludes $(@D)/excluded.txt --editable ".[qcd,cluster]"
	$(UV) pip install --quiet --python $(@D) --group test
	touch $@
