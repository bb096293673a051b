"""Boxes, crops and rotations."""
