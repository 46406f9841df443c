"""The small picture that stands for a photo in a run's index."""

from sceneshape.core.photo import Photo
from sceneshape.exports.images import jpeg

SIDE = 320
QUALITY = 78


def thumbnail(photo: Photo) -> bytes:
    """A JPEG of about 15 kB."""
    return jpeg(photo.reduced(SIDE), QUALITY)
