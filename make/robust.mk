.PHONY: check-install

check-install: $(INSTALLED)  ## install a wheel and a git URL afresh, and use them read-only
	tests/check_install.sh $(BIN)/python
