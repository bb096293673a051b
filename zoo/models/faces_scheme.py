"""The points that every `faces` model names, and how it frames a head."""

NAMES = (
    "right_eye",
    "left_eye",
    "nose",
    "mouth",
    "chin",
    "right_mouth_corner",
    "left_mouth_corner",
    "right_ear",
    "left_ear",
    "right_ear_tip",
    "left_ear_tip",
)
MIRRORED = (1, 0, 2, 3, 4, 6, 5, 8, 7, 10, 9)  # which point takes each one's place in a mirror
CONTEXT = 1.2  # box widths across a head's view
