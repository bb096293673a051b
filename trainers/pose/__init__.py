"""Head angles for a `faces` model, with no angle label: landmarks → each group's 3D shape and poses → one decoder."""
