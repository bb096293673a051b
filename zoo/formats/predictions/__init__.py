"""Results as analysis tools take them. They are written, and not read back."""
