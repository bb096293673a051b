"""A better finder for a `faces` model, from many more scenes than its own run could afford."""
