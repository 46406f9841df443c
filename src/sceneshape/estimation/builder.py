"""From one photo's evidence and a labelling of its objects to a scene."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace

import numpy as np

from sceneshape.core.detections import ON_GROUND, ON_WALLS, Detections, Labelling, box_overlaps
from sceneshape.core.pose import Pose
from sceneshape.derived.reconstruction import Reconstruction
from sceneshape.estimation.calibration import Calibration, calibrate
from sceneshape.estimation.cells import Cells
from sceneshape.estimation.edges import hint_edges, line_edges, perceived_verticals
from sceneshape.estimation.facades.fit import with_facades
from sceneshape.estimation.fit import fit_structure
from sceneshape.estimation.free.element_walls import diffused_walls
from sceneshape.estimation.furnishing import furnished
from sceneshape.estimation.hypotheses.buildings import propose_buildings
from sceneshape.estimation.hypotheses.instances import find_instances
from sceneshape.estimation.hypotheses.partition import partition_walls
from sceneshape.estimation.lattice import build_lattice, own_edges
from sceneshape.estimation.lens import camera_prior
from sceneshape.estimation.observations import Observations
from sceneshape.estimation.rulers import sureness
from sceneshape.model.site import Site
from sceneshape.model.view import OUTDOOR, View
from sceneshape.options import Options
from sceneshape.perception.lines import LONG_SIDE
from sceneshape.perception.percept import Percept

log = logging.getLogger(__name__)

SAME_OBJECT = 0.6  # overlap
WORTH_A_REFIT = 0.2  # a smaller change moves the fit by less than half of its error bar


@dataclass(frozen=True, eq=False)
class _Fitted:
    objects: Detections  # what it was fitted to
    calibration: Calibration
    sketch: Reconstruction


class SceneBuilder:
    """Holds what does not depend on the labelling, so that each pass of the loop is cheap."""

    def __init__(
        self,
        view: View,
        percept: Percept,
        options: Options,
        focal: tuple[float, float] | None = None,
    ) -> None:
        """`percept` has the user's corrections. See `camera_prior` for `focal`."""
        photo, lines, self._view = view.photo, view.lines, view
        self._photo, self._percept, self._options = photo, percept, options
        guesses = percept if view.kind == OUTDOOR else None  # it has learned streets alone
        self._prior = camera_prior(photo, options, focal, guesses)
        self._cells = Cells(percept.regions, photo.size)
        used = lines if options.cues in ("all", "lines") else lines[:0]
        self._edges = line_edges(used, self._cells) + hint_edges(options.hints, photo.size)
        self._edges += perceived_verticals(percept.borders, photo.size)
        assert view.percept
        self._instances = find_instances(view.percept)
        self._fitted: _Fitted | None = None

    def sketch(self, labelling: Labelling) -> Reconstruction:
        """The camera, buildings and ground, in the level frame: all that the labeler reads."""
        return self._fit(labelling).sketch

    def scene(
        self, labelling: Labelling, unknown: Detections, scene: Reconstruction
    ) -> Reconstruction:
        """A sketch, whose buildings the user may have edited, with an object for each detection."""
        if self._options.cues == "elements":
            built = [replace(s, building=None) for s in scene.surfaces if s.building is not None]
            walls = diffused_walls(built, labelling, self._photo, scene.camera)
            scene = scene.updated(buildings=(), free_surfaces=tuple(walls))
        pixel_size = self._percept.pixel_size
        scene = furnished(scene, self._cells, pixel_size, labelling, unknown, self._options)
        return with_facades(scene, self._percept)

    def _fit(self, labelling: Labelling) -> _Fitted:
        objects = labelling.detections[labelling.accepted & (self._options.cues != "lines")]
        before = self._fitted
        if before and _change(objects, before.objects) < WORTH_A_REFIT:
            return before
        seen = self._observations(objects)
        calibration = before.calibration if before else calibrate(seen, self._prior)
        partition = partition_walls(seen, calibration.camera, calibration.azimuths)
        structure = fit_structure(seen, calibration, partition)
        site = Site(propose_buildings(structure, self._cells, self._instances), structure.ground)
        camera, found = structure.camera, self._percept.candidates
        view = replace(self._view, camera=camera, pose=Pose(camera.level), candidates=found)
        self._fitted = _Fitted(
            objects, calibration, Reconstruction(view, site, (), self._options.hints)
        )
        return self._fitted

    def _observations(self, objects: Detections) -> Observations:
        lattice = build_lattice(self._photo, objects[np.isin(objects.classes, ON_WALLS)])
        edges = self._edges + own_edges(lattice.elements)
        if self._options.cues == "elements":
            lattice = lattice.unlinked()
        standing = objects[np.isin(objects.classes, ON_GROUND)]
        pixels = self._photo.reduced(LONG_SIDE)
        return Observations(
            self._percept,
            self._cells,
            self._instances,
            pixels,
            edges,
            lattice,
            standing,
            self._options,
        )


def _change(now: Detections, before: Detections) -> float:
    """The share of the objects' weight in the fit that has come or gone."""
    same = box_overlaps(now.boxes, before.boxes) > SAME_OBJECT
    new, old = sureness(now.scores), sureness(before.scores)
    changed = new @ ~same.any(axis=1) + old @ ~same.any(axis=0)
    log.debug("%.1f of %.1f objects changed since the last fit", changed, old.sum())
    return float(changed / max(old.sum(), 1))
