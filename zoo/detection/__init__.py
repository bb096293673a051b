"""Finding heads: the image pyramid, candidates, merging and tracks."""
