"""From a problem to its best fit and the shape of its posterior. Every method starts here."""
