"""Night pictures, brought up to the brightness that a network knows."""

import numpy as np
from PIL import Image

DARK, BRIGHT = 100, 200  # the level under which a picture's highlights are raised, and the most that they become
HIGHLIGHTS = 0.9995  # the quantile of its values: so high that a small head in a spotlight counts
MAX_GAIN = 10


def brightened(image: Image.Image) -> Image.Image:
    """`image` itself, unless even its highlights are dark. The gain sets in gradually, so a video does not flicker."""
    sample = np.asarray(image.resize((128, 128), Image.Resampling.NEAREST))
    if np.count_nonzero(sample >= DARK) > (1 - HIGHLIGHTS) * sample.size + 1:  # as most are, and quicker to tell
        return image
    highlights = max(1.0, np.quantile(sample, HIGHLIGHTS))
    gain = min(MAX_GAIN, np.interp(highlights, (DARK / 2, DARK), (BRIGHT, DARK)) / highlights)
    return image if gain <= 1 else image.point(lambda value: value * gain)
