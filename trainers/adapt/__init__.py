"""A new species from a raw folder: find its heads, tune the embedding and, if asked, learn its head pose."""
