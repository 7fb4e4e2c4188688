PYTHON312 ?= python3.12
VENV_PYMC6 ?= .venv-pymc6
SAMPLER_TESTS := tests/methods/test_conformance.py tests/methods/test_samplers.py \
	tests/numerics/test_density.py tests/studies/test_export.py

.PHONY: test-pymc6

test-pymc6: $(VENV_PYMC6)/.installed  ## the samplers with pymc 6 and ArviZ 1, on Python 3.12
	$(VENV_PYMC6)/bin/python -m pytest -q $(SAMPLER_TESTS) -k "not networks"

# Every dependency but torch, which is large and which no sampler uses.
$(VENV_PYMC6)/.installed: pyproject.toml
	$(PYTHON312) -m venv $(VENV_PYMC6)
	$(VENV_PYMC6)/bin/python -c "import tomllib; \
	needed = tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies']; \
	print(*(each for each in needed if not each.startswith('torch')), sep='\n')" \
		> $(VENV_PYMC6)/requirements.txt
	$(VENV_PYMC6)/bin/pip install --quiet -r $(VENV_PYMC6)/requirements.txt "pymc>=6" pytest getdist
	$(VENV_PYMC6)/bin/pip install --quiet --no-deps --editable .
	touch $@
