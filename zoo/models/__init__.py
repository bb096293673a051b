"""One file per method, over one encoder and one base class."""
