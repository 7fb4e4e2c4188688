from pdfunc.cli import main

main()
