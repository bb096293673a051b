"""The head finder, trained on scenes composed from photos with boxes."""
