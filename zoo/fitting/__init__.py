"""Teaching a model named points: `teaching` for the `faces` models, and `tuning` for `dife`.

The trainers share its augmentation and its losses.
"""
