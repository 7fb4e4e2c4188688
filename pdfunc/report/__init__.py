"""Tables, figures and HTML, made from a run directory alone."""
