"""One self-contained HTML page that tells whether to trust a table of results."""
