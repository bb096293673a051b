"""Facial landmarks and head pose for any species, without labels."""

from zoo.errors import InputError
from zoo.faces import Faces
from zoo.media.images import from_bgr
from zoo.registry import from_pretrained, list_models
from zoo.version import __version__

__all__ = ["Faces", "InputError", "__version__", "from_bgr", "from_pretrained", "list_models"]
