"""Results from outside pdfunc, scored like those of any method."""
