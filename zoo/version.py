"""The release, which pyproject.toml reads from here."""

__version__ = "0.6.3"
