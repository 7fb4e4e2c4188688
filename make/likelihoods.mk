.PHONY: remedies

REMEDIES := $(BIN)/pdfunc coverage configs/tension.yaml --trials 200

remedies: $(INSTALLED)  ## the coverage of each remedy for tension, as in docs/likelihoods.md
	$(REMEDIES) --set closure.shift.B=0
	$(REMEDIES)
	$(REMEDIES) --set closure.shift.B=0 --set closure.understate.B=0.33
