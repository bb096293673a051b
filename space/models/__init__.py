"""Which models a visitor may choose, where they run, and what is kept of their results."""
