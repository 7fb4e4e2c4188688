# LHAPDF itself checks exported sets. It comes from conda-forge, so this needs micromamba.
LHAPDF_ENV := $(VENV)-lhapdf
export PDFUNC_LHAPDF_PYTHON ?= $(abspath $(LHAPDF_ENV))/bin/python

validate: $(PDFUNC_LHAPDF_PYTHON)

$(abspath $(LHAPDF_ENV))/bin/python:
	micromamba create --yes --quiet --prefix $(abspath $(LHAPDF_ENV)) \
		--override-channels --channel conda-forge lhapdf python=3.12

.PHONY: hera

HERA_COVERAGE := $(BIN)/pdfunc coverage configs/hera_coverage.yaml
HERA_SLOW := hessian: {}, hmc: {}, network: {replicas: 20}

# Exit status 3 is expected: docs/hera.md says which results are flagged, and why.
hera: $(INSTALLED)  ## the figures of docs/hera.md
	$(BIN)/pdfunc fit configs/hera_methods.yaml || test $$? = 3
	$(HERA_COVERAGE) --trials 120 || test $$? = 3
	$(HERA_COVERAGE) --trials 40 --set 'methods={$(HERA_SLOW)}' || test $$? = 3
