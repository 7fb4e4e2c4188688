.PHONY: paper

paper: $(INSTALLED)  ## the paper's figures and numbers, in runs/paper; ARGS=--help for options
	$(BIN)/python -m paper $(ARGS)
