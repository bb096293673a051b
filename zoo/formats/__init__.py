"""A module for each label format. `reading` tells them apart, and `writing` makes whole bundles."""
