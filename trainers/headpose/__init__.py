"""Head pose without labels: an embedding → landmarks → a 3D shape and poses → a small network."""
