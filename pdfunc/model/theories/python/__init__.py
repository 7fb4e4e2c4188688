"""An observable that is a user's function, predict(parameters, pdfs, data)."""
