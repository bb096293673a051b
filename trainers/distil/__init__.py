"""A small model that learns from a large one: `faces-small`, or one for your own footage."""
