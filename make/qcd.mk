# LHAPDF itself checks exported sets. It comes from conda-forge, so this needs micromamba.
LHAPDF_ENV := $(VENV)-lhapdf
export PDFUNC_LHAPDF_PYTHON ?= $(abspath $(LHAPDF_ENV))/bin/python

validate: $(PDFUNC_LHAPDF_PYTHON)

$(abspath $(LHAPDF_ENV))/bin/python:
	micromamba create --yes --quiet --prefix $(abspath $(LHAPDF_ENV)) \
		--override-channels --channel conda-forge lhapdf python=3.12
