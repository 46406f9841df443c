"""From one photo's evidence and a labelling of its objects to a scene."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneshape.core.arrays import Array
from sceneshape.core.detections import ON_GROUND, ON_WALLS, Detections, Labelling, box_overlaps
from sceneshape.core.photo import Photo
from sceneshape.estimation.calibration import calibrate
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.edges import hint_edges, line_edges
from sceneshape.estimation.fit import fit_structure
from sceneshape.estimation.lattice import build_lattice, own_edges
from sceneshape.estimation.lens import camera_prior
from sceneshape.estimation.model import Observations
from sceneshape.estimation.partition import partition_walls
from sceneshape.estimation.placement import place_objects
from sceneshape.estimation.remainder import remaining_surfaces
from sceneshape.estimation.spans import standing_rulers
from sceneshape.estimation.structure import Structure
from sceneshape.estimation.surfaces import structure_surfaces
from sceneshape.options import Options
from sceneshape.perception.lines import LONG_SIDE
from sceneshape.perception.percept import Percept
from sceneshape.scene import Scene, Surface

WORTH_A_REFIT = 0.3  # the share of the walls' or the ground's objects that must have changed


@dataclass(frozen=True, eq=False)
class _Fitted:
    objects: Detections  # what it was fitted to
    structure: Structure
    surfaces: list[Surface]


class SceneBuilder:
    """Holds what does not depend on the labelling, so that each pass of the loop is cheap."""

    def __init__(
        self,
        photo: Photo,
        percept: Percept,
        lines: Array,
        options: Options,
        focal: tuple[float, float] | None = None,
    ) -> None:
        """`lines` are the ends (N, 2, 2) of the line segments. See `camera_prior` for `focal`."""
        self._photo, self._percept, self._options = photo, percept, options
        self._prior, self._cells = (
            camera_prior(photo, options, focal),
            Cells(percept.regions, photo.size),
        )
        used = lines if options.cues in ("all", "lines") else lines[:0]
        self._edges = line_edges(used, self._cells) + hint_edges(options.hints, photo.size)
        self._fitted: _Fitted | None = None

    @property
    def structure(self) -> Structure:
        """That of the last scene."""
        assert self._fitted, "a scene has been built"
        return self._fitted.structure

    def sketch(self, labelling: Labelling) -> Scene:
        """The camera, walls, roofs and ground alone: all that the labeler reads."""
        fitted = self._fit(labelling)
        candidates = self._percept.candidates
        return Scene(self._photo, fitted.structure.camera, candidates, (), (), (*fitted.surfaces,))

    def scene(self, labelling: Labelling) -> Scene:
        """The whole scene, with an object for each detection."""
        fitted, hints = self._fit(labelling), self._options.hints
        structure, surfaces = fitted.structure, fitted.surfaces
        if self._options.cues == "elements":
            from sceneshape.estimation.diffusion import diffused_walls  # SciPy is slow to import

            surfaces = diffused_walls(surfaces, labelling, self._photo, structure.camera)
        objects, textures = place_objects(labelling, structure, surfaces, self._cells)
        surfaces = surfaces + remaining_surfaces(structure, self._cells, surfaces, objects)
        parts = tuple(objects), tuple(textures), tuple(surfaces)
        candidates = self._percept.candidates
        return Scene(self._photo, structure.camera, candidates, *parts, (), hints.origin, hints)

    def _fit(self, labelling: Labelling) -> _Fitted:
        objects = labelling.detections[labelling.accepted & (self._options.cues != "lines")]
        if self._fitted is None or _differ(objects, self._fitted.objects):
            structure = self._fit_structure(objects)
            self._fitted = _Fitted(objects, structure, structure_surfaces(structure, self._cells))
        return self._fitted

    def _fit_structure(self, objects: Detections) -> Structure:
        photo, cells, hints = self._photo, self._cells, self._options.hints
        lattice = build_lattice(photo, objects[np.isin(objects.classes, ON_WALLS)])
        edges = self._edges + own_edges(lattice.elements)
        if self._options.cues == "elements":
            lattice = lattice.unlinked()
        facing, pixels = self._percept.facing, photo.reduced(LONG_SIDE)
        linked = edges + lattice.edges()
        standing = objects[np.isin(objects.classes, ON_GROUND)]
        calibration = calibrate(
            linked, cells, facing, standing_rulers(standing, cells), self._prior
        )
        partition = partition_walls(calibration, cells, linked, lattice, facing, pixels, hints)
        seen = Observations(calibration.prior, cells, edges, lattice, standing, hints)
        return fit_structure(seen, calibration, partition)


def _differ(now: Detections, before: Detections) -> bool:
    """Whether enough of the objects on the walls, or of the rulers on the ground, have changed."""
    for classes in (ON_WALLS, ("car", "person")):
        a, b = (found.boxes[np.isin(found.classes, classes)] for found in (now, before))
        kept = (box_overlaps(a, b) > 0.7).any(axis=1).sum()
        if len(a) + len(b) - 2 * kept > max(WORTH_A_REFIT * max(len(a), len(b)), 2):
            return True
    return False
