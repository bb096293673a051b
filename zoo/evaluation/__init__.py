"""One file per measure of a model on labelled photos."""
