"""Boxes, crops and turned views; rotations; and the layouts and shapes of points."""
