"""What a point's score says about whether it can be seen. A score of 0 says that the head has no such point."""

VISIBLE = 0.3  # a point that scores less cannot be seen
OCCLUDED = 0.25  # the score of a label that was placed, and marked as hidden
