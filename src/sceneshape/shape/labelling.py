"""From a photo, or from its measured geometry, to a `ShapeMap`."""

from __future__ import annotations

import os
from dataclasses import replace

import cv2
import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.camera import Camera
from sceneshape.core.choices import Projection, Superpixels, check_choice
from sceneshape.core.errors import InputError
from sceneshape.core.photo import Photo, PhotoSource, read_photo
from sceneshape.inputs.depth import depth_array, read_depth
from sceneshape.inputs.files import require_proportions
from sceneshape.inputs.masks import fit_mask
from sceneshape.inputs.normals import normal_array, read_normals
from sceneshape.options import checked_values
from sceneshape.shape import measured
from sceneshape.shape.model import ShapeModel, head_scores, label_probabilities
from sceneshape.shape.result import ShapeMap, Source, likeliest
from sceneshape.shape.superpixels import Segmentation, grid_size

File = str | os.PathLike[str]


def label_shape(
    source: PhotoSource,
    *,
    mask: File | Array | None = None,
    depth: File | Array | None = None,
    normals: File | Array | None = None,
    focal_px: float | None = None,
    superpixels: Superpixels = "slic",
    model: File | None = None,
    projection: Projection = "auto",
) -> ShapeMap:
    """Name each part of a photo flat, peak, pit, ridge, valley or one of three saddles.

    `mask` limits the labels to an object. Given `depth` (z-depth in any unit; 0 or NaN for holes)
    or `normals`, the labels are computed from that geometry, seen with `focal_px`, and no model
    runs. Each map may have any size in the photo's proportions.
    """
    check_choice("superpixels", superpixels, Superpixels)
    given = checked_values(
        {"focal_px": focal_px, "model": model, "depth": depth, "normals": normals}
    )
    photo = read_photo(source, projection)
    size, inside = grid_size(photo), None
    if mask is not None:
        mask = fit_mask(mask, *photo.size)
        if not mask.any():
            raise InputError("the mask marks nothing: paint the object white")
    elif (bars := photo.bars()) is not None:
        mask = ~bars
    if mask is not None:
        inside = cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0

    if isinstance(depth, str | os.PathLike):
        depth = read_depth(depth)
    if isinstance(normals, str | os.PathLike):
        normals = read_normals(normals)
    if depth is not None:
        result = _measured(photo, depth_array(depth), given.get("focal_px"), superpixels, inside)
    elif normals is not None:
        result = _measured(photo, normal_array(normals), given.get("focal_px"), superpixels, inside)
    else:
        trained = ShapeModel.load(given.get("model"))
        parts = Segmentation.of(photo, superpixels, inside)
        graph = parts.graph(head_scores(trained.session, photo))
        probabilities = label_probabilities(trained.crf(), graph, trained.odds)
        segments = parts.segments
        labels = likeliest(probabilities)[segments] * (segments >= 0)
        result = ShapeMap(photo, "photo", labels, segments, probabilities)
    return replace(result, mask=mask)


def measuring_camera(photo: Photo, focal_px: float | None) -> Camera:
    """A centred camera with the given focal length, else EXIF's, else the photo's long side."""
    known = focal_px or photo.exact_focal_px
    camera = Camera.from_angles(*photo.size, known or photo.tagged_focal_px or max(photo.size))
    return replace(
        camera, focal_source="given" if known else "exif" if photo.tagged_focal_px else "assumed"
    )


def _measured(
    photo: Photo, geometry: Array, focal_px: float | None, method: Superpixels, inside: Array | None
) -> ShapeMap:
    """The labels of a depth map (h, w) or of normals (h, w, 3)."""
    source: Source = "depth" if geometry.ndim == 2 else "normals"
    require_proportions(f"the {source} map", geometry.shape[1::-1], photo.size)
    camera, size = measuring_camera(photo, focal_px), grid_size(photo)
    normals = measured.grid_normals(geometry, camera, size)
    if inside is not None:
        normals = normals * inside[..., None]
    trusted = measured.label_normals(normals, measured.grid_rays(camera, size), max(size))
    if not trusted.any():
        raise InputError(f"the {source} map has no surface wide and smooth enough to name")
    labels = measured.extend_labels(trusted, measured.is_known(normals))
    parts = Segmentation.of(photo, method, labels > 0)
    return ShapeMap(photo, source, labels, parts.segments, parts.shares(labels), camera=camera)
