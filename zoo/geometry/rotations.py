"""Head angles and rotation matrices.

Angles are yaw, pitch and roll in degrees. With x right, y down and z away from the camera,
R = Rx(−pitch) · Ry(yaw) · Rz(roll), and a head at rest looks along −z.
"""

import numpy as np

# As cosines of the yaw: where the pitch is taken as zero, where it is exact again, and how far past profile that goes.
LOCKED, FREE, PAST_PROFILE = 0.03, 0.17, 0.3


def to_matrices(angles: np.ndarray) -> np.ndarray:
    """(..., 3) → (..., 3, 3)"""
    yaw, pitch, roll = np.moveaxis(np.radians(angles), -1, 0)
    return _about(0, -pitch) @ _about(1, yaw) @ _about(2, roll)


def to_angles(matrices: np.ndarray) -> np.ndarray:
    """(..., 3, 3) → (..., 3), without a jump until the head is 17° past profile. Yaw runs on through ±90°.

    In profile, pitch and roll turn about one axis, and the slightest movement can trade any amount of one for the
    other. There the pitch is drawn towards zero and the roll makes up for it, which moves the rotation a few degrees.
    """
    tilt = matrices[..., 2, 2] + 1j * matrices[..., 1, 2]  # cos(yaw) · exp(i · pitch)
    from_lock = np.abs(tilt - np.clip(tilt.real, -PAST_PROFILE, 0))
    pitch = np.angle(np.where(tilt.real < -PAST_PROFILE, -tilt, tilt)) * np.interp(from_lock, (LOCKED, FREE), (0, 1))
    rest = _about(0, pitch) @ matrices
    yaw, roll = np.arctan2(rest[..., 0, 2], rest[..., 2, 2]), np.arctan2(rest[..., 1, 0], rest[..., 1, 1])
    return np.degrees(np.stack([yaw, pitch, roll], -1))


def turns(matrices: np.ndarray) -> np.ndarray:
    """How far aside (...,) heads with rotations (..., 3, 3) are seen, in degrees: 90 when the left cheek faces us.

    It is the yaw of a level head, and unlike the yaw it stays as the head nods or the picture rolls.
    """
    sines = (-matrices[..., 2, 0]).clip(-1, 1)
    return np.degrees(np.arcsin(sines))


def degrees_apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The angles (...,) between rotations (..., 3, 3)."""
    return np.degrees(np.arccos(np.clip(((first * second).sum((-1, -2)) - 1) / 2, -1, 1)))


def mean_rotation(matrices: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The rotation (3, 3) that is nearest to `matrices` (N, 3, 3), with `weights` (N,)."""
    left, _, right = np.linalg.svd(np.tensordot(weights, matrices, 1))
    left[:, 2] *= np.linalg.det(left @ right)  # among rotations that are far apart, it may be a reflection
    return left @ right


def levelled(rotation: np.ndarray, eye_line: np.ndarray, trust: float) -> np.ndarray:
    """`rotation` (3, 3), rolled towards the `eye_line` (2,) from right to left: wholly if frontal and of `trust` 1."""
    left = complex(*rotation[:2, 0])
    gap = np.angle(complex(*eye_line) * left.conjugate())
    return _about(2, np.array(gap * trust * abs(left) ** 2)) @ rotation


def _about(axis: int, angle: np.ndarray) -> np.ndarray:
    matrices, first, second = np.zeros((*np.shape(angle), 3, 3)), (axis + 1) % 3, (axis + 2) % 3
    matrices[..., axis, axis] = 1
    matrices[..., first, first] = matrices[..., second, second] = np.cos(angle)
    matrices[..., second, first], matrices[..., first, second] = np.sin(angle), -np.sin(angle)
    return matrices
