"""Models at rest: their configs, their folders and the Hub."""
