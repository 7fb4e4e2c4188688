"""The files and tables that pass between pdfunc and a program that it scores."""
