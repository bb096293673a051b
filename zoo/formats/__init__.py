"""One file per label format. `reading` tells them apart, and `writing` makes whole bundles."""
