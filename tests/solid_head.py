"""A textured 3D head to render at known angles: the example person's photo, on solids that no model has learned."""

import numpy as np
from PIL import Image
from scipy.ndimage import map_coordinates

from tests.photos import PERSON
from zoo.geometry.rotations import to_matrices

SIZE = 200
BOX = [20, 20, 180, 180]
# Ellipsoids' centres and radii, in the photo's pixels. With the eyes 63 mm apart, the head is 15 cm wide and 19 deep.
SOLIDS = {
    "skull": ((0, -8, 0), (52, 76, 64)),
    "jaw": ((0, 32, -22), (34, 36, 38)),
    "nose": ((0, 10, -60), (9, 16, 19)),
}
CENTRE = np.array([224, 108])


def rendered(angles):
    """Seen by an orthographic camera."""
    rotation, (y, x) = to_matrices(np.array(angles, float)), np.mgrid[:SIZE, :SIZE] - SIZE / 2
    starts, ray = np.stack([x, y, 0 * x], -1) @ rotation, rotation[2]
    depth = np.full((SIZE, SIZE), np.inf)
    for centre, radii in SOLIDS.values():
        start, step = (starts - centre) / radii, ray / radii
        room = (start @ step) ** 2 - step @ step * (np.square(start).sum(-1) - 1)
        depth = np.where(room > 0, np.minimum(depth, (-start @ step - np.sqrt(np.abs(room))) / (step @ step)), depth)
    hits = starts + np.nan_to_num(depth, posinf=0)[..., None] * ray
    column, row = np.moveaxis(hits[..., :2] + CENTRE, -1, 0)
    colours = np.stack(
        [map_coordinates(plane, [row, column], order=1) for plane in np.moveaxis(np.asarray(PERSON.image), -1, 0)], -1
    )
    return Image.fromarray(np.where(np.isfinite(depth)[..., None], colours, 140).astype(np.uint8))
