"""Frozen networks that the trainers learn from."""
